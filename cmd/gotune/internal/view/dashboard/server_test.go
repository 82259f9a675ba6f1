package dashboard_test

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/dashboard"
)

const one = "/api/v1/experiments/" + sample.ID

// A site is a server that is called directly, with no socket.
type site struct {
	t       *testing.T
	store   *store.Store
	handler http.Handler
	log     *strings.Builder
	// headers go with every request.
	headers []string
}

func newSite(t *testing.T, token string) site {
	t.Helper()
	s, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	logged := &strings.Builder{}
	return site{t, s, dashboard.New(s, token, log.New(logged, "", 0)), logged, []string{"Host: 127.0.0.1:7788", "Content-Type: application/json"}}
}

// newUserSite returns a site whose every request has the token.
func newUserSite(t *testing.T) site {
	t.Helper()
	s := newSite(t, token)
	s.headers = append(s.headers, bearer)
	return s
}

// call sends a request such as "GET /", with headers such as "Host: localhost".
func (s site) call(request, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	for _, line := range slices.Concat(s.headers, headers) {
		name, value, _ := strings.Cut(line, ": ")
		r.Header.Set(name, value)
	}
	r.Host = r.Header.Get("Host")
	s.handler.ServeHTTP(w, r)
	return w
}

func (s site) want(status int, request, body string, headers ...string) *httptest.ResponseRecorder {
	s.t.Helper()
	w := s.call(request, body, headers...)
	if w.Code != status {
		s.t.Errorf("%s with %q: status %d, want %d: %.200s", request, headers, w.Code, status, w.Body)
	}
	return w
}

func body(t *testing.T, e *record.Experiment) string {
	t.Helper()
	data, err := json.Marshal(store.Part{Experiment: e, Revision: int64(len(e.Runs)) + 1, Total: len(e.Runs)})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (s site) put(e *record.Experiment, headers ...string) {
	s.t.Helper()
	s.want(http.StatusOK, "PUT /api/v1/experiments/"+e.ID, body(s.t, e), headers...)
}

func TestRoutes(t *testing.T) {
	s := newUserSite(t)
	if got := s.want(200, "GET /api/v1/experiments", "").Body.String(); got != "[]\n" {
		t.Errorf("an empty store lists %s", got)
	}
	other := sample.Variants()["no-gain"]
	other.ID, other.Plan.Project, other.Created = "b07c5d10", "a&b", other.Created.Add(time.Hour)
	s.put(sample.Improved())
	s.put(other)
	for path, want := range map[string]string{
		"/":                                     `href="/?project=a%26b"`,
		"/?q=nothing":                           "No experiment matches",
		"/e/3fa":                                "Improved: GOGC=400",
		"/e/last":                               "Keep the defaults",
		"/compare?id=b07c&id=3fa9":              "<mark>a&amp;b</mark>",
		"/api/v1/projects":                      `[{"name":"a\u0026b","experiments":1},{"name":"search","experiments":1}]`,
		"/api/v1/experiments":                   `[{"id":"b07c5d10"`,
		"/api/v1/experiments?project=search":    `[{"id":"3fa9c21e"`,
		"/api/v1/experiments?q=IMPROVED+index":  `[{"id":"3fa9c21e"`,
		one:                                     `"settings":{"GOGC":"400"}`,
		one + "/runs?from=32":                   `[{"index":32,`,
		one + "/runs?from=33":                   "[]",
		one + "/export/env":                     "GOGC=400\n",
		one + "/export/markdown":                "**Improved",
		one + "/export/html":                    `http-equiv="Content-Security-Policy"`,
		one + "/export/kubernetes?name=gateway": `name: "gateway"`,

		"/api/v1/experiments/b07c/export/env?candidate=true": "GOGC=400\n",
	} {
		w := s.want(200, "GET "+path, "")
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s lacks %s: %.300s", path, want, w.Body)
		}
		if h := w.Header(); !strings.Contains(h.Get("Content-Security-Policy"), "frame-ancestors 'none'") || h.Get("X-Content-Type-Options") != "nosniff" ||
			strings.Contains(path, "/export/") != strings.HasPrefix(h.Get("Content-Disposition"), "attachment") {
			t.Errorf("%s has the headers %v", path, h)
		}
	}
	for request, status := range map[string]int{
		"GET /e/ffff": 404, "GET /gotune.db": 404, "GET /compare?id=3fa9": 400, "GET " + one + "/runs?from=-1": 400,
		"GET " + one + "/export/pdf": 404, "DELETE " + one: 405, "POST /api/v1/experiments": 405,
	} {
		s.want(status, request, "")
	}

	s.store.Close()
	if w := s.want(500, "GET "+one, ""); !strings.Contains(s.log.String(), "closed") || strings.Contains(w.Body.String(), "closed") {
		t.Errorf("the cause belongs in the log, which has %q, and not in %s", s.log, w.Body)
	}
}

