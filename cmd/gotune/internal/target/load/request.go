package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// A Request is one of those that are sent in turn.
type Request struct {
	// Method is GET if empty, or POST if there is a body.
	Method string
	URL    *url.URL
	Header http.Header
	Body   string
	// NoGzip leaves out the Accept-Encoding that is otherwise sent if Header has none.
	NoGzip bool
}

// isToken reports whether text can be a method or a header's name (RFC 9110, section 5.6.2).
func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// ParseMethod reads an HTTP method, in either case.
func ParseMethod(text string) (string, error) {
	if !isToken(text) {
		return "", hint.With(fmt.Errorf("%q is not an HTTP method", text),
			"use one such as GET, POST or PUT")
	}
	return strings.ToUpper(text), nil
}

// ParseHeader reads "Name: value". Its errors leave the text out, since that may be a secret.
func ParseHeader(line string) (name, value string, err error) {
	name, value, found := strings.Cut(line, ":")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	switch {
	case !found || !isToken(name):
		return "", "", hint.With(errors.New("a header needs a name and a colon"),
			"write it like 'Content-Type: application/json'")
	case strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return "", "", hint.With(fmt.Errorf("the value of the header %s holds a line break or another control character", name), "put it on one line")
	}
	return http.CanonicalHeaderKey(name), value, nil
}

// ParseURL reads an absolute URL. Its errors leave the text out, since that may hold a password.
func ParseURL(text string) (*url.URL, error) {
	const form = "write it like http://127.0.0.1:8080/path, or with {port} for a free port"
	if !strings.Contains(text, "://") {
		return nil, hint.With(errors.New("the URL does not begin with http:// or https://"), form)
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return nil, hint.With(errors.New("the URL is malformed: check its host, its port and its % escapes"), form)
	}
	if _, err := net.LookupPort("tcp", cmp.Or(u.Port(), "0")); err != nil || u.Port() == "0" ||
		u.Port() == "" && !IsHTTP(u) {
		return nil, hint.With(errors.New("the URL needs a port from 1 to 65535"), form)
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20") // a space would end the request's line
	return u, nil
}

// IsHTTP reports whether the generator speaks u's protocol.
func IsHTTP(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Address returns the host and port that u names.
func Address(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPorts[u.Scheme]))
}

// build returns r as net/http takes it.
func (r Request) build(ctx context.Context) (*http.Request, error) {
	method := http.MethodGet
	if r.Body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(r.Method, method), "", strings.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.URL, request.Host = r.URL, r.Header.Get("Host")
	request.Header.Set("User-Agent", "gotune")
	if password, _ := r.URL.User.Password(); r.URL.User != nil {
		request.SetBasicAuth(r.URL.User.Username(), password)
	}
	maps.Copy(request.Header, r.Header)
	return request, nil
}
