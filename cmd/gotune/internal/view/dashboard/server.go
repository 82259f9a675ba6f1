// Package dashboard serves a store over HTTP: pages that follow experiments as they run, a JSON API, and uploads.
//
// [New] returns the handler. It only reads and writes the store: an upload may hold any command, so neither this
// package nor any of gotune's that it depends on can start a process.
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

// maxConcurrent bounds the reports being computed, and separately the uploads being read. Each can take tens of
// megabytes, and the others wait their turn.
const maxConcurrent = 4

type server struct {
	store              *store.Store
	token              string
	log                *log.Logger
	reading, receiving chan struct{}
}

// New returns the handler for s. It answers only those who have the token, and so nobody if that is empty.
// Internal errors go to errorLog.
func New(s *store.Store, token string, errorLog *log.Logger) http.Handler {
	srv := &server{s, token, errorLog, make(chan struct{}, maxConcurrent), make(chan struct{}, maxConcurrent)}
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

// A statusError is a client's mistake, with the HTTP status that reports it.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

// serve runs h once one of the slots is free.
func (s *server) serve(slots chan struct{}, h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case slots <- struct{}{}:
		case <-r.Context().Done():
			return
		}
		// The answer is sent after the slot is freed, so that a slow reader holds up nobody else.
		answer := &buffer{ResponseWriter: w, status: http.StatusOK}
		func() {
			defer func() { <-slots }()
			if err := h(answer, r); err != nil {
				answer.body.Reset()
				s.fail(answer, r, err)
			}
		}()
		w.WriteHeader(answer.status)
		_, _ = answer.body.WriteTo(w) // fails only if the client has gone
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
	var clientError statusError
	switch {
	case errors.As(err, &clientError):
		status = clientError.status
	case errors.Is(err, store.ErrNotFound):
		status, text = http.StatusNotFound, "no experiment has this ID, or several begin with it"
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
	_ = page.Error(w, http.StatusText(status), strings.ToUpper(text[:1])+text[1:]+".", page.Options{Served: true}) // nor here
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func setType(w http.ResponseWriter, mediaType string) {
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
}

// notModified sets the ETag for these experiments, or for all if there are no IDs, and answers 304 if the client sent
// that tag. If done is true, the caller just returns err. Call it before reading the data, so that no change is missed.
func (s *server) notModified(w http.ResponseWriter, r *http.Request, ids ...string) (tag string, done bool, err error) {
	fingerprint, err := s.store.Fingerprint(ids...)
	if err != nil {
		return "", true, err
	}
	tag = `"` + fingerprint + `"`
	w.Header().Set("Etag", tag)
	done = strings.Contains(r.Header.Get("If-None-Match"), tag)
	if done {
		w.WriteHeader(http.StatusNotModified)
	}
	return tag, done, nil
}
