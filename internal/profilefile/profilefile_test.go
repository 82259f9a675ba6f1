package profilefile

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gotune/gotune/internal/policy"
)

const good = `{
  "gotune_profile": 1,
  "settings": {"GOGC": "400", "GOMEMLIMIT": "400MiB"},
  "conditions": {"go": "go1.26.2", "cpus": 8, "cpu_quota": 1.5, "memory_limit": 536870912, "live_heap": 5242880}
}
`

func TestParseTakesWhatEditorsSave(t *testing.T) {
	want := &policy.Profile{
		Settings: map[string]string{"GOGC": "400", "GOMEMLIMIT": "400MiB"},
		Proved:   policy.Conditions{Go: "go1.26.2", CPUs: 8, CPUQuota: 1.5, Memory: 512 << 20, LiveHeap: 5 << 20},
	}
	for _, text := range []string{good, "\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"), strings.Replace(good, `"400"`, "400", 1)} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestParseNamesTheDamage(t *testing.T) {
	for _, test := range [][3]string{
		{good, " \n", "it is empty"},
		{good, "[1]", "not a profile"},
		{good, `{"gotune_profile": "1"}`, "whole number such as 1, not this string"},
		{good, `{"gotune_profile": 1.0}`, "not this number 1.0"},
		{good, "GOGC=400", "line 1: invalid character"},
		{good, "{\x00\"\x00", "not text in UTF-8"},
		{good, good + good, "line 6"},
		{good, good + strings.Repeat(" ", maxSize), "too large"},
		{good, `{"gotune_profile": 1, "settings": {}}`, `"conditions"`},
		{`": 1,`, `": 2, "more": [],`, "version 2, which needs a newer gotune"},
		{`"400MiB"`, `"400MiB",`, "line 3"},
		{"live_heap", "live_hep", `unknown field "live_hep"`},
		{"536870912", `"512Mi"`, "conditions.memory_limit cannot take this string"},
		{"536870912", "-1", "negative"},
		{"go1.26.2", "26", "not a version of Go"},
		{`"400"`, "true", "cannot take this bool"},
		{`"400"`, "null", `GOGC cannot be ""`},
		{`"400"`, "0", "from 1 up"},
		{"400MiB", "400Mi", "like 400MiB"},
		{"400MiB", "400", "like 400MiB"},
		{"GOGC", "GOTUNE_GC_TARGET", "a share from"},
		{`"GOGC": "400"`, `"GOMAXPROCS": 1000000`, "to 4096"},
		{"GOGC", "A;B", "cannot name a setting"},
		{"GOGC", policy.Marker, "cannot name a setting"},
	} {
		p, err := Parse([]byte(strings.Replace(good, test[0], test[1], 1)))
		if p != nil || err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("with %.40q: got %v, %v; want %q", test[1], p, err, test[2])
		}
	}
	for n := range len(strings.TrimSpace(good)) {
		if _, err := Parse([]byte(good[:n])); err == nil {
			t.Errorf("the first %d bytes pass", n)
		}
	}
}

func TestRead(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "profile.json")
	if _, err := Read(path); !os.IsNotExist(err) || strings.Contains(err.Error(), dir) {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a folder: %v", err)
	}
	if err := os.WriteFile(path, []byte(good), 0o600); err != nil {
		t.Fatal(err)
	}
	if p, err := Read(path); err != nil || p.Settings["GOGC"] != "400" {
		t.Errorf("got %v, %v", p, err)
	}
}

// What is read can be written, and is then read the same.
func FuzzParse(f *testing.F) {
	f.Add([]byte(good))
	f.Add([]byte(`{"gotune_profile":1,"settings":{"A":"<\u00e9>\n","GOGC":1},"conditions":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse(data)
		if err != nil || len(data) > maxSize/8 {
			return
		}
		again, err := Encode(p)
		if err != nil {
			t.Fatal(err)
		}
		if q, err := Parse(again); err != nil || !reflect.DeepEqual(p, q) {
			t.Fatalf("%+v became %+v, %v", p, q, err)
		}
	})
}
