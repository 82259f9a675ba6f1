package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Compiler builds the test binaries of any number of packages, for one side of a comparison.
type Compiler struct{ g goTool }

// A Package is one that has benchmarks.
type Package struct{ ImportPath, Dir string }

// NewCompiler returns the go command for t's benchmarks. It runs in the folder dir, with the whole environment env.
func NewCompiler(box *sandbox.Sandbox, t trial.Target, dir string, env []string) (Compiler, error) {
	g, err := findGo(t, nil)
	g.Sandbox, g.dir, g.env = box, dir, env
	return Compiler{g}, err
}

// Packages returns those that the patterns name, and whose source has a benchmark that may match one of benchmarks.
// It also returns the patterns that name no package on this side.
func (c Compiler) Packages(ctx context.Context, benchmarks, patterns []string) (found []Package, absent []string, err error) {
	all, err := c.g.list(ctx, append([]string{"-e", "--"}, patterns...)...)
	if err != nil {
		return nil, nil, fmt.Errorf("go list fails:\n%w", err)
	}
	for _, pkg := range all {
		if pkg.ImportPath == "command-line-arguments" {
			return nil, nil, hint.Usage(hint.With(fmt.Errorf("%s names files, not packages", shell.Join(patterns)), "name their folder"))
		}
		if slices.ContainsFunc(benchmarks, func(pattern string) bool { return mayMatch(pkg, pattern) }) {
			found = append(found, Package{pkg.ImportPath, pkg.Dir})
		}
	}
	for _, pattern := range patterns {
		if slices.ContainsFunc(all, func(pkg goPackage) bool { return hasFiles(pkg) && slices.Contains(pkg.Match, pattern) }) {
			continue
		}
		own, _ := c.g.list(ctx, "-e", "--", pattern) // it may have another spelling in Match, as ./parser/ has
		if !slices.ContainsFunc(own, hasFiles) {
			absent = append(absent, pattern)
		}
	}
	return found, absent, ctx.Err()
}

// hasFiles tells a package from what go list -e prints for a name that it cannot find.
func hasFiles(pkg goPackage) bool {
	return len(slices.Concat(pkg.GoFiles, pkg.CgoFiles, pkg.TestGoFiles, pkg.XTestGoFiles, pkg.InvalidGoFiles)) > 0
}

// NoPackage returns the error for a pattern that names no package on either side.
func (c Compiler) NoPackage(ctx context.Context, b trial.Benchmark, pattern string) error {
	b.Package = pattern
	err := fmt.Errorf("on neither side does %s name a package", shell.Quote(pattern))
	if _, said := c.g.list(ctx, "--", pattern); errors.As(said, new(goError)) {
		err = hint.With(err, "go list says: %s", strings.ReplaceAll(strings.TrimSpace(said.Error()), c.g.dir, "."))
	}
	return hint.Usage(hint.With(err, "%s", cmp.Or(likelyCause(ctx, c.g, b), "see what there is: go list ./...")))
}

var benchmarkFunc = regexp.MustCompile(`\bfunc\s+(Benchmark[^\s(]*)`)

// mayMatch reports whether a test file of pkg declares a benchmark that the pattern may match. It does not parse them:
// a file with a mistake must fail the build, and not pass for one without benchmarks.
func mayMatch(pkg goPackage, pattern string) bool {
	top, err := topLevel(pattern)
	for _, name := range slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles, pkg.InvalidGoFiles) {
		text, _ := os.ReadFile(filepath.Join(pkg.Dir, name)) // the go command has just read it
		for _, m := range benchmarkFunc.FindAllSubmatch(text, -1) {
			if err != nil || top.Match(m[1]) {
				return true
			}
		}
	}
	return false
}

// Compile writes pkg's test binary to file, with further variables for the go command.
func (c Compiler) Compile(ctx context.Context, pkg Package, file string, env []string) error {
	g := c.g
	g.env = slices.Concat(g.env, env)
	_, err := g.run(ctx, "test", "-c", "-vet=off", "-o", file, pkg.ImportPath)
	if errors.As(err, new(goError)) {
		return fmt.Errorf("the tests of %s fail to compile:\n%w", pkg.ImportPath, err)
	}
	return err
}

// NoMatch returns the error for a pattern that matches nothing in the packages, with the cause if the source shows it.
func (c Compiler) NoMatch(ctx context.Context, b trial.Benchmark, patterns []string) error {
	b.Package = patterns[0]
	cause := ""
	if _, err := c.g.list(ctx, append([]string{"--"}, patterns...)...); errors.As(err, new(goError)) {
		cause = "go list says: " + strings.TrimSpace(err.Error())
	}
	return hint.Usage(hint.With(fmt.Errorf("on neither side does a benchmark in %s match %s", shell.Join(patterns), shell.Quote(b.Pattern)),
		"%s", cmp.Or(cause, likelyCause(ctx, c.g, b), "see what there is: go test -list Benchmark ./...")))
}
