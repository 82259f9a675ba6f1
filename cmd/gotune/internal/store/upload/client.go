// Package upload keeps a server's copies of experiments up to date. It sends only what the store has committed,
// so the store is its queue: what cannot be sent now can be sent at any time, by any process.
//
// Make a [Client] for the server. [Start] follows a running experiment in the background, and [Client.Send] and
// [Client.SendPending] send stored ones.
package upload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

const (
	// TokenVariable names the variable that holds a server's token. A flag would show it to every user of ps.
	TokenVariable = "GOTUNE_TOKEN"
	// MaxBody is the most that a server reads of one request.
	MaxBody = 8 << 20
	// batchBytes is about how many bytes of runs go in one request: few enough for a proxy's usual limit of 1 MiB.
	batchBytes = 512 << 10
	// requestTimeout bounds one request.
	requestTimeout = 30 * time.Second
)

// A Response is a server's answer to an upload.
type Response struct {
	// Runs counts the runs that the server now has.
	Runs *int `json:"runs"`
}

// A Client sends experiments to one server. It is for one goroutine.
type Client struct {
	// Server is the server's URL in its canonical form, which the store uses as a key.
	Server string
	token  string
	http   *http.Client
	// serverRuns holds, by experiment, how many runs the server last said that it had.
	serverRuns map[string]int
}

// NewClient checks a server's URL. It makes no connection.
func NewClient(server, token string) (*Client, error) {
	canonical, err := Canonical(server)
	if err != nil {
		return nil, err
	}
	return &Client{
		Server: canonical,
		token:  strings.TrimSpace(token), serverRuns: map[string]int{},
		http: &http.Client{
			Timeout: requestTimeout,
			// Neither the token nor the data goes anywhere but where the user said.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// SendsTokenInClear reports whether the token would cross a network unencrypted.
func (c *Client) SendsTokenInClear() bool {
	u, err := url.Parse(c.Server)
	return err == nil && c.token != "" && u.Scheme == "http" && !isLoopback(u.Hostname())
}

// isLoopback reports whether a host's name can only mean this machine.
func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// Send brings the server's copy of an experiment up to date, with only the runs that it lacks.
func (c *Client) Send(ctx context.Context, s *store.Store, id string) error {
	for stalled := 0; ; {
		first, known := c.serverRuns[id]
		size := batchBytes
		if !known {
			size = 0 // the answer says where to start
		}
		part, err := s.Part(id, first, size)
		if err != nil {
			return err
		}
		has, err := c.put(ctx, s, part)
		if err != nil {
			return err
		}
		c.serverRuns[id] = has
		switch {
		case has >= part.Total && part.Experiment.State() == record.Running:
			return nil // it stays pending, which saves a write while the next trial is measured
		case has >= part.Total:
			return s.SetUploaded(id, c.Server, part.Revision)
		case known && has <= first:
			// No progress is allowed once, for a server that has lost its copy and wants it from the start.
			stalled++
			if stalled > 1 {
				return rejection{fmt.Errorf("%s takes no more runs of experiment %s", c.Server, id)}
			}
		}
	}
}

// SendPending sends every experiment that is pending for the server, and returns the IDs of those that arrived. It skips
// one that the server rejects, and stops at any other error.
func (c *Client) SendPending(ctx context.Context, s *store.Store) (sent []string, err error) {
	uploads, err := s.Uploads()
	for _, d := range uploads {
		if !d.Pending || d.Server != c.Server {
			continue
		}
		failure := c.Send(ctx, s, d.ID)
		switch {
		case failure == nil:
			sent = append(sent, d.ID)
		case errors.Is(failure, store.ErrNotFound): // removed meanwhile
		case errors.As(failure, new(rejection)):
			err = failure
		default:
			return sent, failure
		}
	}
	return sent, err
}

// A rejection is an error that concerns one experiment. The server may still accept others.
type rejection struct{ error }

// authorize gives a request the user's token, or the store's own if it goes to a server of that store.
func (c *Client) authorize(req *http.Request, s *store.Store) {
	token, hosts := c.token, []string{req.URL.Hostname()}
	if strings.EqualFold(hosts[0], "localhost") {
		hosts = []string{"127.0.0.1", "::1"}
	}
	port := cmp.Or(req.URL.Port(), "80")
	if req.URL.Scheme == "https" {
		port = cmp.Or(req.URL.Port(), "443")
	}
	for _, host := range hosts {
		addr, err := netip.ParseAddrPort(net.JoinHostPort(host, port))
		if err != nil || !addr.Addr().IsLoopback() {
			continue
		}
		if own, found := s.TokenFor(addr); found {
			token = own
			// Another user may listen on localhost's other address, so pin this one. With TLS, the certificate does that.
			if req.URL.Scheme == "http" {
				req.URL.Host = addr.String()
			}
			break
		}
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
}

func (c *Client) put(ctx context.Context, s *store.Store, part store.Part) (has int, err error) {
	body, err := json.Marshal(part)
	if err != nil {
		return 0, err
	}
	id := part.Experiment.ID
	req, err := http.NewRequestWithContext(ctx, http.MethodPut, c.Server+"/api/v1/experiments/"+id, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	c.authorize(req, s)
	resp, err := c.http.Do(req)
	if err != nil {
		return 0, fmt.Errorf("cannot reach %s: %w", c.Server, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	var answer struct {
		Response
		Error string `json:"error"`
	}
	decodeErr := json.NewDecoder(io.LimitReader(resp.Body, 4<<10)).Decode(&answer)
	if resp.StatusCode == http.StatusOK && decodeErr == nil && answer.Runs != nil && *answer.Runs >= 0 {
		return *answer.Runs, nil
	}
	err = fmt.Errorf("%s answered %s for experiment %s", c.Server, resp.Status, id)
	if answer.Error != "" {
		err = fmt.Errorf("%w: %s", err, answer.Error)
	}
	origin, path := splitPath(c.Server)
	// The API explains its errors in JSON. Outside it, gotune's server asks for the token with a page.
	isSignInPage := answer.Error == "" && strings.Contains(resp.Header.Get("WWW-Authenticate"), `realm="gotune"`)
	switch code := resp.StatusCode; {
	case path != "" && (code == http.StatusNotFound || code == http.StatusMethodNotAllowed || isSignInPage):
		return 0, hint.With(err, "'gotune serve' takes uploads at its root, so leave out %s: --server %s", path, origin)
	case code == http.StatusUnauthorized:
		return 0, hint.With(err, "put the server's token in %s; one that it made itself is in the file token beside its store", TokenVariable)
	case code == http.StatusForbidden && answer.Error != "":
		return 0, err
	case code == http.StatusBadRequest, code == http.StatusConflict, code == http.StatusRequestEntityTooLarge:
		return 0, rejection{err}
	case code >= 300 && code < 400:
		return 0, hint.With(err, "gotune follows no redirect; if you trust %s, name that server", resp.Header.Get("Location"))
	case code < 500:
		return 0, hint.With(err, "check that 'gotune serve' is what listens there")
	}
	return 0, err
}
