package load

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Requests are what one run sends: Base again and again, or the Targets in turn.
type Requests struct {
	// Base names the server. It gives each target its headers, and a body if the target has none.
	Base Request
	// Targets may be nil. Ports fill the placeholders in their URLs.
	Targets *Targets
	Ports   trial.Ports
}

// Check reports a target that is not for the server of Base.
func (r Requests) Check() error {
	if r.Targets == nil {
		return nil
	}
	base := r.Base.URL
	for _, origin := range r.Targets.Origins {
		u, err := ParseURL(r.Ports.Fill(origin.Text))
		if err == nil && (u.Scheme != base.Scheme || Address(u) != Address(base)) {
			err = fmt.Errorf("this target is for %s://%s, and load goes only to the server of --url",
				u.Scheme, u.Host)
			err = hint.With(err,
				"write the target as a path, as in 'GET /search', or with the same scheme, host and port")
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", r.Targets.File, origin.Line, err)
		}
	}
	return nil
}

// At returns request number n, counted from 0. It shares its parts with others, and must not be
// changed.
func (r Requests) At(n int64) (Request, error) {
	if r.Targets == nil {
		return r.Base, nil
	}
	t := r.Targets.At(int(n % int64(r.Targets.Len())))
	request := r.Base
	request.Method = t.Method
	if t.HasBody {
		request.Body = t.Body
	}
	if len(t.Header) > 0 {
		request.Header = r.merge(t.Header)
	}
	if strings.Contains(t.URL, "{port") {
		t.URL = r.Ports.Fill(t.URL)
	}
	if strings.HasPrefix(t.URL, "/") {
		t.URL = r.Base.URL.Scheme + "://" + r.Base.URL.Host + t.URL
	}
	var err error
	if request.URL, err = ParseURL(t.URL); err == nil && request.URL.User == nil {
		request.URL.User = r.Base.URL.User
	}
	return request, err
}

// merge returns the headers of Base with a target's own after them.
func (r Requests) merge(own http.Header) http.Header {
	header := make(http.Header, len(r.Base.Header)+len(own))
	maps.Copy(header, r.Base.Header)
	for name, values := range own {
		if r.Targets.FirstEdition {
			header[name] = values
		} else {
			header[name] = slices.Concat(header[name], values)
		}
	}
	return header
}
