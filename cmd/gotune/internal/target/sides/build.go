package sides

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/bench"
	"github.com/gotune/gotune/cmd/gotune/internal/target/revision"
)

// A sideCopy is the source of one side, and the way to build it.
type sideCopy struct {
	*preparation
	name record.SideName
	side *record.Side
	tree *revision.Tree
	// dir is the copy of the user's folder, and temp holds the build's temporary files, so that a kill leaves none elsewhere.
	dir, temp string
	// env is the whole environment of a build. goFlags is its GOFLAGS, or empty if it has no Go that stamps versions.
	env     []string
	goFlags string
	// For benchmarks, packages goes with the side's Builds.
	compiler bench.Compiler
	packages []bench.Package
	// absent holds the patterns that name no package on this side.
	absent []string
}

// start begins afresh: it copies the sides that are source, and links those that are programs.
func (p *preparation) start(ctx context.Context) error {
	if err := p.clear(); err != nil {
		return err
	}
	p.copies = nil
	for _, name := range []record.SideName{record.Old, record.New} {
		var err error
		if side := p.Side(name); side.FromSource() {
			c := &sideCopy{preparation: p, name: name, side: side}
			p.copies, err = append(p.copies, c), c.copy(ctx)
		} else {
			err = p.linkProgram(name)
		}
		if err != nil {
			return err
		}
	}
	return p.checkPackages(ctx)
}

// checkPackages refuses a pattern that names no package on either side, and packages with nothing to build.
func (p *preparation) checkPackages(ctx context.Context) error {
	b := p.plan.Target.Benchmark
	if b == nil || len(p.copies) == 0 {
		return nil
	}
	first, last := p.copies[0], p.copies[len(p.copies)-1]
	for _, pattern := range first.absent {
		if slices.Contains(last.absent, pattern) {
			return last.compiler.NoPackage(ctx, *b, pattern)
		}
	}
	if len(p.Old.Builds)+len(p.New.Builds) == 0 {
		return last.compiler.NoMatch(ctx, *b, p.patterns())
	}
	return nil
}

// copy writes the side's source, and lists the programs to build from it.
func (c *sideCopy) copy(ctx context.Context) (err error) {
	c.Tell("Copying " + c.side.Describe())
	t, home := c.plan.Target, c.sideDir(c.name)
	source := revision.Source{Root: c.Root, Store: c.Store}
	if resolved, err := filepath.EvalSymlinks(c.Store); err == nil {
		source.Store = resolved
	}
	if c.tree, err = source.Copy(ctx, *c.side, t.Dir, home); err != nil {
		return err
	}
	c.side.Digest, c.side.Builds = c.tree.Digest, nil
	c.dir, c.temp = c.tree.Path(t.Dir), filepath.Join(home, "tmp")
	// The user may be in a folder that holds only inputs, or that the side does not have yet.
	if err := errors.Join(os.MkdirAll(c.dir, 0o700), os.MkdirAll(c.temp, 0o700)); err != nil {
		return err
	}
	c.setEnvironment(ctx)
	if t.Benchmark == nil {
		c.side.Builds = make([]record.Build, 1)
		return nil
	}
	return c.findPackages(ctx)
}

func (c *sideCopy) setEnvironment(ctx context.Context) {
	// The runtime's variables are meant for the program, and not for the compiler.
	c.env = slices.DeleteFunc(revision.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(record.RuntimeKnobs, name)
	})
	c.env = slices.Concat(c.env, c.tree.Env, []string{"PWD=" + c.dir, "TMPDIR=" + c.temp, "GOTMPDIR=" + c.temp})

	// Without a go command that works, the build is either not Go's or will say so itself.
	var out bytes.Buffer
	_, _ = c.box.Run(ctx, sandbox.Config{
		Path: "/bin/sh", Args: []string{"sh", "-c", "go env GOVERSION GOFLAGS"}, Env: c.env, Dir: c.dir, Stdout: &out, Stderr: new(target.Tail),
	})
	release, flags, _ := strings.Cut(out.String(), "\n")
	release, _, _ = strings.Cut(strings.TrimPrefix(release, "devel "), " ")
	if version.Compare(release, "go1.18") >= 0 {
		// The copy has no repository. The go command would stamp it with that of any folder above.
		c.goFlags = strings.TrimSpace(strings.TrimSpace(flags) + " -buildvcs=false")
		c.env = append(c.env, "GOFLAGS="+c.goFlags)
	}
}

