package policy

import (
	"math"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
)

func TestMaxProcs(t *testing.T) {
	for _, test := range []struct {
		policy Policy
		cpus   int
		quota  float64
		want   int
	}{
		{Default(), 8, 0, 8}, {Default(), 8, 0.25, 2}, {Default(), 8, 2.01, 3}, {Default(), 8, 3, 3},
		{Default(), 8, 1e30, 8}, {Default(), 1, 0.5, 1},
		{Policy{MinProcs: 1}, 8, 0.5, 1}, {Policy{MinProcs: 16}, 8, 1, 8},
		{Policy{Round: RoundDown}, 8, 1.5, 1}, {Policy{Round: RoundDown}, 8, 0.5, 1}, {Policy{Round: RoundDown, MinProcs: 3}, 8, 1.5, 3},
		{Policy{Round: func(float64) int { return -4 }}, 8, 2, 1},
	} {
		if got := test.policy.MaxProcs(test.cpus, test.quota); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
	if old, aware := GoMaxProcs(8, 1, false), GoMaxProcs(8, 1, true); old != 8 || aware != 2 {
		t.Errorf("Go chooses %d before 1.25 and %d after, want 8 and 2", old, aware)
	}
}

func TestMemoryLimit(t *testing.T) {
	for _, test := range []struct {
		ratio                     float64
		reserve, hard, high, want int64 // in MiB
		fits                      bool
	}{
		{0.9, AutoReserve, 0, 0, 0, true},
		{0.9, AutoReserve, 1000, 0, 900, true},
		{0.9, AutoReserve, 512, 0, 460, true},
		{0.9, AutoReserve, 128, 0, 112, true},
		{0.9, AutoReserve, 16, 0, 12, true},
		{0.9, AutoReserve, 1000, 500, 450, true},
		{0.9, AutoReserve, 0, 500, 450, true},
		{0.9, AutoReserve, 500, 1000, 450, true},
		{0.9, 300, 1000, 0, 700, true},
		{1, 0, 1000, 0, 1000, true},
		{0.9, 1000, 1000, 0, 900, false},
	} {
		p := Policy{Ratio: test.ratio, Reserve: test.reserve << 20}
		if got, fits := p.MemoryLimit(test.hard<<20, test.high<<20); got != test.want<<20 || fits != test.fits {
			t.Errorf("%+v: got %d MiB, %v", test, got>>20, fits)
		}
	}
}

func environment(entries ...string) func(string) string {
	return func(name string) string {
		for _, entry := range entries {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func TestMarker(t *testing.T) {
	task := Task{0.25, 1 << 30}
	getenv := environment("GOMAXPROCS=2", "GOMEMLIMIT=1GiB", Marker+"="+Mark([]string{"GOMAXPROCS=2", "GOMEMLIMIT=2GiB"}, task))
	if UserSet(getenv, "GOMAXPROCS") || !UserSet(getenv, "GOMEMLIMIT") || UserSet(getenv, "GOGC") || Marked(getenv, "GOGC") {
		t.Error("only the variable that was changed after the marking is the user's")
	}
	if got := MarkedTask(getenv); got != task {
		t.Errorf("got %v, want %v", got, task)
	}
}

func TestWithEnv(t *testing.T) {
	p, warnings := Default().WithEnv(environment("GOTUNE_ROUND=down", "GOTUNE_MIN_PROCS=3", "GOTUNE_MEMORY_RATIO=0.5", "GOTUNE_MEMORY_RESERVE=150Mi"))
	if p.Round(4.5) != 4 || p.MinProcs != 3 || p.Ratio != 0.5 || p.Reserve != 150<<20 || warnings != nil {
		t.Errorf("got %+v, %q", p, warnings)
	}
	p, warnings = Default().WithEnv(environment("GOTUNE_ROUND=near", "GOTUNE_MIN_PROCS=0", "GOTUNE_MEMORY_RATIO=NaN", "GOTUNE_MEMORY_RESERVE=150m"))
	if p.Round != nil || p.MinProcs != 0 || p.Ratio != DefaultRatio || p.Reserve != AutoReserve || len(warnings) != 4 {
		t.Errorf("got %+v, %q", p, warnings)
	}
}

func TestAutomemlimitsRatioCounts(t *testing.T) {
	for _, test := range []struct {
		env      []string
		ratio    float64
		warnings int
	}{
		{[]string{"AUTOMEMLIMIT=0.6"}, 0.6, 0},
		{[]string{"AUTOMEMLIMIT=0.6", "GOTUNE_MEMORY_RATIO=0.8"}, 0.8, 0},
		{[]string{"AUTOMEMLIMIT=off"}, DefaultRatio, 1},
		{[]string{"AUTOMEMLIMIT=off", "GOMEMLIMIT=off"}, DefaultRatio, 0},
	} {
		if p, warnings := Default().WithEnv(environment(test.env...)); p.Ratio != test.ratio || len(warnings) != test.warnings {
			t.Errorf("%+v: got %v, %q", test, p.Ratio, warnings)
		}
	}
}

func TestSizesInVariables(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "150MiB": 150 << 20, "1.5Gi": 3 << 29, "150M": 150e6, "1GB": 1e9, "500k": 500e3, "129e6": 129e6, "1048576B": 1 << 20,
		"150": AutoReserve, "150m": AutoReserve, "150mb": AutoReserve, "-1Mi": AutoReserve, "NaN": AutoReserve, "Gi": AutoReserve, "1e30": AutoReserve,
	} {
		if p, warnings := Default().WithEnv(environment(ReserveVariable + "=" + text)); p.Reserve != want || (warnings != nil) != (want == AutoReserve) {
			t.Errorf("%s: got %d and %q, want %d", text, p.Reserve, warnings, want)
		}
	}
}

func TestAutoOff(t *testing.T) {
	for text, want := range map[string]bool{"off": true, "OFF": true, "false": true, "0": true, "": false, "on": false, "1": false} {
		if AutoOff(environment("GOTUNE_AUTO="+text)) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestMain(m *testing.M) {
	if os.Getenv("REPORT_SETTINGS") != "" {
		_, _ = os.Stdout.WriteString(settings(runtime.GOMAXPROCS(0), debug.SetGCPercent(100), debug.SetMemoryLimit(-1)))
		return
	}
	os.Exit(m.Run())
}

func settings(procs, percent int, limit int64) string {
	return strconv.Itoa(procs) + " " + strconv.Itoa(percent) + " " + strconv.FormatInt(limit, 10)
}

func TestParsersAgreeWithTheRuntime(t *testing.T) {
	ask := func(entry string) (string, bool) {
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), "REPORT_SETTINGS=1", "GOMAXPROCS=", "GOGC=", "GOMEMLIMIT=", "GORACE=atexit_sleep_ms=0", entry)
		out, err := cmd.Output()
		return string(out), err == nil
	}
	plain, _ := ask("GOGC=")
	byDefault, _ := strconv.Atoi(strings.Fields(plain)[0])
	for _, text := range []string{"7", "0", "-1", "1.5", "500m", " 7", "07"} {
		procs, ok := ParseMaxProcs(text)
		if !ok {
			procs = byDefault
		}
		if got, _ := ask("GOMAXPROCS=" + text); got != settings(procs, 100, math.MaxInt64) {
			t.Errorf("GOMAXPROCS=%q: the runtime has %s, and we say %d", text, got, procs)
		}
	}
	for _, text := range []string{"200", "off", "OFF", "200%", "-1", "99999999999"} {
		percent, _ := ParseGCPercent(text)
		if got, _ := ask("GOGC=" + text); got != settings(byDefault, percent, math.MaxInt64) {
			t.Errorf("GOGC=%q: the runtime has %s, and we say %d", text, got, percent)
		}
	}
	for _, text := range []string{"512MiB", "99999999", "99999999B", "1TiB", "off", "512Mi", "1G", "512MB", "1.5GiB", "-1", "B", "9999999TiB"} {
		limit, ok := ParseMemoryLimit(text)
		if got, lives := ask("GOMEMLIMIT=" + text); lives != ok || ok && got != settings(byDefault, 100, limit) {
			t.Errorf("GOMEMLIMIT=%q: the runtime has %q, and we say %d, %v", text, got, limit, ok)
		}
	}
}

// Whatever the environment holds, the settings are ones that a program can live with.
func FuzzEnvironment(f *testing.F) {
	f.Add("0.5", int64(1<<30))
	f.Add("150MiB", int64(1<<20))
	f.Add("task-cpus=1.5,task-memory=4096", int64(1))
	f.Fuzz(func(t *testing.T, text string, limit int64) {
		getenv := func(string) string { return text }
		p, _ := Default().WithEnv(getenv)
		task := MarkedTask(getenv)
		if procs := p.MaxProcs(8, task.CPUQuota); procs < 1 || procs > 8 || task.Memory < 0 {
			t.Errorf("GOMAXPROCS=%d, task %v", procs, task)
		}
		if bytes, _ := p.MemoryLimit(limit, 0); limit > 0 && (bytes < 1 || bytes > limit) {
			t.Errorf("GOMEMLIMIT=%d", bytes)
		}
	})
}

func TestRefusesASettingThatWouldStopAProgramFromStarting(t *testing.T) {
	if CheckSetting("FLAGS", strings.Repeat("x", 128<<10)) == "" {
		t.Error("took a value that is too long for exec")
	}
}
