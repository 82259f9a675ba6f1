package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	_ "github.com/gotune/gotune/cmd/gotune/internal/target/builtin" // registers the kinds
)

// SetCommand names the program and its arguments, or the package of a benchmark.
func (d *Draft) SetCommand(args []string, afterDashes bool) error {
	t := &d.Plan.Target
	isBench := t.Benchmark != nil && (!afterDashes || d.origins["bench"].isFlag())
	switch {
	case len(args) == 0:
	case !isBench:
		t.Command, t.Benchmark = args, nil
		delete(d.origins, "package")
	case len(args) > 1:
		return hint.With(fmt.Errorf("--bench takes one package, not %s", shell.Line(nil, args)),
			"tune each package on its own")
	default:
		d.benchPackage = args[0]
	}
	return nil
}

func (d *Draft) setDir(text string) error {
	if d.inImage() {
		d.imageDir = text
		if !filepath.IsAbs(text) {
			return hint.With(errors.New("with --kube it is a folder in the image"),
				"give its whole path there, or leave it out for the image's own")
		}
		return nil
	}
	d.lineDir = filepath.Clean(d.path(text))
	if info, err := os.Stat(d.lineDir); err != nil || !info.IsDir() {
		return hint.With(fmt.Errorf("there is no folder %s", d.lineDir),
			"name it from the folder of this file")
	}
	if !d.commandFromArgs {
		d.Plan.Target.Dir = d.lineDir
	}
	return nil
}

func (d *Draft) setStdin(text string) error {
	if text == "/dev/stdin" {
		text = trial.OwnStdin
	}
	d.Plan.Target.Stdin = text
	if text != "" && text != trial.OwnStdin && d.pathDir != d.Plan.Target.Dir {
		d.Plan.Target.Stdin = d.runPath(text)
	}
	return nil
}

// setAcceptExit adds a status, or several with commas between them. Flags replace the file's.
func (d *Draft) setAcceptExit(text string) error {
	t := &d.Plan.Target
	if d.overrides("accept-exit") {
		t.AcceptExit = nil
	}
	for word := range strings.SplitSeq(text, ",") {
		status, err := trial.ParseExit(word)
		if err != nil {
			return err
		}
		if status != 0 && !slices.Contains(t.AcceptExit, status) {
			t.AcceptExit = append(t.AcceptExit, status)
		}
	}
	return nil
}

func (d *Draft) checkAcceptExit() error {
	if t := d.Plan.Target; len(t.AcceptExit) > 0 && t.KindName() != trial.CommandKind {
		return d.origins["accept-exit"].fail("a "+t.KindName()+" that exits with an error has failed",
			"leave it out: only a command can have another status")
	}
	return nil
}

func (d *Draft) setBench(pattern string) error {
	if pattern == "" {
		return hint.With(errors.New("it needs a pattern"),
			"use --bench . for every benchmark of the package")
	}
	d.Plan.Target.Benchmark, d.Plan.Target.Command = &trial.Benchmark{Pattern: pattern}, nil
	return nil
}

func (d *Draft) finishTarget() error {
	t := &d.Plan.Target
	if t.Benchmark != nil {
		t.Benchmark.Package, t.Benchmark.BuildFlags = cmp.Or(d.benchPackage, "."), shell.Join(d.buildFlags)
		return nil
	}
	for _, name := range []string{"benchtime", "package", "build-flags"} {
		if at := d.origins[name]; at.isFlag() {
			return hint.With(fmt.Errorf("%s is for Go benchmarks", at),
				"add --bench REGEX, or leave it out")
		} else if at != "" && !d.given("bench") {
			return at.wrap(hint.With(fmt.Errorf("%s is for Go benchmarks", strings.ReplaceAll(name, "-", "_")),
				"add the key bench, or leave it out"))
		}
	}
	switch {
	case len(t.Command) > 0:
		return nil
	case d.Plan.Study() == record.CompareStudy:
		return hint.With(errors.New("there is nothing to run"), "name benchmarks with --bench REGEX, or a command after --, as in '-- {binary} input.txt'")
	case d.Plan.Study() == record.SweepStudy:
		return hint.With(errors.New("there is no command to measure"), "name one after --, as in 'gotune sweep -- ./app input.txt', or a benchmark with --bench REGEX")
	case d.Plan.File != "":
		return hint.With(fmt.Errorf("%s names no command to tune", d.Plan.File),
			"name one after --, as in 'gotune tune -f FILE -- ./workload.sh'")
	case d.given("url"):
		return hint.With(errors.New("there is no server to tune"),
			"gotune starts it afresh for each run: name its command after --")
	}
	return hint.With(errors.New("there is no command to tune"),
		"name one after --, as in 'gotune tune -- ./app input.txt', or a benchmark with --bench REGEX")
}

// splitWords cuts a command into its arguments, and says how to fix one that needs a shell.
func splitWords(text string) ([]string, error) {
	words, err := shell.Split(text)
	if errors.As(err, new(shell.MetacharError)) {
		return nil, hint.With(err, "put single quotes around it if it is the program's, "+
			"or ask for a shell: [sh, -c, 'exec ./app ...']")
	}
	return words, hint.With(err, "close them, or write the command as a list")
}
