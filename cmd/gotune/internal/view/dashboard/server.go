// Package dashboard serves a store over HTTP: pages that follow experiments as they run, a JSON API, and uploads.
// It only reads and writes the store. Nothing in it starts a process.
package dashboard

import (
	"bytes"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
)

// atOnce bounds the reports being computed, and apart from them the uploads being read. Each can take tens of
// megabytes, and the others wait their turn.
const atOnce = 4

type server struct {
	store              *store.Store
	token              string
	log                *log.Logger
	reading, receiving chan struct{}
}

// New returns the handler for s. It answers only those who have the token, and so nobody if that is empty.
// Failures of its own go to errorLog.
func New(s *store.Store, token string, errorLog *log.Logger) http.Handler {
	srv := &server{s, token, errorLog, make(chan struct{}, atOnce), make(chan struct{}, atOnce)}
	mux := http.NewServeMux()
	for pattern, handler := range map[string]handler{
		"GET /{$}":     srv.index,
		"GET /e/{id}":  srv.experiment,
		"GET /compare": srv.compare,

		"GET /api/v1/projects":                         srv.apiProjects,
		"GET /api/v1/experiments":                      srv.apiList,
		"GET /api/v1/experiments/{id}":                 srv.apiReport,
		"GET /api/v1/experiments/{id}/runs":            srv.apiRuns,
		"GET /api/v1/experiments/{id}/export/{format}": srv.apiExport,
		"GET /": func(http.ResponseWriter, *http.Request) error {
			return statusError{http.StatusNotFound, errors.New("there is nothing at this address")}
		},
	} {
		mux.Handle(pattern, srv.serve(srv.reading, handler))
	}
	mux.Handle("PUT /api/v1/experiments/{id}", srv.serve(srv.receiving, srv.apiUpload))
	return srv.guard(mux)
}

// A handler answers a request, or returns an error before it has written anything.
type handler func(http.ResponseWriter, *http.Request) error

// A statusError is the client's mistake.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

func (s *server) serve(turns chan struct{}, h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case turns <- struct{}{}:
		case <-r.Context().Done():
			return
		}
		// The answer is sent once the turn is over, so that a slow reader holds up nobody else.
		answer := &buffer{ResponseWriter: w, status: http.StatusOK}
		func() {
			defer func() { <-turns }()
			if err := h(answer, r); err != nil {
				answer.body.Reset()
				s.fail(answer, r, err)
			}
		}()
		w.WriteHeader(answer.status)
		_, _ = answer.body.WriteTo(w) // the client has gone
	})
}

type buffer struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (b *buffer) WriteHeader(status int)      { b.status = status }
func (b *buffer) Write(p []byte) (int, error) { return b.body.Write(p) }

// fail answers with an error: as JSON in the API, and as a page elsewhere.
func (s *server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, text := http.StatusInternalServerError, hint.OneLine(err)
	var mistake statusError
	switch {
	case errors.As(err, &mistake):
		status = mistake.status
	case errors.Is(err, store.ErrNotFound):
		status, text = http.StatusNotFound, "no one experiment has this ID"
	default:
		s.log.Printf("%s %q: %q", r.Method, r.URL.Path, text)
		text = "the server failed; its log says why"
	}
	w.Header().Del("Etag")
	w.Header().Del("Content-Disposition")
	if isAPI(r) {
		setType(w, "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": text}) // there is no other way to tell the client
		return
	}
	setType(w, "text/html")
	w.WriteHeader(status)
	_ = page.Error(w, http.StatusText(status), strings.ToUpper(text[:1])+text[1:]+".", page.Options{Served: true}) // likewise
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func setType(w http.ResponseWriter, mediaType string) {
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
}

// unchanged tags the answer with the state of these experiments, or with no IDs of all, and answers for good if the
// client has that state already. The tag is taken before the data is read, so a change in between is not missed.
func (s *server) unchanged(w http.ResponseWriter, r *http.Request, ids ...string) (tag string, done bool, err error) {
	stamp, err := s.store.Fingerprint(ids...)
	if err != nil {
		return "", true, err
	}
	tag = `"` + stamp + `"`
	w.Header().Set("Etag", tag)
	if done = strings.Contains(r.Header.Get("If-None-Match"), tag); done {
		w.WriteHeader(http.StatusNotModified)
	}
	return tag, done, nil
}
