package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// builds are the variants of a program that a runner has built. One that failed is not tried again.
type builds struct {
	mu   sync.Mutex
	dir  string
	done map[string]variant
}

type variant struct {
	binary  string
	failure error
}

func (b *builds) remove() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return os.RemoveAll(b.dir)
}

var _ target.Builder = (*Runner)(nil)

// Build returns the file that t's build wrote for these settings. Each variant is built once, free
// of the limits, and with those of its knobs applied that a script sets.
func (r *Runner) Build(ctx context.Context, t trial.Target, s space.Settings) (binary string, err error) {
	b := &r.builds
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := r.SetBack(ctx, t); err != nil {
		return "", err
	}
	t.Cleanup = ""
	t.Scripts = slices.DeleteFunc(slices.Clone(t.Scripts),
		func(script trial.Script) bool { return !slices.Contains(t.Rebuild, script.Knob) })
	env, text := t.BuildLine(s, "")
	key := strings.Join(append(env, t.LineDir(), text), "\x00")
	if v, built := b.done[key]; built {
		return v.binary, v.failure
	}
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "gotune-builds-"); err != nil {
			return "", err
		}
		b.done = map[string]variant{}
	}
	run := r.shellRun(t, s)
	if err = run.setKnobs(ctx); err == nil && !run.Failed() {
		binary, err = run.compile(ctx, filepath.Join(b.dir, "variant-"+strconv.Itoa(len(b.done)+1)))
	}
	if err := errors.Join(err, run.undo(context.WithoutCancel(ctx))); err != nil {
		return "", err
	}
	b.done[key] = variant{binary, run.failure()}
	return binary, run.failure()
}

// compile runs the build line, and returns binary unless the line puts its program where it likes.
func (r *run) compile(ctx context.Context, binary string) (string, error) {
	t := r.Spec.Target
	dir := t.LineDir()
	env, text := t.BuildLine(r.Spec.Settings, binary)
	var printed target.Tail
	exit, err := r.runner.box.Run(ctx, sandbox.Config{
		Path: "/bin/sh", Args: []string{"sh", "-c", text}, Env: append(environ(dir),
			env...), Dir: dir, Stdout: &printed, Stderr: &printed,
	})
	if err != nil {
		return "", err
	}
	switch _, missing := os.Stat(binary); {
	case !exit.Success():
		r.Fail(trial.Crashed, "the build failed: %s", target.Ending(exit))
	case missing == nil:
		return binary, nil
	case strings.Contains(t.Build, trial.BinaryPlaceholder):
		r.Fail(trial.Crashed, "the build wrote no %s", trial.BinaryPlaceholder)
	}
	r.Result.Output = printed.String()
	return "", nil
}

func (r *run) build(ctx context.Context) (err error) {
	if r.Spec.Target.Build == "" {
		return nil
	}
	var failed *target.LineError
	if r.Binary, err = r.runner.Build(ctx, r.Spec.Target, r.Spec.Settings); errors.As(err, &failed) {
		r.Fail(trial.Crashed, "%s", failed.Reason)
		r.Result.Output = failed.Output
		return nil
	}
	r.Spec.Target = r.Spec.Target.WithBinaryInLines(r.Binary)
	return err
}
