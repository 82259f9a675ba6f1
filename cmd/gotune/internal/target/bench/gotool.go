package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// A goTool runs the go command as the baseline's build does: with its toolchain, its variables and its
// build flags. It runs in a sandbox, so that no compiler outlives an interrupt.
type goTool struct {
	*sandbox.Sandbox
	path, dir  string
	env, flags []string
}

// findGo returns the go command for t's benchmark, as yet with no environment and no sandbox.
func findGo(t trial.Target, baseline space.Settings) (g goTool, err error) {
	g.dir = t.Benchmark.Dir
	if g.path, err = target.Find("go", g.dir, baseline); err != nil {
		return g, hint.With(errors.New("a benchmark needs the go command, which is not on the PATH"),
			"install Go from https://go.dev/dl")
	}
	if g.flags, err = shell.Split(t.BuildFlags(baseline)); err != nil {
		return g, fmt.Errorf("cannot read the build flags: %w", err)
	}
	return g, nil
}

// openGo returns the go command for t's benchmark. The caller must close it.
func openGo(t trial.Target, baseline space.Settings) (g goTool, err error) {
	if g, err = findGo(t, baseline); err != nil {
		return g, err
	}
	// The runtime's knobs are in gotune's environment, and are meant for the benchmark.
	g.env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == space.GOGC || name == space.GOMAXPROCS || name == space.GOMEMLIMIT
	})
	for _, name := range []string{"PATH", "GOROOT", "GOTOOLCHAIN"} { // a sweep's toolchain
		if value := baseline[name]; value != "" {
			g.env = append(g.env, name+"="+value)
		}
	}
	variables, _ := t.BuildLine(baseline, "")
	g.env = append(append(g.env, variables...), "PWD="+g.dir)
	g.Sandbox, err = sandbox.Open()
	return g, err
}

// run runs a subcommand, and returns its stdout.
func (g goTool) run(ctx context.Context, verb string, args ...string) ([]byte, error) {
	var stdout bytes.Buffer
	var stderr target.Tail
	exit, err := g.Run(ctx, sandbox.Config{
		Path: g.path, Args: slices.Concat([]string{"go", verb}, g.flags, args), Env: g.env, Dir: g.dir,
		Stdout: &stdout, Stderr: &stderr,
	})
	if err == nil && !exit.Success() {
		err = goError("    " + strings.ReplaceAll(stderr.String(), "\n", "\n    "))
	}
	return stdout.Bytes(), err
}

// A goPackage is what go list says of a package.
type goPackage struct {
	ImportPath, Dir                                                    string
	GoFiles, TestGoFiles, XTestGoFiles, IgnoredGoFiles, InvalidGoFiles []string
	CgoFiles                                                           []string
	// Match holds the patterns that name the package, in go list's own spelling.
	Match []string
}

// list runs go list.
func (g goTool) list(ctx context.Context, args ...string) (packages []goPackage, err error) {
	args = append([]string{"-json"}, args...)
	out, err := g.run(ctx, "list", args...)
	// Unlike go test, go list fails if git cannot tell about a main package, as in a checkout of
	// another user's. Go before 1.18 lacks the flag, so it is given only then.
	if err != nil && strings.Contains(err.Error(), "-buildvcs=false") {
		out, err = g.run(ctx, "list", append([]string{"-buildvcs=false"}, args...)...)
	}
	for dec := json.NewDecoder(bytes.NewReader(out)); err == nil && dec.More(); {
		var pkg goPackage
		if err := dec.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("cannot read the output of go list: %w", err)
		}
		packages = append(packages, pkg)
	}
	return packages, err
}

// A goError is what the go command said when it failed.
type goError string

func (e goError) Error() string { return string(e) }

// adviseGo turns a complaint of the go command into a mistake of the user's, and leaves other
// errors as they are.
func adviseGo(err error, what, next string) error {
	if !errors.As(err, new(goError)) {
		return err
	}
	return hint.Usage(hint.With(fmt.Errorf("%s:\n%w", what, err), "%s", next))
}
