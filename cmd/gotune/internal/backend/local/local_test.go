//go:build unix

package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

var garbage []byte

// With "hog MIB THEN" as its arguments, the test binary collects a few times, holds that much, and exits or hangs.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "crash" {
		crash(os.Args[2])
	}
	if len(os.Args) != 4 || os.Args[1] != "hog" {
		os.Exit(m.Run())
	}
	for range 3 {
		runtime.GC()
	}
	debug.SetGCPercent(-1)
	n, _ := strconv.Atoi(os.Args[2])
	garbage = make([]byte, n*space.MiB)
	for i := 0; i < len(garbage); i += 4096 {
		garbage[i] = 1
	}
	if os.Args[3] == "hang" {
		time.Sleep(time.Hour)
	}
	syscall.Exit(0)
}

func hog(mib int, then string) trial.Target {
	self, _ := os.Executable()
	return trial.Target{Command: []string{self, "hog", strconv.Itoa(mib), then}}
}

func script(text string) trial.Target { return trial.Target{Command: []string{"sh", "-c", text}} }

func open(t *testing.T) *Runner {
	r, err := Open(trial.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

// expect runs spec, and holds the result to a status and to text in its reason or output.
func expect(t *testing.T, spec trial.Spec, status trial.Status, text string) trial.Result {
	t.Helper()
	r, err := open(t).Run(t.Context(), spec)
	if err != nil || r.Status != status || !strings.Contains(r.Reason+"\n"+r.Output, text) {
		t.Fatalf("%q: got %+v, %v; want %s with %q", spec.Target.Command, r, err, status, text)
	}
	if _, err := json.Marshal(r); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestBuiltInMetrics(t *testing.T) {
	r := expect(t, trial.Spec{Target: script("echo hello; sleep 0.05")}, trial.OK, "")
	if len(r.Metrics) != 3 || r.Metrics[trial.Time] != r.Wall.Seconds() || r.Metrics[trial.CPU] != r.CPU.Seconds() || r.Metrics[trial.RSS] != float64(r.PeakRSS) {
		t.Errorf("got %+v", r)
	}
	if r.Wall < 50*time.Millisecond || r.CPU <= 0 || r.PeakRSS <= 0 || r.Output != "" || r.Digest != "" || r.GC != nil || r.Warnings != nil {
		t.Errorf("got %+v", r)
	}
}

func TestSettingsAndNoShell(t *testing.T) {
	t.Setenv("GOGC", "50")
	t.Setenv("KEPT", "yes")
	target := script(`printf '%s|' "$GOGC" "$KEPT" "${N-unset}" "${GOMAXPROCS-unset}" "$@"; exit 3`)
	t.Setenv("GOMAXPROCS", "")
	os.Unsetenv("GOMAXPROCS")
	target.Command = append(target.Command, "sh", "-n={N}", "{a: .b} $HOME *", "")
	r := expect(t, trial.Spec{Target: target, Settings: space.Settings{"GOGC": "400", "N": "; rm"}}, trial.Crashed, "exit status 3")
	if want := "400|yes|unset|unset|-n=; rm|{a: .b} $HOME *||"; r.Output != want {
		t.Errorf("got %q, want %q", r.Output, want)
	}
}

func TestTraceMergesWithGODEBUG(t *testing.T) {
	t.Setenv("GODEBUG", "madvdontneed=1")
	target := script(`echo "[$GODEBUG]"; exit 1`)
	expect(t, trial.Spec{Target: target}, trial.Crashed, "[madvdontneed=1]")
	expect(t, trial.Spec{Target: target, Trace: true}, trial.Crashed, "[madvdontneed=1,gctrace=1]")
	expect(t, trial.Spec{Target: target, Trace: true, Settings: space.Settings{"GODEBUG": "a=1"}}, trial.Crashed, "[a=1,gctrace=1]")
}

func TestUserMetrics(t *testing.T) {
	spec := trial.Spec{Target: script("echo took 5ms; echo ops=1; echo ops=2; echo ops=3 >&2")}
	spec.Target.Metrics = []trial.Metric{{Name: "ops", Pattern: `ops=(\S+)`}, {Name: "time", Pattern: `took (\S+)`}}
	if r := expect(t, spec, trial.OK, ""); r.Metrics["ops"] != 2 || r.Metrics["time"] != 0.005 {
		t.Errorf("got %v", r.Metrics)
	}
	for text, want := range map[string]string{"echo took 1 ops=NaN": `ops was "NaN"`, "echo ops=1": "time never appeared"} {
		spec.Target.Command = script(text).Command
		expect(t, spec, trial.BadMetric, want)
	}
	spec.Target.Command = script("exit 2").Command
	expect(t, spec, trial.Crashed, "exit status 2")
}

func TestARunnerRemembersWhichFilesRunsWrite(t *testing.T) {
	spec := trial.Spec{Target: script("test -e out || echo 5 > out")}
	spec.Target.Dir = t.TempDir()
	spec.Target.Metrics = []trial.Metric{{Name: "ops", Command: "sed s/$/0/ out"}}
	runner := open(t)
	for _, want := range []trial.Status{trial.OK, trial.BadMetric} {
		if r, err := runner.Run(t.Context(), spec); err != nil || r.Status != want {
			t.Errorf("got %+v, %v; want %s", r, err, want)
		}
	}
}

func TestFloodsTakeNoMemory(t *testing.T) {
	spec := trial.Spec{Target: script("echo ops=7; head -c 200000000 /dev/zero; head -c 50000000 /dev/zero >&2"), Trace: true}
	spec.Target.Metrics = []trial.Metric{{Name: "ops", Pattern: `ops=(\d+)`}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := expect(t, spec, trial.OK, "")
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; r.Metrics["ops"] != 7 || took > 100*space.MiB {
		t.Errorf("got %v, and allocated %d bytes", r.Metrics, took)
	}
	expect(t, trial.Spec{Target: script("yes"), Timeout: 100 * time.Millisecond}, trial.TimedOut, "still running after 100 ms")
}

func TestFailures(t *testing.T) {
	expect(t, trial.Spec{Target: script("echo out; echo err >&2; kill -SEGV $$")}, trial.Crashed, "signal 11 (segmentation fault)\nout\nerr")
	expect(t, trial.Spec{Target: script("echo 'fatal error: runtime: out of memory' >&2; exit 2")}, trial.OutOfMemory, "Go runtime")
	expect(t, trial.Spec{Target: trial.Target{Command: []string{"./app-{V}"}}, Settings: space.Settings{"V": "9"}}, trial.Crashed, "cannot run ./app-9")
	expect(t, trial.Spec{Target: trial.Target{Command: []string{"true"}, Stdin: "/no/file"}}, trial.Crashed, "cannot read the input")
	if r := expect(t, trial.Spec{Target: script("sleep 1000 &")}, trial.OK, ""); len(r.Warnings) != 1 {
		t.Errorf("a child left behind: got %q", r.Warnings)
	}
}

func TestKilledRunsKeepTheirFigures(t *testing.T) {
	const limit = 100 * space.MiB
	for reason, spec := range map[string]trial.Spec{
		"safety ceiling of 100 MiB": {Ceiling: limit, Limits: trial.Limits{Memory: 2 * limit, Enforce: "watch"}},
		"memory limit of 100 MiB":   {Ceiling: 2 * limit, Limits: trial.Limits{Memory: limit, Enforce: "watch"}},
	} {
		spec.Target, spec.Trace = hog(120, "hang"), true
		r := expect(t, spec, trial.OutOfMemory, reason)
		if r.PeakRSS <= limit || r.GC == nil || r.GC.Forced != 3 || r.Output != "" {
			t.Errorf("got %+v", r)
		}
	}
}

func TestStdinAndDigest(t *testing.T) {
	spec := trial.Spec{Target: trial.Target{Command: []string{"cat"}, Dir: t.TempDir(), Stdin: "in", SameOutput: true, Prepare: "printf abc > in"}}
	runner := open(t)
	for range 2 {
		r, err := runner.Run(t.Context(), spec)
		if err != nil || r.Digest != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" {
			t.Errorf("got %+v, %v; want the SHA-256 of abc", r, err)
		}
	}
}

func TestPrepareAndCheck(t *testing.T) {
	t.Setenv("GODEBUG", "")
	spec := trial.Spec{Target: script("echo run $KNOB >> log; echo 42"), Settings: space.Settings{"KNOB": "on"}, Trace: true}
	spec.Target.Dir = t.TempDir()
	spec.Target.Prepare = "echo prepare $KNOB$GODEBUG >> log; sleep 0.1"
	spec.Target.Check = "echo check $KNOB$GODEBUG $(cat) >> log; sleep 0.1"
	start := time.Now()
	r := expect(t, spec, trial.OK, "")
	if outside := time.Since(start) - r.Wall; outside < 200*time.Millisecond {
		t.Errorf("the shell lines were timed: only %v lies outside the run", outside)
	}
	if log, _ := os.ReadFile(filepath.Join(spec.Target.Dir, "log")); string(log) != "prepare\nrun on\ncheck 42\n" {
		t.Errorf("got %q", log)
	}

	spec.Target.Prepare, spec.Target.Check = "", "grep -q 43"
	expect(t, spec, trial.WrongOutput, "the check failed: exit status 1\n42")
	spec.Target.Check = "echo differs; false"
	expect(t, spec, trial.WrongOutput, "\ndiffers")
	spec.Target.Prepare = "echo no room >&2; exit 4"
	if r := expect(t, spec, trial.Crashed, "the prepare command failed: exit status 4\nno room"); r.Wall != 0 {
		t.Errorf("the program ran: %+v", r)
	}
}

func TestInterrupt(t *testing.T) {
	const wait = "touch started; sleep 1000"
	inPrepare, inCheck := script("true"), script("true")
	inPrepare.Prepare, inCheck.Check = wait, wait
	for _, target := range []trial.Target{script(wait), inPrepare, inCheck} {
		target.Dir = t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				if _, err := os.Stat(filepath.Join(target.Dir, "started")); err == nil {
					return
				}
			}
		}()
		if r, err := open(t).Run(ctx, trial.Spec{Target: target}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %+v, %v", r, err)
		}
	}
}

func TestBadLimits(t *testing.T) {
	for want, limits := range map[string]trial.Limits{
		"at least 0.01": {CPUs: 0.001}, "512Mi": {Memory: 512, Enforce: "watch"}, "auto, cgroup or watch": {Enforce: "kindly"},
	} {
		if _, err := Open(limits); !hint.IsUsage(err) || !strings.Contains(fmt.Sprint(hint.Steps(err)), want) {
			t.Errorf("%+v: got %v, %q", limits, err, hint.Steps(err))
		}
	}
}

func TestARunIsCutShortAtItsCutoff(t *testing.T) {
	r := expect(t, trial.Spec{Target: script("sleep 1000"), Cutoff: 50 * time.Millisecond, Timeout: time.Hour}, trial.Outrun, "far behind")
	if r.Wall < 50*time.Millisecond {
		t.Errorf("ended after %v", r.Wall)
	}
	expect(t, trial.Spec{Target: script("true"), Cutoff: time.Minute, Timeout: time.Hour}, trial.OK, "")
}
