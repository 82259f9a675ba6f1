package metric

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// readAround returns the metric, or its error, after a run that does what the line says in dir.
func readAround(t *testing.T, h *History, dir string, m trial.Metric, line string) string {
	t.Helper()
	shell := func(line string, stdout *Printed) {
		cmd := exec.Command("/bin/sh", "-c", line)
		if cmd.Dir, cmd.Stdout = dir, stdout; cmd.Run() != nil {
			t.Fatalf("%s failed", line)
		}
	}
	m.Name = "m"
	reading, stdout := h.BeginReadings(trial.Target{Dir: dir, Metrics: []trial.Metric{m}})[0], &Printed{}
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
		"{\n  \"a\": 1\n}\n": "needs a json path", "4\x002\x00\n\x00": "no byte-order mark",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "in"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := readAround(t, &History{}, dir, trial.Metric{File: "out"}, "cp in out"); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

const stale = "left from an earlier one"

// withFiles returns a new folder that holds these files.
func withFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestEarlierMetricsAreNeverRead(t *testing.T) {
	for _, m := range []trial.Metric{
		{File: "out"}, {File: "out", Pattern: `(\d+)`}, {Command: "cat out"}, {Command: "sh read.sh"},
		{Command: "awk '{ print $1; }' <out | tail -1 # it's last"},
		{Command: `printf '%s.0\n' $(cat out)`}, // what it prints is no line of the file
	} {
		dir := withFiles(t, map[string]string{"read.sh": "#!/bin/sh\nset -e\ncat \"out\"\n"})
		h := &History{}
		for _, run := range [][2]string{
			{"echo 5 > out", "=5."}, {"true", stale}, {"echo 5 > out", "=5."},
			{"echo 6 >> out", "=6."}, {"echo unrelated > log", stale},
		} {
			if got := readAround(t, h, dir, m, run[0]); !strings.Contains(got, run[1]) {
				t.Errorf("%+v after %q: got %s, want %s", m, run[0], got, run[1])
			}
		}
		if m.File != "" && readAround(t, h, dir, m, "echo gave up >> out") == "=6." {
			t.Errorf("%+v: an earlier line of a log was read", m)
		}
	}
}

func TestAnEarlierExperimentsFileIsRefusedAndKept(t *testing.T) {
	for _, m := range []trial.Metric{
		{File: "out"}, {Command: "cat out"}, {Command: "tail -1 out"}, {Command: "sh read.sh"},
		{Command: "awk '/^ops/ { print $2 }' out"},
	} {
		dir := withFiles(t, map[string]string{"out": "ops 1520 /s\r\n5\r\n", "read.sh": "cat out\n"})
		if got := readAround(t, &History{}, dir, m, "true"); !strings.Contains(got, stale) {
			t.Errorf("%+v: got %s", m, got)
		}
		if kept, err := os.ReadFile(filepath.Join(dir, "out")); string(kept) != "ops 1520 /s\r\n5\r\n" {
			t.Errorf("%+v: the file is now %q, %v", m, kept, err)
		}
	}
}

func TestACommandMayMeasureForItself(t *testing.T) {
	for _, command := range []string{"echo 3", "wc -c < input", "sh size.sh"} {
		dir := withFiles(t, map[string]string{"input": "13\n", "size.sh": "wc -c < input\n"})
		h := &History{}
		for range 2 {
			if got := readAround(t, h, dir, trial.Metric{Command: command}, "true"); got != "=3." {
				t.Errorf("%s: got %s", command, got)
			}
		}
	}
}

func TestALaterNumberMayBeInTheInputByChance(t *testing.T) {
	dir := withFiles(t, map[string]string{"input": "6\n"})
	h, m := &History{}, trial.Metric{Command: ": input; cat o*t"}
	for _, n := range []string{"5", "6"} {
		if got := readAround(t, h, dir, m, "echo "+n+" > out"); got != "="+n+"." {
			t.Errorf("got %s, want %s", got, n)
		}
	}
}

func TestOnlyTheNewLinesOfAUTF16LogAreRead(t *testing.T) {
	dir := withFiles(t, map[string]string{"out": "\xff\xfe5\x00\n\x00"})
	m := trial.Metric{File: "out", Pattern: `(\d+)`}
	if got := readAround(t, &History{}, dir, m, `printf 'x\0\n\0' >> out`); got == "=5." {
		t.Error("an earlier line was read")
	}
	if got := readAround(t, &History{}, dir, m, `printf '6\0\n\0' >> out`); got != "=6." {
		t.Errorf("got %s", got)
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
		err := (&Reading{Metric: trial.Metric{Name: "m"}, history: &History{}}).Fill(&r, &Printed{stdout})
		if v, has := r.Metrics["m"]; has != (err == nil) || math.IsNaN(v) || math.IsInf(v, 0) {
			t.Errorf("got %v, %v", r.Metrics, err)
		}
	})
}
