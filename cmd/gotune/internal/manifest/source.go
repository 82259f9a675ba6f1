package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
)

// A source is a file's bytes as they were read, and the way in which they hold its text.
type source struct {
	data     []byte
	encoding encoding.Encoding
	// head holds the byte-order marks, and tail the Ctrl-Z with which DOS tools end a file.
	head, tail string
	// onlyReturns says that lines end in a carriage return alone. The text has newlines for them.
	onlyReturns bool
}

func readSource(path string) (s source, text string, err error) {
	if s.data, err = textfile.Bytes(path, maxFileSize); err != nil {
		return s, "", hint.With(err, "name a Kubernetes manifest, a Compose file or a Dockerfile")
	}
	if _, err := textfile.Decode(s.data); err != nil {
		return s, "", fmt.Errorf("%s:%w", path, err)
	}
	s.encoding = encoding.Nop
	if bytes.HasPrefix(s.data, []byte{0xff, 0xfe}) {
		s.encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if bytes.HasPrefix(s.data, []byte{0xfe, 0xff}) {
		s.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	whole, err := s.encoding.NewDecoder().String(string(s.data))
	text = strings.TrimLeft(whole, "\ufeff")
	s.head = whole[:len(whole)-len(text)]
	if cut, found := strings.CutSuffix(text, "\x1a"); found {
		text, s.tail = cut, "\x1a"
	}
	if s.onlyReturns = strings.Contains(text, "\r") && !strings.Contains(text, "\n"); s.onlyReturns {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	return s, text, err
}

func (s source) encode(text string) ([]byte, error) {
	if s.onlyReturns {
		text = strings.ReplaceAll(text, "\n", "\r")
	}
	return s.encoding.NewEncoder().Bytes([]byte(s.head + text + s.tail))
}

// Save replaces the file on disk, in one step. It follows a symbolic link, and keeps the file's mode
// and owner. It writes nothing if the text is as it was read, or if the file has changed since.
func (f *File) Save() error {
	data, err := f.source.encode(f.text)
	if err != nil || bytes.Equal(data, f.source.data) {
		return err
	}
	path, err := filepath.EvalSymlinks(f.Path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return hint.With(fmt.Errorf("%s is not a regular file", f.Path), "name the file itself")
	case info.Mode().Perm()&0o200 == 0:
		return hint.With(fmt.Errorf("%s is read-only", f.Path), "make it writable with chmod u+w")
	}
	if now, err := textfile.Bytes(path, maxFileSize); err != nil || !bytes.Equal(now, f.source.data) {
		return hint.With(fmt.Errorf("%s has changed since it was read", f.Path), "run the command again")
	}
	return hint.With(replaceFile(path, data, info), "%s is as it was; its folder must be writable, and have room", f.Path)
}

func replaceFile(path string, data []byte, like os.FileInfo) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".gotune-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	keepOwner(temp, like)
	if err := cmp.Or(err, errors.Join(temp.Chmod(like.Mode()), temp.Sync()), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
