package bench

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// A goPackage is what go list says of a package.
type goPackage struct {
	ImportPath, Dir           string
	TestGoFiles, XTestGoFiles []string
}

// build compiles the tests of b's package into the folder out, and returns the binary and the
// folder to run it in.
func build(ctx context.Context, b trial.Benchmark, out string) (binary, dir string, err error) {
	box, err := sandbox.Open()
	if err != nil {
		return "", "", err
	}
	defer box.Close()
	pkg, err := findPackage(ctx, box, b)
	if err != nil {
		return "", "", err
	}
	if out, err = filepath.Abs(out); err != nil {
		return "", "", err
	}
	if err := os.MkdirAll(out, 0o700); err != nil {
		return "", "", err
	}
	scratch, err := os.MkdirTemp(out, "build-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(scratch)
	built := filepath.Join(scratch, "test")
	if _, err := runGo(ctx, box, b.Dir, "test", "-c", "-vet=off", "-o", built, pkg.ImportPath); err != nil {
		return "", "", adviseGo(err, "the tests of "+pkg.ImportPath+" do not build",
			"make this work first: go test -c "+shell.Quote(pkg.ImportPath))
	}
	// Named by its content, the binary can neither replace that of another experiment nor be stored
	// twice.
	binary = filepath.Join(out, fmt.Sprintf("%s-%.12s.test", path.Base(pkg.ImportPath), target.Hash(built)))
	return binary, pkg.Dir, os.Rename(built, binary)
}

// findPackage returns the one package with tests that b names.
func findPackage(ctx context.Context, box *sandbox.Sandbox, b trial.Benchmark) (goPackage, error) {
	name := cmp.Or(b.Package, ".")
	out, err := runGo(ctx, box, b.Dir, "list", "-json", "--", name)
	if err != nil {
		next := "name the package as you would to go test, from inside its module"
		if info, err := os.Stat(trial.InDir(b.Dir, name)); err == nil && info.IsDir() &&
			!filepath.IsAbs(name) && name[0] != '.' {
			next = "for the folder of that name, write " + shell.Quote("./"+name)
		}
		return goPackage{}, adviseGo(err, "cannot find the package "+name, next)
	}
	var found goPackage
	var names []string
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var pkg goPackage
		if err := dec.Decode(&pkg); err != nil {
			return goPackage{}, fmt.Errorf("cannot read the output of go list: %w", err)
		}
		if len(pkg.TestGoFiles)+len(pkg.XTestGoFiles) > 0 {
			found = pkg
			names = append(names, pkg.ImportPath)
		}
	}
	switch {
	case len(names) == 0:
		err = hint.With(fmt.Errorf("there are no test files in %s", name),
			"name the package that has the benchmark, after the pattern")
	case len(names) > 1:
		err = hint.With(fmt.Errorf("%s stands for %d packages with tests", name, len(names)),
			"name one of them: %s", someOf(names))
	case found.ImportPath == "command-line-arguments":
		err = hint.With(fmt.Errorf("%s is a file, not a package", name),
			"name its folder: %s", shell.Quote(found.Dir))
	}
	return found, hint.Usage(err)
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

// runGo runs the go command in a sandbox, so that no compiler outlives an interrupt, and returns
// its stdout.
func runGo(ctx context.Context, box *sandbox.Sandbox, dir string, args ...string) ([]byte, error) {
	tool, err := exec.LookPath("go")
	if err != nil {
		return nil, hint.With(errors.New("a benchmark needs the go command, which is not on the PATH"), "install Go from https://go.dev/dl")
	}
	// The baseline's knobs are in gotune's environment, and are meant for the benchmark.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == space.GOGC || name == space.GOMAXPROCS || name == space.GOMEMLIMIT
	})
	var stdout bytes.Buffer
	var stderr target.Tail
	exit, err := box.Run(ctx, sandbox.Config{
		Path: tool, Args: append([]string{"go"}, args...), Env: append(env,
			"PWD="+dir), Dir: dir, Stdout: &stdout, Stderr: &stderr,
	})
	if err == nil && !exit.Success() {
		err = goError(indent(stderr.String()))
	}
	return stdout.Bytes(), err
}

func indent(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") }

// someOf lists names for a message, of which there may be hundreds.
func someOf(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// listBenchmarks returns the top-level benchmarks of a test binary, without running them.
func listBenchmarks(ctx context.Context, t trial.Target, timeout time.Duration) (names []string, err error) {
	box, err := sandbox.Open()
	if err != nil {
		return nil, err
	}
	defer box.Close()
	var out bytes.Buffer
	_, err = box.Run(ctx, sandbox.Config{
		Path: t.Command[0], Args: []string{t.Command[0], "-test.list=^Benchmark"}, Env: os.Environ(), Dir: t.Dir, Stdout: &out, Timeout: timeout,
	})
	for word := range strings.FieldsSeq(out.String()) {
		if strings.HasPrefix(word, "Benchmark") {
			names = append(names, word)
		}
	}
	return names, err
}