func TestPagesOfTheList(t *testing.T) {
	s := newUserSite(t)
	for i := range 130 {
		e := sample.Until(sample.Sized(0, 0), 0)
		e.ID = fmt.Sprintf("%08x", i)
		s.put(e)
	}
	for path, rows := range map[string]int{"/": 100, "/?page=2": 30, "/?page=9": 30, "/?page=x": 100} {
		if text := s.want(200, "GET "+path, "").Body.String(); strings.Count(text, `<tr id="e-`) != rows || strings.Contains(text, `rel="next"`) != (rows == 100) {
			t.Errorf("%s does not have %d rows", path, rows)
		}
	}
}

func TestOnlyChangesAreSent(t *testing.T) {
	s, e := newUserSite(t), sample.Improved()
	s.put(sample.Until(e, 4))
	for i, path := range []string{"/", "/e/last", "/compare?id=last&id=last", one, "/api/v1/experiments"} {
		tag := "If-None-Match: " + s.want(200, "GET "+path, "").Header().Get("Etag")
		s.want(304, "GET "+path, "", tag)
		s.put(sample.Until(e, 5+i))
		s.want(200, "GET "+path, "", tag)
	}
}

func TestBadUploads(t *testing.T) {
	s, good := newUserSite(t), body(t, sample.Improved())
	s.want(415, "PUT "+one, good, "Content-Type: text/plain")
	s.want(400, "PUT "+one, good[:len(good)/2])
	s.want(400, "PUT "+one, "null")
	s.want(400, "PUT /api/v1/experiments/b07c5d10", good)
	full := good + strings.Repeat(" ", upload.MaxBody-len(good))
	if w := s.want(413, "PUT "+one, full+" "); !strings.Contains(w.Body.String(), "at most 8MiB") {
		t.Error(w.Body)
	}
	s.want(404, "GET "+one, "")
	s.want(200, "PUT "+one, full)
	sameID := sample.Improved()
	sameID.Created = sameID.Created.Add(time.Second)
	s.want(409, "PUT "+one, body(t, sameID))
}

func TestAnErrorIsNeitherSavedAsAFileNorCached(t *testing.T) {
	s := newUserSite(t)
	s.put(sample.Hostile("two\nlines"))
	if h := s.want(422, "GET "+one+"/export/dockerfile", "").Header(); h.Get("Content-Disposition") != "" || h.Get("Etag") != "" {
		t.Errorf("the headers are %v", h)
	}
}

func TestErrorsDoNotShowTheStoresFolder(t *testing.T) {
	s := newUserSite(t)
	dir := filepath.Dir(s.store.Path())
	missing := s.want(404, "GET /api/v1/experiments/last", "")

	if err := os.Chmod(s.store.Path(), 0o400); err != nil {
		t.Fatal(err)
	}
	readOnly, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	s.handler = dashboard.New(readOnly, token, log.New(s.log, "", 0))
	refused := s.want(403, "PUT "+one, body(t, sample.Improved()))

	if text := missing.Body.String() + refused.Body.String(); strings.Contains(text, dir) {
		t.Error(text)
	}
}
