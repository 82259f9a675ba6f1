// Package remote reads from the one address that the user gave, with the user's credentials.
//
// It follows no redirect, so neither a request nor a credential goes anywhere else. Credentials are
// in none of its errors, even where a server repeats them.
package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// TokenVariable names the variable that holds a bearer token. A flag would show it to every user of ps.
const TokenVariable = "GOTUNE_METRICS_TOKEN"

// Access is what a server may ask of a client. The zero value is for one that asks nothing.
type Access struct {
	Token string
	// User is "name:password" for basic authentication. The URL may hold that instead.
	User string
	// Headers are lines of the form "Name: value".
	Headers []string
	// CA holds certificates in PEM, which are trusted beside the system's.
	CA []byte
}

// A Server is an address and the way to it.
type Server struct {
	url     url.URL // without its user
	header  http.Header
	secrets []string // longest first
	client  *http.Client
}

// New checks an address and its credentials. It makes no connection.
func New(address string, a Access) (*Server, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Contains(u.Path+u.Fragment, "@") && u.User == nil {
		// The text is left out, since it may hold a password.
		return nil, hint.With(errors.New("the address is not a URL"), "write it like http://127.0.0.1:9090, with %%-escapes in a password")
	}
	if password, _ := u.User.Password(); u.User != nil {
		a.User = u.User.Username() + ":" + password
	}
	u.User, u.Fragment = nil, ""
	s := &Server{url: *u, header: http.Header{}}
	if err := s.setHeaders(a); err != nil {
		return nil, err
	}

	transport := http.DefaultTransport.(*http.Transport).Clone()
	if a.CA != nil {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		if !pool.AppendCertsFromPEM(a.CA) {
			return nil, hint.With(errors.New("the CA's file holds no certificate"), "give one in PEM, which begins with -----BEGIN CERTIFICATE-----")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: pool}
	}
	s.client = &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return s, nil
}

func (s *Server) setHeaders(a Access) error {
	lines := slices.Clone(a.Headers)
	if a.Token != "" {
		lines = append(lines, "Authorization: Bearer "+a.Token)
	}
	if name, password, _ := strings.Cut(a.User, ":"); a.User != "" {
		lines = append(lines, "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte(name+":"+password)))
		s.secrets = append(s.secrets, cmp.Or(password, name))
	}
	for _, line := range lines {
		name, value, err := load.ParseHeader(line)
		if err != nil {
			return err
		}
		s.header.Add(name, value)
		_, afterScheme, _ := strings.Cut(value, " ")
		s.secrets = append(s.secrets, value, afterScheme)
	}
	if len(s.header["Authorization"]) > 1 {
		return hint.With(errors.New("there are several credentials, and a request can carry only one"),
			"give a token, or a user and password, or an Authorization header; look at $%s too", TokenVariable)
	}
	// Masking a tenant's name such as "1" would garble every message, and hide nothing.
	const shortest = 4
	s.secrets = slices.DeleteFunc(s.secrets, func(secret string) bool { return len(secret) < shortest })
	slices.SortFunc(s.secrets, func(a, b string) int { return len(b) - len(a) })
	return nil
}

// Address returns the URL without credentials, as it may be shown and stored.
func (s *Server) Address() string {
	secrets, address := redact.New(nil), s.url.String()
	secrets.Learn(address)
	return secrets.Text(address)
}

// SendsSecretsInClear reports whether a token or a password would cross a network unencrypted.
func (s *Server) SendsSecretsInClear() bool {
	addr, _ := netip.ParseAddr(s.url.Hostname())
	isLocal := addr.IsLoopback() || strings.EqualFold(s.url.Hostname(), "localhost")
	return s.url.Scheme == "http" && !isLocal && s.header.Get("Authorization") != ""
}

// Quote returns a text of the server's as one short line, without the user's credentials.
func (s *Server) Quote(text string) string {
	for _, secret := range s.secrets {
		text = strings.ReplaceAll(text, secret, redact.Mask)
	}
	// A long error often repeats the query, and ends with the cause.
	const head, tail = 60, 300
	line := []rune(shell.Printable(strings.Join(strings.Fields(text), " ")))
	if len(line) > head+tail {
		line = slices.Concat(line[:head], []rune(" … "), line[len(line)-tail:])
	}
	return string(line)
}

// A Request asks for something at or below a server's address.
type Request struct {
	// Path is added to the address's own.
	Path string
	// Form goes in the URL, or with Post in the body.
	Form url.Values
	Post bool
	// Accept lists the media types that are wanted.
	Accept string
	// MaxBytes and Timeout bound the answer. Both must be set.
	MaxBytes int64
	Timeout  time.Duration
}

// A Response is a whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// These are in the errors for an answer that is beyond a request's bounds, or ends too soon.
var (
	ErrTooLarge = errors.New("the answer is too large")
	ErrTooSlow  = errors.New("the answer takes too long")
	ErrCutOff   = errors.New("the answer was cut off")
)

// Read makes a request. A redirect and a refusal of the credentials are errors; the caller judges
// any other status.
func (s *Server) Read(ctx context.Context, r Request) (*Response, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout, fmt.Errorf("%w: over %v", ErrTooSlow, r.Timeout))
	defer cancel()
	req, err := s.newRequest(ctx, r)
	if err != nil {
		return nil, err
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, s.unreachable(cmp.Or(context.Cause(ctx), errors.Unwrap(err)))
	}
	defer resp.Body.Close()
	if err := s.refusal(resp); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, r.MaxBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", s.Address(), cmp.Or(context.Cause(ctx), ErrCutOff))
	case int64(len(body)) > r.MaxBytes:
		return nil, fmt.Errorf("%s: %w: over %s", s.Address(), ErrTooLarge, space.Bytes.Format(float64(r.MaxBytes)))
	}
	return &Response{resp.StatusCode, resp.Header, body}, nil
}

