// Package command is the kind of target that runs from start to end, once for each trial. Its
// built-in metrics are the time, the CPU time and the memory of the whole process.
package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
	"github.com/gotune/gotune/internal/policy"
)

// Target implements [target.Target] for commands.
type Target struct{}

// Objective is the least time.
func (Target) Objective(trial.Target) trial.Objective { return trial.Objective{Metric: trial.Time} }

// Serves is false.
func (Target) Serves() bool { return false }

// Check looks for the program.
func (Target) Check(p *target.Prepared, baseline space.Settings) error {
	return locate(p, "", baseline)
}

// Prepare runs the baseline's build, if there is one, and looks for the program.
func (Target) Prepare(ctx context.Context, p *target.Prepared, o target.Options) error {
	t := p.Target
	builder, canBuild := o.Runner.(target.Builder)
	if t.Build == "" || !canBuild {
		return locate(p, "", o.Settings)
	}
	o.Tell("Building")
	binary, err := builder.Build(ctx, t, o.Settings)
	if errors.As(err, new(*target.LineError)) {
		return hint.With(err, "see it for yourself in %s: %s",
			shell.Quote(t.LineDir()), t.RepeatBuild(o.Settings))
	}
	if err != nil {
		return err
	}
	return locate(p, binary, o.Settings)
}

// Measure runs the command once.
func (Target) Measure(ctx context.Context, r *target.Run) error {
	env, argv := r.Command()
	return r.Execute(ctx, env, argv, r.Stdout)
}

// Verify reads the results of any Go benchmarks that the command ran, and summarizes its output,
// so that a study can tell whether two runs did the same work.
func (Target) Verify(r *target.Run) {
	procs, set := policy.ParseMaxProcs(trial.Getenv(r.Spec.Settings, space.GOMAXPROCS))
	if !set {
		procs = runtime.NumCPU()
	}
	err := metric.FillReported(&r.Result, r.Spec.Target, string(r.StdoutTail()), procs == 1)
	if err != nil {
		r.Fail(trial.BadMetric, "%v", err)
		return
	}
	r.Result.Printed = r.SummarizeOutput()
}

// locate finds the file that the baseline executes, and fills in p.Program from it. If the
// target has been built, binary is the file that the build wrote.
func locate(p *target.Prepared, binary string, baseline space.Settings) error {
	t := p.Target
	if len(t.Command) == 0 || t.Command[0] == "" {
		return hint.Usage(hint.With(errors.New("there is no command to run"),
			"put it after --, as in: gotune tune -- ./app input.json"))
	}
	_, argv := t.Apply(baseline)
	argv = trial.WithBinary(argv, binary)
	path, err := target.Find(argv[0], t.Dir, baseline)
	switch {
	case errors.Is(err, fs.ErrNotExist) && t.Prepare != "":
		p.Warn("%s does not exist yet, so its Go version is unknown; "+
			"the prepare command has to make it.", argv[0])
		return nil
	case err != nil:
		return hint.Usage(adviseMissing(err, argv, t.Dir))
	}
	if err := checkInterpreter(path); err != nil {
		return hint.Usage(err)
	}
	p.Program = target.Inspect(path, baseline)
	if verb := trial.GoSubcommand(argv); verb != "" {
		p.Warnings = append(p.Warnings, compilerWarning(verb))
		// The go command's own version says nothing of a program that it has yet to build.
		if verb == "run" || verb == "test" {
			p.Program.GoVersion, p.Program.ContainerAware = "", false
		}
	}
	return nil
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// adviseMissing guesses what the user meant by a command that cannot be run.
func adviseMissing(err error, argv []string, dir string) error {
	name := argv[0]
	info, statErr := os.Stat(trial.InDir(dir, name))
	exists, local := statErr == nil, name
	if !strings.ContainsRune(name, '/') {
		local = "./" + name
	}
	switch {
	case exists && (info.IsDir() || strings.HasSuffix(name, ".go")):
		return hint.With(err, "gotune runs a built program: go build -o app %s, then tune ./app",
			shell.Quote(local))
	case exists && info.Mode()&0o111 == 0:
		return hint.With(err, "make it executable: chmod +x %s", shell.Quote(local))
	case exists && local != name:
		return hint.With(err, "for the one in this folder, write %s", shell.Quote(local))
	case assignment.MatchString(name):
		return hint.With(err, "set variables in front of gotune, or try their values with --knob")
	case strings.ContainsAny(name, " |<>;"):
		return hint.With(err, "no shell reads the command: leave out the quotes around it, or ask for one with: sh -c %s", shell.Quote(name))
	case strings.HasPrefix(name, "-"):
		return hint.With(err, "gotune's own flags go before --, and the program comes first after it")
	}
	return hint.With(err, "check the spelling, or give the path of the built program")
}

// checkInterpreter catches the scripts that a shell would run but the kernel will not, and that the
// kernel would report as missing although they are there.
func checkInterpreter(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return nil // it need not be readable
	}
	defer f.Close()
	head := make([]byte, 256)
	n, _ := f.Read(head)
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	rest, isScript := strings.CutPrefix(string(line), "#!")
	words := strings.Fields(rest)
	switch {
	case !isScript && bytes.IndexByte(head[:n], 0) < 0:
		return hint.With(fmt.Errorf("cannot run %s: it is text with no #! line", path),
			"begin it with #!/bin/sh, or put sh in front of it")
	case !isScript || len(words) == 0:
		return nil
	case strings.HasSuffix(rest, "\r"):
		return hint.With(fmt.Errorf("cannot run %s: its #! line ends in a carriage return", path),
			"save it with Unix line endings")
	}
	if _, err := os.Stat(words[0]); errors.Is(err, fs.ErrNotExist) && filepath.IsAbs(words[0]) {
		return hint.With(fmt.Errorf("cannot run %s: its interpreter %s does not exist", path,
			words[0]), "install that, or correct the #! line")
	}
	return nil
}

func compilerWarning(verb string) string {
	warning := fmt.Sprintf("The knobs reach the compiler too, and the time of 'go %s' includes its work.", verb)
	switch verb {
	case "run":
		return warning + " To tune the program alone, build it first (go build -o app) and tune ./app."
	case "test":
		return warning + " To tune benchmarks alone, use --bench REGEX PACKAGE; for tests, build them first (go test -c)."
	}
	return warning + " That is right only if the build is what you want to tune."
}
