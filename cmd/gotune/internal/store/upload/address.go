package upload

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// Canonical checks a server's URL, and returns it in the form that the store uses as a key.
func Canonical(server string) (string, error) {
	const usualForm = "write it as 'gotune serve' prints it, such as http://127.0.0.1:7788"
	u, err := url.Parse(server)
	switch {
	case strings.Contains(server, "@") || err == nil && (u.RawQuery != "" || u.Fragment != ""):
		return "", hint.With(errors.New("a server's URL takes no password and no query, since it is stored"),
			"end it at the port or the path, and put the token in %s", TokenVariable)
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return "", hint.With(fmt.Errorf("%q is not the URL of a server", server), usualForm)
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return "", hint.With(fmt.Errorf("%s has the port %s, and ports go from 1 to 65535", server, u.Port()), usualForm)
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimRight(u.EscapedPath(), "/"), nil
}

// splitPath parts a canonical URL into its origin and its path, which may be empty.
func splitPath(server string) (origin, path string) {
	scheme, rest, _ := strings.Cut(server, "://")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + host, rest[len(host):]
}
