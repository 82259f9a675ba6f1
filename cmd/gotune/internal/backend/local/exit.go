package local

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// judgeExit fails a run that did not exit with 0, unless its status is accepted. The status alone
// does not tell an answer from a crash: a Go program that crashes exits with 2, and go run, make or
// a script turns that into a status of its own.
func (r *run) judgeExit(exit sandbox.Exit) {
	t, ending := r.Spec.Target, target.Ending(exit)
	if t.KindName() != trial.CommandKind || !trial.IsOwnExit(exit.Code) {
		r.Fail(trial.Crashed, "%s", ending)
		return
	}
	switch crash, accepted := r.output.crash(exit.Code), slices.Contains(t.AcceptExit, exit.Code); {
	case crash != "" && accepted:
		r.Fail(trial.Crashed, "%s after a crash: %s", ending, strings.ToValidUTF8(crash, ""))
	case crash != "":
		r.Fail(trial.Crashed, "%s", ending)
	case accepted:
		r.Result.ExitStatus = exit.Code
	default:
		r.Result.ExitStatus = exit.Code
		r.FailBecause(trial.Crashed, trial.ExitNotAccepted, "%s", ending)
	}
}

var (
	// goCrash matches a line of the Go runtime's crash report. The stacks count too, since the first
	// line may follow half a line of the program's.
	goCrash = regexp.MustCompile(`^(panic: |fatal error: |runtime: out of memory|SIG[A-Z]+: |goroutine \d+ .*\[.*\]:)`)
	// bareCrash is all that GOTRACEBACK=none leaves of the report.
	bareCrash = regexp.MustCompile(`(panic|fatal error): .*(\n\[signal .*)?$`)
	// childKilled is how the go command, a shell, make and xargs report a child's death by a signal.
	childKilled = regexp.MustCompile(`(?m)(^|: )signal: [a-zA-Z/ ]+( \(core dumped\))?$|: terminated by signal \d+$|` +
		`(^|\] |: +\d+ )(Killed|Terminated|Aborted|Segmentation fault|Bus error|Illegal instruction)( \(core dumped\))?($|  )`)
)

// crash returns what shows that the program or a child of it crashed, or "".
func (o *output) crash(status int) string {
	const goCrashStatus = 2
	killed := strings.TrimLeft(childKilled.FindString(o.lastLines()), ":] 0123456789") // without a process ID
	sign := cmp.Or(o.errCrash.found, o.outCrash.found, strings.TrimSpace(killed))
	if sign == "" && status == goCrashStatus {
		return bareCrash.FindString(o.errTail.String())
	}
	return sign
}

// A crashWatcher finds the first line of a crash report in a stream. The report's stacks can be
// longer than any tail that is kept.
type crashWatcher struct {
	line  []byte // the start of the unfinished line
	found string
}

func (w *crashWatcher) Write(p []byte) (int, error) {
	const width = 160
	for part := range bytes.Lines(p) {
		w.line = append(w.line, part[:min(len(part), width-len(w.line))]...)
		if part[len(part)-1] != '\n' {
			break
		}
		// The first letter spares most lines the pattern, which matters while a run is being timed.
		if w.found == "" && strings.IndexByte("pfrSg", w.line[0]) >= 0 && goCrash.Match(w.line) {
			w.found = string(bytes.TrimSpace(w.line))
		}
		w.line = w.line[:0]
	}
	return len(p), nil
}
