package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// build compiles the tests of t's package into o.Dir, and returns the binary and the package.
func build(ctx context.Context, t trial.Target, o target.Options) (binary string, pkg goPackage, err error) {
	g, err := openGo(t, o.Settings)
	if err != nil {
		return "", pkg, err
	}
	defer g.Close()
	pkg, err = findPackage(ctx, g, *t.Benchmark)
	if err != nil {
		return "", pkg, err
	}
	out, err := filepath.Abs(o.Dir)
	if err != nil {
		return "", pkg, err
	}
	if err := os.MkdirAll(out, 0o700); err != nil {
		return "", pkg, err
	}
	scratch, err := os.MkdirTemp(out, "build-")
	if err != nil {
		return "", pkg, err
	}
	defer os.RemoveAll(scratch)
	built := filepath.Join(scratch, "test")
	if _, err := g.run(ctx, "test", "-c", "-vet=off", "-o", built, pkg.ImportPath); err != nil {
		return "", pkg, adviseGo(err, "the tests of "+pkg.ImportPath+" do not build",
			"make this work first: go test "+shell.Join(slices.Concat(g.flags, []string{"-c", pkg.ImportPath})))
	}
	// Named by its content, the binary can neither replace that of another experiment nor be stored
	// twice.
	binary = filepath.Join(out, fmt.Sprintf("%s-%.12s.test", path.Base(pkg.ImportPath), target.Hash(built)))
	return binary, pkg, os.Rename(built, binary)
}

// findPackage returns the one package with tests that b names.
func findPackage(ctx context.Context, g goTool, b trial.Benchmark) (goPackage, error) {
	name := cmp.Or(b.Package, ".")
	packages, err := g.list(ctx, "--", name)
	if err != nil {
		if info, statErr := os.Stat(trial.InDir(b.Dir, name)); statErr == nil && info.IsDir() &&
			!filepath.IsAbs(name) && name[0] != '.' {
			return goPackage{}, adviseGo(err, "cannot find the package "+name,
				"for the folder of that name, write "+shell.Quote("./"+name))
		}
		return goPackage{}, adviseGo(err, "cannot find the package "+name,
			cmp.Or(likelyCause(ctx, g, b), "name the package as you would to go test, from inside its module"))
	}
	var found goPackage
	var names []string
	for _, pkg := range packages {
		if len(pkg.TestGoFiles)+len(pkg.XTestGoFiles) > 0 {
			found = pkg
			names = append(names, pkg.ImportPath)
		}
	}
	switch {
	case len(names) == 0:
		err = hint.With(fmt.Errorf("there are no test files in %s", name),
			"%s", cmp.Or(likelyCause(ctx, g, b), "name the package that has the benchmark, after the pattern"))
	case len(names) > 1:
		err = hint.With(fmt.Errorf("%s stands for %d packages with tests", name, len(names)),
			"name one of them: %s", someOf(names))
	case found.ImportPath == "command-line-arguments":
		err = hint.With(fmt.Errorf("%s is a file, not a package", name),
			"name its folder: %s", shell.Quote(found.Dir))
	}
	return found, hint.Usage(err)
}

// someOf lists names for a message, of which there may be hundreds.
func someOf(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
