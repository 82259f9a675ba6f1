package cli

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"go/types"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/doctor"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/dashboard"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// These mirror the documents that have no exported type.
type (
	exportDocument struct {
		report.Report
		Experiment *record.Experiment `json:"experiment"`
	}
	profileDocument struct {
		Version    int               `json:"gotune_profile"`
		About      []string          `json:"about"`
		Settings   map[string]string `json:"settings"`
		Conditions struct {
			Go       string  `json:"go"`
			CPUs     int     `json:"cpus"`
			CPUQuota float64 `json:"cpu_quota"`
			Memory   int64   `json:"memory_limit"`
			LiveHeap int64   `json:"live_heap"`
		} `json:"conditions"`
	}
	errorDocument struct {
		Error string `json:"error"`
	}
)

// jsonPromises lists the fields of the JSON documents, and the server's routes. Each command and route is called, to see
// that the type whose fields are listed is the one that it answers with.
func (m module) jsonPromises() []string {
	home := m.TempDir()
	m.Setenv("GOTUNE_HOME", home)
	s, err := store.Open(home)
	if err != nil {
		m.Fatal(err)
	}
	defer s.Close()
	claim, err := s.Claim(sample.ID)
	if err != nil {
		m.Fatal(err)
	}
	if err := errors.Join(claim.Save(sample.Improved()), claim.Release()); err != nil {
		m.Fatal(err)
	}
	comparison := reflect.TypeOf(report.New(sample.Comparison(6)).Data(nil))
	return slices.Concat(m.commandPromises(), m.routePromises(s), m.fieldPromises("json compare ", comparison))
}

func (m module) commandPromises() (lines []string) {
	root := m.TempDir()
	if err := os.Mkdir(filepath.Join(root, "proc"), 0o700); err != nil {
		m.Fatal(err)
	}
	// A finished experiment's resume prints through the same code as the end of tune, sweep and lab.
	for _, c := range []struct {
		name     string
		document any
		args     []string
	}{
		{"show", report.Report{}, []string{"show", "last", "--json"}},
		{"show", report.Report{}, []string{"resume", "last", "--json"}},
		{"list", []record.Entry{}, []string{"list", "--json"}},
		{"export", exportDocument{}, []string{"export", "last", "--format", "json"}},
		{"profile", profileDocument{}, []string{"export", "last", "--format", "profile"}},
		{"limits", limitsView{}, []string{"limits", "--json", "--root", root}},
		{"doctor", doctor.Report{}, []string{"doctor", "--json", "--root", root}},
		{"advise", advice.Record{}, []string{"advise", "--json", "../advise/source/testdata/caddy.txt"}},
		{"version", version.Info{}, []string{"version", "--json"}},
	} {
		var stdout, stderr bytes.Buffer
		if status := Main(c.args, &stdout, &stderr); status != 0 {
			m.Errorf("%s: exit status %d: %s", c.args, status, &stderr)
		}
		m.checkForm(fmt.Sprint(c.args), stdout.Bytes(), c.document)
		lines = append(lines, m.documentPromises(c.name, c.document)...)
	}
	return lines
}

