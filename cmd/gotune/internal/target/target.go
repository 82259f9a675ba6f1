// Package target knows the kinds of program that can be tuned. It gets one ready for its first run ([Prepare]),
// reads what it prints ([Scanner], [BenchReader]), and writes the line that repeats a run ([Repeat]).
package target

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Options are what [Prepare] needs beside the target. A command needs only Settings.
type Options struct {
	// Runner calibrates benchmarks, finds a service's rate, and builds if it is a [Builder]. It runs within
	// Limits, and with at most Timeout for each run.
	Runner  trial.Runner
	Limits  trial.Limits
	Timeout time.Duration
	// Settings are the baseline's.
	Settings space.Settings
	// BenchTime is the length of one round of all the benchmarks. Zero means half a second, or up to twice that if
	// it lets the round hold more collections.
	BenchTime time.Duration
	// Dir is a folder for built binaries, which outlives the call.
	Dir string
	// Progress, if not nil, is told of each slow step.
	Progress func(string)
	// NoteTeardown, if not nil, is called with true before the set-up, and with false after the tear-down.
	NoteTeardown func(pending bool) error
}

func (o Options) tell(step string) {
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
	// dir is the folder of the target's own shell lines.
	dir          string
	noteTeardown func(pending bool) error
}

// Prepare finds what can be wrong with t before it is run, and fills in what a run needs. It runs the set-up
// command and the baseline's build. A benchmark is built and calibrated, and a service's rate is found, unless that
// has been done before. The caller must call Close.
func Prepare(ctx context.Context, t trial.Target, o Options) (*Prepared, error) {
	p := &Prepared{Target: t}
	var err error
	if p.Target.Dir, err = filepath.Abs(t.Dir); err != nil {
		return nil, err
	}
	p.dir = p.Target.LineDir()
	if err := p.prepare(ctx, o); err != nil {
		return nil, errors.Join(err, p.Close()) // a set-up that failed may have got half way
	}
	return p, nil
}

func (p *Prepared) prepare(ctx context.Context, o Options) error {
	if err := p.setUp(ctx, o); err != nil {
		return err
	}
	if err := p.checkStdin(); err != nil {
		return err
	}
	if p.Target.Benchmark != nil {
		return p.benchmark(ctx, o)
	}
	binary, err := p.buildBaseline(ctx, o)
	if err != nil {
		return err
	}
	if err := p.command(binary, o); err != nil || p.Target.Service == nil {
		return err
	}
	return p.service(ctx, o)
}

// inspect returns what can be read from a program's file, which is nothing if it may only be executed.
func inspect(path string, settings space.Settings) trial.Program {
	program := trial.Program{Path: path, Hash: Hash(path)}
	if info, err := gobin.Read(path); err == nil {
		program.GoVersion, program.ContainerAware = info.GoVersion, info.ContainerAware(trial.Getenv(settings, "GODEBUG"))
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

// Check returns the warnings and the error that [Prepare] would, as far as they can be told without running anything.
func Check(t trial.Target, baseline space.Settings) (warnings []string, err error) {
	if t.Benchmark != nil {
		return nil, nil
	}
	p := &Prepared{Target: t}
	err = cmp.Or(p.checkStdin(), p.command("", Options{Settings: baseline}))
	if t.Setup != "" || t.Build != "" {
		err = nil // what is missing may yet be made
	}
	return p.Warnings, err
}
