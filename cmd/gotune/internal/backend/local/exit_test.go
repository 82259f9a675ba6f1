//go:build unix

package local

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
)

// crash ends the test binary in one of the ways that the runtime reports.
func crash(how string) {
	switch how {
	case "fatal":
		new(sync.Mutex).Unlock()
	case "quit":
		_ = syscall.Kill(os.Getpid(), syscall.SIGQUIT)
		time.Sleep(time.Hour)
	case "long": // the report is longer than the tail that is kept
		debug.SetTraceback("all")
		for range 5000 {
			go time.Sleep(time.Hour)
		}
	}
	panic("boom")
}

func TestAcceptedExit(t *testing.T) {
	self, _ := os.Executable()
	t.Setenv("SELF", self)
	accepting := func(line string, statuses ...int) trial.Spec {
		spec := trial.Spec{Target: script(line), Trace: true}
		spec.Target.AcceptExit = statuses
		return spec
	}
	const findings = `echo 'a.go:3: do not panic: return an error'; echo '+panic: x'; echo 'b.go:1: unused signal: ch2' >&2; `
	for line, want := range map[string]int{findings + "exit 1": 1, findings + "exit 2": 2, "exit 0": 0} {
		if r := expect(t, accepting(line, 1, 2), trial.OK, ""); r.ExitStatus != want {
			t.Errorf("%s: got status %d", line, r.ExitStatus)
		}
	}
	if r := expect(t, accepting("exit 3", 1), trial.Crashed, "exit status 3"); r.Cause != trial.ExitNotAccepted || r.ExitStatus != 3 {
		t.Errorf("another status: got %+v", r)
	}

	for line, want := range map[string]string{
		`exec "$SELF" crash panic`:                              "after a crash: panic: boom",
		`exec "$SELF" crash fatal`:                              "after a crash: fatal error: ",
		`exec "$SELF" crash quit`:                               "after a crash: SIGQUIT: ",
		`exec "$SELF" crash long`:                               "after a crash: panic: boom",
		`"$SELF" crash panic 2>&1; exit 1`:                      "after a crash: panic: boom",
		`printf 50%% >&2; "$SELF" crash panic; exit 1`:          "after a crash: goroutine 1 ",
		`printf 50%% >&2; GOTRACEBACK=none "$SELF" crash panic`: "after a crash: panic: boom",
		`GOTRACEBACK=crash exec "$SELF" crash panic`:            "signal 6",
		`kill -9 $$`:                 "signal 9",
		`sh -c 'kill -9 $$'; exit 1`: "after a crash: ",
		`echo 'bash: line 1: 77 Segmentation fault  ./a' >&2; exit 1`: "after a crash: Segmentation fault\n",
		`echo 'signal: killed' >&2; exit 1`:                           "after a crash: signal: killed",
		`echo 'make: *** [Makefile:2: lint] Killed' >&2; exit 2`:      "after a crash: Killed",
		`echo 'xargs: ./lint: terminated by signal 9' >&2; exit 1`:    "after a crash: terminated",
	} {
		spec := accepting("ulimit -c 0; "+line, 1, 2)
		expect(t, spec, trial.Crashed, want)
		spec.Target.AcceptExit = nil
		if r := expect(t, spec, trial.Crashed, ""); r.Cause != "" {
			t.Errorf("%s: a crash has the cause %s", line, r.Cause)
		}
	}
}

func TestCrashReportInPieces(t *testing.T) {
	var w crashWatcher
	for _, c := range []byte(strings.Repeat("p", 1000) + "\n\npanic: boom\n\ngoroutine 1 [running]:\n") {
		_, _ = w.Write([]byte{c})
	}
	if w.found != "panic: boom" {
		t.Errorf("got %q", w.found)
	}
}

func TestFindingsOnStderrAreCounted(t *testing.T) {
	printed := func(findings, status int) *work.Output {
		spec := trial.Spec{Target: script(fmt.Sprintf("seq %d >&2; exit %d", findings, status)), Trace: true}
		spec.Target.AcceptExit = []int{1}
		return expect(t, spec, trial.OK, "").Printed
	}
	linter := []*work.Output{printed(20, 1), printed(20, 1)}
	if got := printed(20, 1).Differs(linter); got != "" {
		t.Errorf("the same findings: %s", got)
	}
	if got := printed(15, 1).Differs(linter); got != "it printed 15 lines on stderr, and the baseline 20" {
		t.Errorf("fewer findings: got %q", got)
	}
	if got := printed(5, 0).Differs([]*work.Output{printed(20, 0), printed(20, 0)}); got != "" {
		t.Errorf("a shorter log: %s", got)
	}
}
