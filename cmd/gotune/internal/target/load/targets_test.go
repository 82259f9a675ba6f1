package load

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const someTargets = "\ufeff# two forms\r\nGET http://127.0.0.1:{port}/a\r\nPOST /b?x=1\r\nx-tag: own\r\n@body é.json\r\n\r\n" +
	`{"method": "put", "url": "/c", "body": "aGk=", "header": {"Accept": ["a", "b"]}}` + "\r\n\r\n"

func readTargets(t *testing.T, text string) ([]Request, error) {
	dir := t.TempDir()
	for name, content := range map[string]string{"targets.txt": text, "body é.json": "{}\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	base := request(t, "http://127.0.0.1:81/ignored")
	base.Header = http.Header{"X-Tag": {"base"}}
	return Targets{Base: base, Expand: strings.NewReplacer("{port}", "81").Replace}.Read(filepath.Join(dir, "targets.txt"))
}

func TestTargets(t *testing.T) {
	requests, err := readTargets(t, someTargets)
	got := ""
	for _, r := range requests {
		got += fmt.Sprintf("%s %s %v %q\n", r.Method, r.URL, r.Header, r.Body)
	}
	want := `GET http://127.0.0.1:81/a map[X-Tag:[base]] ""
POST http://127.0.0.1:81/b?x=1 map[X-Tag:[own]] "{}\r\n"
PUT http://127.0.0.1:81/c map[Accept:[a b] X-Tag:[base]] "hi"
`
	if err != nil || got != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestBadTargets(t *testing.T) {
	for text, want := range map[string]string{
		"GET /a\nGET http://127.0.0.1:82/": "targets.txt:2: this target is for http://127.0.0.1:82",
		"GET https://127.0.0.1:81/":        "targets.txt:1: this target is for https:",
		"\n/a":                             "targets.txt:2: a target must begin with a method",
		"GET /a\nno colon":                 "targets.txt:2: a header needs",
		"POST /a\n@missing":                "targets.txt:2: open ",
		"{]":                               "targets.txt:1: this is not a target in JSON",
		"# nothing":                        "there are no targets",
	} {
		if _, err := readTargets(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzTargets(f *testing.F) {
	f.Add(someTargets[3:])
	f.Add("GET //other/\nHost: x")
	base := request(f, "http://127.0.0.1:81/")
	f.Fuzz(func(t *testing.T, text string) {
		requests, _ := Targets{Base: base}.parse(strings.ReplaceAll(text, "@", "")) // it must open no files
		for _, r := range requests {
			if Address(r.URL) != "127.0.0.1:81" {
				t.Errorf("a target for %s was accepted", r.URL)
			}
		}
	})
}
