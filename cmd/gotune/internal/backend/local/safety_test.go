//go:build unix

package local

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// withKnob returns a trial whose knob lives in the file "knob". The program copies that file and
// the undo log, to show both as they are during a run.
func withKnob(t *testing.T) trial.Spec {
	spec := trial.Spec{Target: script("cp knob seen; cp undo.json seen.json")}
	spec.Target.Dir = t.TempDir()
	spec.Target.Scripts = []trial.Script{{Knob: "K", Set: "echo {value} > knob", Get: "cat knob"}}
	put(t, spec.Target.Dir, "knob", "usual\n")
	return spec
}

func put(t *testing.T, dir, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func contentOf(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return string(data)
}

// runLogged runs spec with the undo log in its folder.
func runLogged(t *testing.T, spec trial.Spec) {
	t.Helper()
	log, err := OpenUndoLog(spec.Target.Dir)
	if err != nil {
		t.Fatal(err)
	}
	runner := open(t)
	runner.SetUndoLog(log)
	if r, err := runner.Run(t.Context(), spec); err != nil || r.Status != trial.OK {
		t.Fatalf("got %+v, %v", r, err)
	}
	if left := log.Describe(); left != nil {
		t.Errorf("left to undo: %q", left)
	}
}

func TestAKnobThatAKilledRunLeftIsSetBackBeforeTheNext(t *testing.T) {
	killed := withKnob(t)
	killed.Settings = space.Settings{"K": "trial"}
	runLogged(t, killed)

	// A kill during that run would have left the files as the program saw them.
	next := withKnob(t)
	put(t, next.Target.Dir, "knob", contentOf(killed.Target.Dir, "seen"))
	put(t, next.Target.Dir, UndoLogFile, contentOf(killed.Target.Dir, "seen.json"))
	runLogged(t, next)
	first, second := contentOf(killed.Target.Dir, "seen"), contentOf(next.Target.Dir, "seen")
	if first != "trial\n" || second != "usual\n" {
		t.Errorf("the runs saw %q and %q", first, second)
	}
}

func TestTheInputAndTheUndoLogArePrivate(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	dir := t.TempDir()
	spool := NewSpool(dir)
	_, err := OpenUndoLog(dir)
	if err := errors.Join(err, spool.fill(t.Context(), strings.NewReader("secret"))); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{spool.Path, filepath.Join(dir, UndoLogFile)} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: got %v, %v", path, info, err)
		}
	}
}

func TestTheOutputForACheckIsNotLeftOnDisk(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	spec := trial.Spec{Target: script("echo secret")}
	spec.Target.Check = "grep -q secret"
	expect(t, spec, trial.OK, "")
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("got %v, %v", left, err)
	}
}

func TestHeadersDoNotGoToAnotherPort(t *testing.T) {
	t.Parallel()
	spec := service("guarded")
	s := spec.Target.Service
	s.Headers, s.Ready = []string{"Authorization: Bearer hunter2"}, "http://127.0.0.1:{port2}/"
	spec.Target.Command = append(spec.Target.Command, "{port2}")
	expect(t, spec, trial.OK, "")
}
