package load

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const someTargets = "\ufeff# two forms\r\nGET http://127.0.0.1:{port}/a?back={port2}\r\nPOST /b?x=1\r\nx-tag: own\r\nID : 7\r\nhost: shop\r\n@body é.json\r\n\r\n" +
	`{"method": "put", "url": "/c", "body": "aGk=", "header": {"X-Tag": ["a", "b"]}}` + "\r\n\r\n" +
	`{"method": "PUT", "url": "/d", "body": ""}`

// readTargets writes files into a working folder, and reads list/targets.txt.
func readTargets(t testing.TB, r Reader, files map[string]string) (Requests, error) {
	r.Dir = t.TempDir()
	if err := os.Mkdir(filepath.Join(r.Dir, "list"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(r.Dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	targets, err := r.Read(filepath.Join(r.Dir, "list", "targets.txt"))
	if err != nil {
		return Requests{}, err
	}
	base := request(t, "http://127.0.0.1:81/ignored")
	base.Header, base.Body = http.Header{"X-Tag": {"base"}}, "usual"
	requests := Requests{base, targets, trial.Ports{"port": "81", "port2": "82"}}
	return requests, requests.Check()
}

func listed(t *testing.T, r Reader, files map[string]string) (text string) {
	t.Helper()
	requests, err := readTargets(t, r, files)
	if err != nil {
		t.Fatal(err)
	}
	for n := range int64(requests.Targets.Len()) {
		r, err := requests.At(n)
		if err != nil {
			t.Fatal(err)
		}
		text += fmt.Sprintf("%s %s %v %q\n", r.Method, r.URL, r.Header, r.Body)
	}
	return text
}

func TestTargets(t *testing.T) {
	files := map[string]string{"list/targets.txt": someTargets, "body é.json": "{}\r\n", "list/body é.json": "beside"}
	expect(t, listed(t, Reader{}, files), `GET http://127.0.0.1:81/a?back=82 map[X-Tag:[base]] "usual"
POST http://127.0.0.1:81/b?x=1 map[Host:[shop] ID:[7] X-Tag:[base] x-tag:[own]] "{}\r\n"
PUT http://127.0.0.1:81/c map[X-Tag:[base a b]] "hi"
PUT http://127.0.0.1:81/d map[X-Tag:[base]] "usual"
`)
	expect(t, listed(t, Reader{FirstEdition: true}, files), `GET http://127.0.0.1:81/a?back=82 map[X-Tag:[base]] "usual"
POST http://127.0.0.1:81/b?x=1 map[Host:[shop] Id:[7] X-Tag:[own]] "beside"
PUT http://127.0.0.1:81/c map[X-Tag:[a b]] "hi"
PUT http://127.0.0.1:81/d map[X-Tag:[base]] ""
`)
}

func TestABodyMayLieBesideItsTargets(t *testing.T) {
	files := map[string]string{"list/targets.txt": "POST /a\n@order\nPOST /b\n@empty", "list/order": "\n@=", "empty": ""}
	expect(t, listed(t, Reader{}, files), `POST http://127.0.0.1:81/a map[X-Tag:[base]] "\n@="
POST http://127.0.0.1:81/b map[X-Tag:[base]] ""
`)
}

func TestBadTargets(t *testing.T) {
	for text, want := range map[string]string{
		"GET /a\nGET http://127.0.0.1:82/":     "targets.txt:2: this target is for http://127.0.0.1:82",
		"GET https://127.0.0.1:81/":            "targets.txt:1: this target is for https:",
		"GET http://127.0.0.1:81@127.0.0.2/":   "targets.txt:1: this target is for http://127.0.0.2",
		"GET 127.0.0.1:81/a":                   "targets.txt:1: the URL does not begin with http://",
		"GET /a\nGET /100%":                    "targets.txt:2: the URL is malformed",
		"\n/a":                                 "targets.txt:2: a target must begin with a method",
		"GET /a\nno colon":                     "targets.txt:2: a header needs",
		"POST /a\n@missing":                    "targets.txt:2: open ",
		"GET /a\nGET /caf\xe9":                 "targets.txt:2:9: this is not text",
		"{]":                                   "targets.txt:1: this is not a target in JSON",
		`{"method": "GET"}`:                    "targets.txt:1: this target has no URL",
		`{"method": "GET", "url": "/a\nA: b"}`: "targets.txt:1: the URL is malformed",
		"[\n{}\n]":                             "targets.txt:1: targets in JSON are one object a line",
		"# nothing":                            "there are no targets",
	} {
		_, err := readTargets(t, Reader{}, map[string]string{"list/targets.txt": text})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first leaves what is in pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTargetsTakeTheMemoryOfTheirFiles(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"many":     {"list/targets.txt": strings.Repeat("GET /search?q=lamp&page=12\nX-User: 123456\n\n", 50_000)},
		"one body": {"list/targets.txt": strings.Repeat("POST /a\n@order\nPOST /b\n@./order\n", 350), "order": strings.Repeat("x", 100_000)},
	} {
		before := liveHeap()
		requests, err := readTargets(t, Reader{}, files)
		if err != nil {
			t.Fatal(err)
		}
		const slack = 1 << 20 // for whatever other tests have left running
		size := len(files["list/targets.txt"]) + len(files["order"])
		if held := liveHeap() - before; held > size+size/4+slack {
			t.Errorf("%s: %d bytes of files take %d", name, size, held)
		}
		runtime.KeepAlive(requests)
	}
}

func FuzzTargets(f *testing.F) {
	f.Add(someTargets[3:])
	f.Add("GET //other/\nHost: x")
	f.Add("GET http://127.0.0.1:81?a=/%#%")
	f.Fuzz(func(t *testing.T, text string) {
		files := map[string]string{"list/targets.txt": strings.ReplaceAll(text, "@", "")} // it must open no others
		requests, err := readTargets(t, Reader{}, files)
		if err != nil {
			return
		}
		for n := range int64(requests.Targets.Len()) {
			if r, err := requests.At(n); err != nil || Address(r.URL) != "127.0.0.1:81" {
				t.Errorf("a target for %s was accepted: %v", r.URL, err)
			}
		}
	})
}