func (m module) routePromises(s *store.Store) (lines []string) {
	const token, one = "a token that is long enough", "/api/v1/experiments/{id}"
	part, err := s.Part(sample.ID, 0, -1)
	sent, _ := json.Marshal(part)
	if err != nil {
		m.Fatal(err)
	}
	lines = m.documentPromises("upload", part)
	server := dashboard.New(s, token, log.New(m.Output(), "", 0))
	for _, c := range []struct {
		route, name string
		document    any
	}{
		{route: "GET /e/{id}"}, {route: "GET /healthz"},
		{route: "GET " + one + "/export/html"}, {route: "GET " + one + "/export/markdown"},
		{"GET /api/v1/projects", "projects", []page.Project{}},
		{"GET /api/v1/experiments", "list", []record.Entry{}},
		{"GET " + one, "show", report.Report{}},
		{"GET " + one + "/runs", "run", []record.Run{}},
		{"GET " + one + "/runs?from=x", "error", errorDocument{}},
		{"GET " + one + "/export/{format}", "export", exportDocument{}},
		{"PUT " + one, "receipt", upload.Response{}},
	} {
		method, path, _ := strings.Cut(strings.NewReplacer("{id}", sample.ID, "{format}", "json").Replace(c.route), " ")
		request, answer := httptest.NewRequest(method, path, bytes.NewReader(sent)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		server.ServeHTTP(answer, request)
		mediaType, _, _ := strings.Cut(answer.Header().Get("Content-Type"), ";")
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("route %s answers %d %s %s", c.route, answer.Code, mediaType, c.name)))
		if c.document != nil {
			m.checkForm(c.route, answer.Body.Bytes(), c.document)
			lines = append(lines, m.documentPromises(c.name, c.document)...)
		}
	}
	return lines
}

// checkForm fails unless text comes out the same after it has been through the type of document.
func (m module) checkForm(source string, text []byte, document any) {
	typed := reflect.New(reflect.TypeOf(document)).Interface()
	var before, after any
	err := errors.Join(json.Unmarshal(text, &before), json.Unmarshal(text, typed))
	again, _ := json.Marshal(typed)
	if err = errors.Join(err, json.Unmarshal(again, &after)); err != nil || !reflect.DeepEqual(before, after) {
		m.Errorf("%s does not answer with a %T (%v):\n%.300s", source, document, err, text)
	}
}

// documentPromises lists the fields of a document, or of each item if it is an array.
func (m module) documentPromises(name string, document any) []string {
	t := reflect.TypeOf(document)
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return m.fieldPromises("json "+name+" ", t)
}

// fieldPromises gives the JSON type of each field, whether it is always there and never null, and the words that it
// can hold. A nil slice or map is null too, which no type tells.
func (m module) fieldPromises(path string, t reflect.Type) (lines []string) {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return []string{path + " string"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return m.fieldPromises(path, t.Elem())
	case reflect.Slice, reflect.Array:
		return m.fieldPromises(path+"[]", t.Elem())
	case reflect.Map:
		return m.fieldPromises(path+".*", t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			f := t.Field(i)
			switch name, options, _ := strings.Cut(f.Tag.Get("json"), ","); {
			case f.Anonymous && name == "":
				lines = append(lines, m.fieldPromises(path, f.Type)...)
			case f.IsExported() && name != "-":
				lines = append(lines, m.memberPromises(path+"."+cmp.Or(name, f.Name), f.Type, options)...)
			}
		}
		return lines
	case reflect.String:
		return append(m.wordPromises(t), path+" string")
	}
	if t == reflect.TypeFor[time.Duration]() {
		return []string{path + " nanoseconds"}
	}
	return []string{path + " " + strings.TrimPrefix(strings.TrimRight(t.Kind().String(), "0123456789"), "u")}
}

func (m module) memberPromises(path string, t reflect.Type, options string) (lines []string) {
	switch {
	case strings.Contains(options, "omit"):
	case t.Kind() == reflect.Pointer:
		lines = append(lines, path+" is always there, or null")
	default:
		lines = append(lines, path+" is always there")
	}
	if strings.Contains(options, "string") {
		t = reflect.TypeFor[string]()
	}
	return append(lines, m.fieldPromises(path, t)...)
}

// wordPromises lists the constants of a string type, such as the verdicts.
func (m module) wordPromises(t reflect.Type) (lines []string) {
	if t.PkgPath() == "" {
		return nil
	}
	for _, object := range m.exported(t.PkgPath()) {
		if c, ok := object.(*types.Const); ok && spell(c.Type()) == t.String() {
			lines = append(lines, fmt.Sprintf("word %s %s", strings.ToLower(t.Name()), c.Val()))
		}
	}
	return lines
}