// patterns returns those that name the benchmarks' packages.
func (p *preparation) patterns() []string {
	if len(p.Packages) == 0 {
		return []string{"."}
	}
	return p.Packages
}

// findPackages runs the line that must come before go test, and lists a build for each package with benchmarks.
func (c *sideCopy) findPackages(ctx context.Context) (err error) {
	t := c.plan.Target
	if t.Build != "" {
		if err := c.runLine(ctx, "", nil); err != nil {
			return c.blame(ctx, err)
		}
	}
	if c.compiler, err = bench.NewCompiler(c.box, t, c.dir, c.env); err != nil {
		return err
	}
	var benchmarks []string
	for input := range c.plan.Inputs() {
		benchmarks = append(benchmarks, c.plan.On(input).Target.Benchmark.Pattern)
	}
	if c.packages, c.absent, err = c.compiler.Packages(ctx, benchmarks, c.patterns()); err != nil {
		return c.blame(ctx, err)
	}
	for _, pkg := range c.packages {
		// A folder pairs a package with its other side even if the module's path has changed.
		b := record.Build{Package: pkg.ImportPath, ImportPath: pkg.ImportPath, Dir: pkg.Dir}
		if folder, err := filepath.Rel(c.tree.Root, pkg.Dir); err == nil && filepath.IsLocal(folder) {
			b.Package = folder
		}
		if b.Digest, err = revision.Digest(filepath.Join(pkg.Dir, "testdata")); err != nil {
			return err
		}
		c.side.Builds = append(c.side.Builds, b)
	}
	return nil
}

// build makes one layout of the program with that index, with further variables.
func (c *sideCopy) build(ctx context.Context, layout, index int, env []string) error {
	file, err := c.binaryPath(c.name, layout, index)
	if err != nil {
		return err
	}
	if c.plan.Target.Benchmark != nil {
		err = c.compiler.Compile(ctx, c.packages[index], file, env)
	} else {
		err = c.runLine(ctx, file, env)
	}
	if info, missing := os.Stat(file); err == nil && (missing != nil || info.IsDir()) {
		err = errors.New("the build wrote no " + trial.BinaryPlaceholder)
	}
	if err == nil && layout == 0 && !c.side.WorkingTree {
		err = c.tree.CheckBuilt(ctx, file)
	}
	if err != nil {
		return c.blame(ctx, err)
	}
	addLayout(&c.side.Builds[index], file)
	return nil
}

// runLine runs the user's build line in the copy.
func (c *sideCopy) runLine(ctx context.Context, binary string, env []string) error {
	_, line := c.plan.Target.BuildLine(nil, binary)
	var printed target.Tail
	exit, err := c.box.Run(ctx, sandbox.Config{
		Path: "/bin/sh", Args: []string{"sh", "-c", line}, Env: slices.Concat(c.env, env), Dir: c.dir, Stdout: &printed, Stderr: &printed,
	})
	if err == nil && !exit.Success() {
		return &target.LineError{Reason: "the build line ended with " + target.Ending(exit), Output: printed.String()}
	}
	return err
}

// blame says which side does not build, with the paths of its copy turned into the user's own.
func (c *sideCopy) blame(ctx context.Context, err error) error {
	if ctx.Err() != nil || hint.IsUsage(err) {
		return errors.Join(ctx.Err(), err)
	}
	err = fmt.Errorf("the %s side, %s, does not build: %s", c.name, c.side.Describe(), strings.ReplaceAll(err.Error(), c.tree.Root, c.Root))
	if !c.side.WorkingTree {
		err = hint.With(err, "see it for yourself: git worktree add ../%.10s %[1]s", c.side.Commit)
	}
	return hint.With(err, "each side is built in a copy that has neither .git nor the files that git ignores; have --build make any that it needs")
}