func (s *Server) newRequest(ctx context.Context, r Request) (*http.Request, error) {
	u, method, body := s.url, http.MethodGet, ""
	if r.Path != "" {
		u = *u.JoinPath(r.Path)
	}
	if r.Post {
		method, body = http.MethodPost, r.Form.Encode()
	} else {
		u.RawQuery = strings.Trim(u.RawQuery+"&"+r.Form.Encode(), "&")
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), strings.NewReader(body))
	if err != nil {
		return nil, errors.Unwrap(err) // the outer error repeats the URL
	}
	req.Header, req.Host = s.header.Clone(), s.header.Get("Host")
	req.Header.Set("User-Agent", cmp.Or(s.header.Get("User-Agent"), "gotune"))
	req.Header.Set("Accept", cmp.Or(s.header.Get("Accept"), r.Accept, "*/*"))
	if r.Post {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return req, nil
}

func (s *Server) unreachable(cause error) error {
	err := fmt.Errorf("cannot reach %s: %w", s.Address(), cause)
	switch {
	case errors.Is(cause, context.Canceled):
		return cause
	case errors.As(cause, new(x509.UnknownAuthorityError)):
		return hint.With(err, "if a private CA signed its certificate, add --cacert FILE")
	case errors.As(cause, new(*tls.CertificateVerificationError)):
		return hint.With(err, "use a name that its certificate has, and check that the certificate is current")
	case errors.Is(cause, http.ErrSchemeMismatch):
		return hint.With(err, "begin the address with http://")
	}
	return hint.With(err, "check the address and the port; for a server in a cluster, use 'kubectl port-forward'")
}

func (s *Server) refusal(resp *http.Response) error {
	const credentials = "put a bearer token in $" + TokenVariable + " or --token-file, or give --user NAME:PASSWORD or --header 'NAME: VALUE'"
	err := fmt.Errorf("%s answered %d %s", s.Address(), resp.StatusCode, http.StatusText(resp.StatusCode))
	isDenied := resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden
	switch {
	case isDenied && len(s.header) > 0:
		return hint.With(err, "it did not take the credentials: check that they are current, and allow reading")
	case isDenied:
		return hint.With(err, "%s", credentials)
	case resp.StatusCode/100 != 3:
		return nil
	}
	if to, badLocation := resp.Location(); badLocation == nil {
		to.User, to.RawQuery, to.Fragment = nil, "", "" // a login's address carries tokens
		err = fmt.Errorf("%w, a redirect to %s", err, s.Quote(to.String()))
	}
	err = hint.With(err, "gotune reads only the address that it is given: if the metrics have moved, give the new one")
	return hint.With(err, "if that is a login page, %s", credentials)
}
