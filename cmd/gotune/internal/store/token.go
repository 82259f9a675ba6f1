package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

const (
	// tokenFile holds the token of a server that was given none.
	tokenFile = "token"
	// servingFolder has a file for each address that such a server has listened on, which is locked while it does.
	servingFolder = "serving"
	// MinTokenLength is the fewest characters of a token. The server does not limit attempts, so a token must be too long to guess.
	MinTokenLength = 16
)

// IsToken reports whether text can serve as a token.
func IsToken(text string) bool {
	return len(text) >= MinTokenLength && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' })
}

// TokenPath returns the file that holds the store's own token.
func (s *Store) TokenPath() string { return filepath.Join(s.dir, tokenFile) }

// Token returns the store's own token, and makes it if there is none. A read-only store may have been shared,
// so it gets a new one each time, which is kept nowhere.
func (s *Store) Token() (string, error) {
	if s.ReadOnly() {
		return rand.Text(), nil
	}
	// Of servers that start at once, one makes the token and the others read it.
	lock, err := s.openServing("lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	lockWhenFree(lock)
	token, err := s.readToken()
	if errors.Is(err, fs.ErrNotExist) {
		token = rand.Text()
		err = os.WriteFile(s.TokenPath(), []byte(token+"\n"), 0o600)
	}
	return token, hint.With(err, "remove %s to have a new one made, or give your own with --token-file", s.TokenPath())
}

func (s *Store) readToken() (string, error) {
	info, err := os.Stat(s.TokenPath())
	if err != nil {
		return "", err
	}
	if !isPrivate(info) {
		return "", fmt.Errorf("other users can read or change the token in %s", s.TokenPath())
	}
	data, err := os.ReadFile(s.TokenPath())
	token := strings.TrimSpace(string(data))
	if err == nil && !IsToken(token) {
		err = fmt.Errorf("%s holds no token", s.TokenPath())
	}
	return token, err
}

func (s *Store) openServing(name string) (*os.File, error) {
	dir := filepath.Join(s.dir, servingFolder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE, 0o600)
}

// servingName names the file for an address. Each machine that shares a store has a loopback address of its own.
func (s *Store) servingName(addr netip.AddrPort) string {
	name := fmt.Sprintf("%s-%d", strings.ReplaceAll(addr.Addr().Unmap().String(), ":", "."), addr.Port())
	if s.fs.isShared() {
		host, _ := hostname() // machines with no name cannot be told apart
		name += "-" + url.PathEscape(host)
	}
	return name
}

// RegisterServer records that this process listens at addr with the store's own token, until it calls
// unregister or ends.
func (s *Store) RegisterServer(addr netip.AddrPort) (unregister func(), err error) {
	if s.ReadOnly() {
		return func() {}, nil
	}
	f, err := s.openServing(s.servingName(addr))
	if err != nil {
		return nil, err
	}
	lockWhenFree(f) // only a client that is looking can hold it, since no other server has this address
	return func() {
		_ = os.Remove(f.Name()) // without the lock it means nothing
		f.Close()
	}, nil
}

// TokenFor returns the store's own token if a server of this store listens at addr now. A loopback address alone is
// not enough, since it may be another user's, or a tunnel to another machine.
func (s *Store) TokenFor(addr netip.AddrPort) (token string, found bool) {
	if !isLocked(filepath.Join(s.dir, servingFolder, s.servingName(addr))) {
		return "", false
	}
	token, err := s.readToken()
	return token, err == nil
}
