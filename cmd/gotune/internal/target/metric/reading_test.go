package metric

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// readAround returns the metric, or its error, after a run that does what the line says in dir.
func readAround(t *testing.T, dir string, m trial.Metric, line string) string {
	t.Helper()
	shell := func(line string, stdout *Printed) {
		cmd := exec.Command("/bin/sh", "-c", line)
		if cmd.Dir, cmd.Stdout = dir, stdout; cmd.Run() != nil {
			t.Fatalf("%s failed", line)
		}
	}
	m.Name = "m"
	reading, stdout := BeginReadings(trial.Target{Dir: dir, Metrics: []trial.Metric{m}})[0], &Printed{}
	shell(line, stdout)
	shell(m.Command, &reading.Printed)
	r := trial.Result{Metrics: map[string]float64{}}
	if err := reading.Fill(&r, stdout); err != nil {
		return err.Error()
	}
	return fmt.Sprint("=", r.Metrics["m"], ".")
}

func TestMetricFiles(t *testing.T) {
	for content, want := range map[string]string{
		"1.5e3": "=1500.", "12ms\r\n\r\n": "=0.012.", "\ufeff 7 \n": "=7.", "\xff\xfe4\x002\x00\r\x00\n\x00": "=42.", `"8"`: "=8.",
		"caf\xe9\n3\n": "=3.", "1,234\n": "ambiguous", "invalid\n": ErrInvalid.Error(), "NaN": "not a finite number", "\n": "there is nothing in",
		"{\n  \"a\": 1\n}\n": "needs a json path",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "in"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := readAround(t, dir, trial.Metric{File: "out"}, "cp in out"); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func TestEarlierMetricsAreNeverRead(t *testing.T) {
	const stale = "left from an earlier one"
	for _, m := range []trial.Metric{
		{File: "out"}, {File: "out", Pattern: `(\d+)`}, {Command: "cat out"}, {Command: "awk '{ print $1; }' <out | tail -1 # it's last"}, {Command: "sh read.sh"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "read.sh"), []byte("#!/bin/sh\nset -e\ncat \"out\"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, run := range [][2]string{{"echo 5 > out", "=5."}, {"true", stale}, {"echo 5 > out", "=5."}, {"echo 6 >> out", "=6."}, {"true", stale}} {
			if got := readAround(t, dir, m, run[0]); !strings.Contains(got, run[1]) {
				t.Errorf("%+v after %q: got %s, want %s", m, run[0], got, run[1])
			}
		}
		if m.File != "" && readAround(t, dir, m, "echo gave up >> out") == "=6." {
			t.Errorf("%+v: an earlier line of a log was read", m)
		}
		// A command that does its own measuring may well read files that never change.
		if got := readAround(t, dir, trial.Metric{Command: "ls out | wc -l"}, "true"); got != "=1." {
			t.Errorf("got %s", got)
		}
	}
}

const someJSON = "[INFO] starting\n{\"a\": {\"p(99.9)\": 1}}\n{\n  \"a\": {\"p(99.9)\": \"2ms\"},\n  \"runs\": [\n    {\"ops\": 3},\n    {\"ops\": 4}\n  ]\n}\n{\"done\": true}\n"

func TestJSONPaths(t *testing.T) {
	for path, want := range map[string]string{
		`a["p(99.9)"]`: `"2ms"`, `.a."p(99.9)"`: `"2ms"`, "$.runs[0].ops": "3", "runs.1.ops": "4", "runs[-1].ops": "4",
		"ops": `no key "ops"`, "dome": `but it has "done"`, "done.x": "ends before", "a..b": "not a path",
	} {
		if got, err := findJSON(someJSON, path); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %s, %v; want %s", path, got, err, want)
		}
	}
	if _, err := findJSON(`{"a": NaN}`, "a"); err == nil || !strings.Contains(err.Error(), "NaN") {
		t.Errorf("got %v", err)
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(someJSON, "runs[0].ops")
	f.Add("[]\n[", "[-0]")
	f.Fuzz(func(t *testing.T, text, path string) {
		if got, err := findJSON(text, path); (got == "") == (err == nil) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func FuzzReading(f *testing.F) {
	for _, text := range []string{"1.5e3\r\n\r\n", "\xff\xfe1\x002\x00", "12ms", "1,234", "invalid", `"NaN"`} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, stdout []byte) {
		r := trial.Result{Metrics: map[string]float64{"m": 1}}
		err := (&Reading{Metric: trial.Metric{Name: "m"}}).Fill(&r, &Printed{stdout})
		if v, has := r.Metrics["m"]; has != (err == nil) || math.IsNaN(v) || math.IsInf(v, 0) {
			t.Errorf("got %v, %v", r.Metrics, err)
		}
	})
}

func FuzzSimpleCommands(f *testing.F) {
	f.Add("#!/bin/sh\ncat 'a b' | tail -1 >c; echo \"d\" # e")
	f.Fuzz(func(t *testing.T, text string) {
		for _, words := range simpleCommands(text) {
			if len(words) == 0 || slices.Contains(words, "") {
				t.Errorf("%q has the command %q", text, words)
			}
		}
	})
}
