package bench

import (
	"cmp"
	"context"
	"fmt"
	"go/ast"
	gobuild "go/build"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// likelyCause reads the source to tell why b's pattern finds nothing. It returns the cause with its
// next step, or "" if it sees none.
func likelyCause(ctx context.Context, g goTool, b trial.Benchmark) string {
	pattern, err := topLevel(b.Pattern)
	if err != nil {
		return ""
	}
	named, _ := g.list(ctx, "-e", "--", cmp.Or(b.Package, ".")) // without a listing there is nothing to tell
	for _, pkg := range named {
		if cause := causeIn(pkg, pattern, g.flags); cause != "" {
			return cause
		}
	}
	var others []string
	all, _ := g.list(ctx, "-e", "./...")
	for _, pkg := range all {
		isNamed := slices.ContainsFunc(named, func(p goPackage) bool { return p.Dir == pkg.Dir })
		tests := matches(pkg, pattern, pkg.TestGoFiles, pkg.XTestGoFiles, pkg.IgnoredGoFiles)
		if !isNamed && slices.ContainsFunc(tests, function.isBenchmark) {
			others = append(others, pkg.ImportPath)
		}
	}
	if len(others) > 0 {
		return "name a package that has a match, after the pattern: " + someOf(others)
	}
	return ""
}

// causeIn tells why a function of pkg that matches is not run.
func causeIn(pkg goPackage, pattern *regexp.Regexp, flags []string) string {
	tests := matches(pkg, pattern, pkg.TestGoFiles, pkg.XTestGoFiles)
	if i := slices.IndexFunc(tests, function.isBenchmark); i >= 0 {
		return tests[i].name + " is built, so TestMain or an init function may exit before the benchmarks run"
	}
	for _, f := range matches(pkg, pattern, pkg.IgnoredGoFiles) {
		if f.isBenchmark() {
			return f.whyIgnored(flags)
		}
	}
	for _, f := range slices.Concat(matches(pkg, pattern, pkg.GoFiles), tests) {
		switch {
		case !strings.HasPrefix(f.name, "Benchmark") || !f.takesB:
		case !strings.HasSuffix(f.file, "_test.go"):
			return fmt.Sprintf("%s is in %s: move it to a file whose name ends in _test.go", f.name, f.file)
		default:
			return f.name + " has a small letter after Benchmark, so go test passes it over: rename it"
		}
	}
	if i := slices.IndexFunc(tests, func(f function) bool { return strings.HasPrefix(f.name, "Test") }); i >= 0 && !pattern.MatchString("Benchmark") {
		return tests[i].name + " is a test: to tune it, build it with go test -c, and name that binary after --"
	}
	return ""
}

// A function is a top-level function in a package's source.
type function struct {
	name, file string
	takesB     bool // its one parameter is a *testing.B
	// constraint is the file's //go:build line, or nil.
	constraint constraint.Expr
}

// isBenchmark reports whether go test runs f, if it builds f's file.
func (f function) isBenchmark() bool {
	rest, named := strings.CutPrefix(f.name, "Benchmark")
	return named && f.takesB && strings.IndexFunc(rest, unicode.IsLower) != 0 && strings.HasSuffix(f.file, "_test.go")
}

// matches returns the functions in some of pkg's files whose names match.
func matches(pkg goPackage, pattern *regexp.Regexp, files ...[]string) (found []function) {
	for _, name := range slices.Concat(files...) {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			continue
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Recv == nil && pattern.MatchString(f.Name.Name) {
				found = append(found, function{f.Name.Name, name, takesB(f), constraintOf(file)})
			}
		}
	}
	return found
}

func takesB(f *ast.FuncDecl) bool {
	params := f.Type.Params.List
	return len(params) == 1 && strings.HasSuffix(types.ExprString(params[0].Type), ".B")
}

func constraintOf(file *ast.File) constraint.Expr {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if comment.Pos() < file.Package && constraint.IsGoBuild(comment.Text) {
				expr, _ := constraint.Parse(comment.Text) // nil if it is malformed
				return expr
			}
		}
	}
	return nil
}

// whyIgnored tells why f's file is not built with these flags, and which tags would build it.
func (f function) whyIgnored(flags []string) string {
	if f.constraint == nil || forOtherSystem(f.file) {
		return fmt.Sprintf("%s is in %s, which is not built for this system", f.name, f.file)
	}
	var given []string
	for _, flag := range flags {
		if list, isTags := strings.CutPrefix(flag, "-tags="); isTags {
			given = strings.Fields(strings.ReplaceAll(list, ",", " "))
		}
	}
	tags, steps := slices.Clone(given), []string(nil)
	for _, tag := range wanted(f.constraint) {
		switch experiment, isExperiment := strings.CutPrefix(tag, "goexperiment."); {
		case isExperiment:
			steps = append(steps, "set GOEXPERIMENT="+experiment)
		case slices.Contains([]string{"race", "msan", "asan"}, tag) && !slices.Contains(flags, "-"+tag):
			steps = append(steps, "add -"+tag)
		case isUsersTag(tag) && !slices.Contains(tags, tag):
			tags = append(tags, tag)
		}
	}
	if len(tags) > len(given) {
		steps = append(steps, "add -tags "+strings.Join(tags, ","))
	}
	return fmt.Sprintf("%s is in %s, which has //go:build %s: %s", f.name, f.file, f.constraint,
		cmp.Or(strings.Join(steps, ", and "), "this build does not meet that"))
}

// wanted returns the tags that a constraint asks to be set. Of alternatives, it takes the first
// that a user can set.
func wanted(expr constraint.Expr) []string {
	switch e := expr.(type) {
	case *constraint.TagExpr:
		return []string{e.Tag}
	case *constraint.AndExpr:
		return append(wanted(e.X), wanted(e.Y)...)
	case *constraint.OrExpr:
		if first := wanted(e.X); slices.ContainsFunc(first, isUsersTag) {
			return first
		}
		return wanted(e.Y)
	}
	return nil
}

var toolchainTag = regexp.MustCompile(`^(\w+\.\w+|unix|cgo|gc|gccgo|race|msan|asan|ignore)$`)

// isUsersTag reports whether a tag is for -tags to set, and not for the system or the toolchain.
func isUsersTag(tag string) bool {
	isSystem := tag == gobuild.Default.GOOS || tag == gobuild.Default.GOARCH || forOtherSystem("x_"+tag+".go")
	return !isSystem && !toolchainTag.MatchString(tag)
}

// forOtherSystem reports whether a file's name, such as a_plan9_test.go, keeps it out of a build here.
func forOtherSystem(file string) bool {
	here := gobuild.Default
	here.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }
	match, _ := here.MatchFile("", file)
	return !match
}
