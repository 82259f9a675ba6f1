package target

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Options are what [Prepare] needs beside the target. A command needs only Settings.
type Options struct {
	// Runner calibrates benchmarks, finds a service's rate, and builds if it is a [Builder]. It
	// runs within Limits, and with at most Timeout for each run.
	Runner  trial.Runner
	Limits  trial.Limits
	Timeout time.Duration
	// Settings are the baseline's.
	Settings space.Settings
	// BenchTime is the length of one round of all the benchmarks. Zero means half a second, or up
	// to twice that if it lets the round hold more collections.
	BenchTime time.Duration
	// Dir is a folder for built binaries, which outlives the call.
	Dir string
	// Progress, if not nil, is told of each slow step.
	Progress func(string)
	// NoteTeardown, if not nil, is called with true before the set-up, and with false after the
	// tear-down.
	NoteTeardown func(pending bool) error

	// setUpAlready says that another input's target has run the set-up, and will run the tear-down.
	setUpAlready bool
}

// Tell reports that a slow step begins.
func (o Options) Tell(step string) {
	if o.Progress != nil {
		o.Progress(step)
	}
}

// Prepared is a target that is ready to run.
type Prepared struct {
	Target  trial.Target
	Program trial.Program
	// Warnings are whole sentences for the user.
	Warnings []string

	noteTeardown func(pending bool) error
	setUpAlready bool
}

// Warn adds a sentence to p's warnings.
func (p *Prepared) Warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// Prepare runs t's set-up command, and has its kind get it ready for the first run. The caller
// must call [Prepared.Close].
func Prepare(ctx context.Context, t trial.Target, o Options) (*Prepared, error) {
	kind, err := Of(t)
	if err != nil {
		return nil, err
	}
	p := &Prepared{Target: t, setUpAlready: o.setUpAlready}
	if p.Target.Dir, err = filepath.Abs(t.Dir); err != nil {
		return nil, err
	}
	if err := p.prepare(ctx, kind, o); err != nil {
		return nil, errors.Join(err, p.Close()) // a set-up that failed may have got half way
	}
	return p, nil
}

func (p *Prepared) prepare(ctx context.Context, kind Target, o Options) error {
	if err := p.setUp(ctx, o); err != nil {
		return err
	}
	if err := p.checkStdin(); err != nil {
		return err
	}
	return kind.Prepare(ctx, p, o)
}

// Inspect returns what can be read from a program's file, which is nothing if it may only be
// executed.
func Inspect(path string, settings space.Settings) trial.Program {
	program := trial.Program{Path: path, Hash: Hash(path)}
	if info, err := gobin.Read(path); err == nil {
		program.GoVersion = info.GoVersion
		program.ContainerAware = info.ContainerAware(trial.Getenv(settings, "GODEBUG"))
		program.NoLibrary, program.SetsLimit = gobin.Scan(path)
	}
	return program
}

// Hash returns a file's SHA-256 in hex, or "" if it cannot be read.
func Hash(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Check returns the warnings and the error that [Prepare] would, as far as they can be told without
// running anything.
func Check(t trial.Target, baseline space.Settings) (warnings []string, err error) {
	kind, err := Of(t)
	if err != nil {
		return nil, err
	}
	p := &Prepared{Target: t}
	err = cmp.Or(p.checkStdin(), kind.Check(p, baseline))
	if t.Setup != "" || t.Build != "" {
		err = nil // what is missing may yet be made
	}
	return p.Warnings, err
}

// Find returns the file that a shell in dir would execute for name, in a run with these settings.
func Find(name, dir string, settings space.Settings) (string, error) {
	if strings.ContainsRune(name, '/') {
		path, err := exec.LookPath(trial.InDir(dir, name))
		for inner := err; inner != nil; inner = errors.Unwrap(inner) {
			err = fmt.Errorf("cannot run %s: %w", name, inner) // only the last cause does not repeat the name
		}
		return path, err
	}
	for _, folder := range filepath.SplitList(trial.Getenv(settings, "PATH")) {
		// Like os/exec, do not let a relative entry pick up a stranger's file.
		if filepath.IsAbs(folder) {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("cannot run %s: %w", shell.Quote(name), exec.ErrNotFound)
}

// checkStdin makes sure that every run can read the same input from its start.
func (p *Prepared) checkStdin() error {
	name := p.Target.Stdin
	if name == "" || trial.IsPiped(name) {
		return nil
	}
	path := trial.InDir(p.Target.Dir, name)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && p.Target.Prepare != "":
		return nil // the prepare command may make it
	case err == nil && info.IsDir():
		return hint.Usage(hint.With(fmt.Errorf("the input %s is a folder", name), "name a file"))
	case err == nil && !info.Mode().IsRegular() && path != os.DevNull:
		return hint.Usage(hint.With(fmt.Errorf("the input %s cannot be read afresh for each run",
			name), "pipe it into gotune instead, or save it in a file"))
	}
	f, err := os.Open(path)
	if err != nil {
		return hint.Usage(hint.With(fmt.Errorf("cannot read the input: %w", err),
			"check the name of the file for stdin"))
	}
	return f.Close()
}
