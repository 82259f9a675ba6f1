// Package sides gets the two sides of a comparison ready to run: it copies their source, builds each program in
// several code layouts, and finds the benchmarks that they have. Call [Prepare] before the first run, and again on a resume.
//
// All of it goes into one folder, where the paths of the two sides differ only in the words old and new:
//
//	old/src/               the copy of the source
//	old/bin/03/0/program   the first program, in layout 3
package sides

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/folder"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/bench"
)

// Options are what [Prepare] needs beside the plan.
type Options struct {
	target.Options
	// MostLayouts is how many each program gets if the plan does not say, and if its links are quick enough.
	MostLayouts int
	// Round returns the length of one run of each of so many benchmarks.
	Round func(p record.Plan, cases int) time.Duration
	// Store is gotune's own folder, which is no part of any source.
	Store string
}

// Ready is a comparison that can be run.
type Ready struct {
	*record.Comparison
	// Warnings are whole sentences for the user.
	Warnings []string
}

// A preparation is [Prepare] under way.
type preparation struct {
	Ready
	Options
	plan record.Plan
	box  *sandbox.Sandbox
	// copies holds the sides that are built from source.
	copies []*sideCopy
}

// Prepare returns the plan's comparison with its builds and cases. If it has them already, Prepare builds the same
// programs again. The folder in o must have an absolute path, and the same one each time.
func Prepare(ctx context.Context, plan record.Plan, o Options) (_ Ready, err error) {
	was, c := plan.Comparison, *plan.Comparison
	plan.Comparison = &c
	p := &preparation{Ready: Ready{Comparison: &c}, Options: o, plan: plan}
	resumed := len(c.Cases) > 0
	if plan.Target.Benchmark != nil {
		if err := bench.CheckPattern(plan.Target); err != nil {
			return Ready{}, err
		}
	}
	if p.box, err = sandbox.Open(); err != nil {
		return Ready{}, err
	}
	defer func() { err = errors.Join(err, p.box.Close()) }()

	if err := p.buildAll(ctx); err != nil {
		return Ready{}, err
	}
	if resumed {
		return p.Ready, p.checkUnchanged(was)
	}
	p.warnOfLikeness()
	if plan.Target.Benchmark == nil {
		c.Cases = plan.CommandCases()
		return p.Ready, nil
	}
	err = p.findBenchmarks(ctx)
	return p.Ready, err
}

func (p *preparation) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// Changed returns the path of a program of the user's that is no longer the one that c began with, or "".
func Changed(c *record.Comparison) string {
	for _, side := range []record.Side{c.Old, c.New} {
		if side.Path != "" && target.Hash(side.Path) != side.Builds[0].Layouts[0].Hash {
			return side.Path
		}
	}
	return ""
}

// checkUnchanged refuses sides that were built again and are not what they were. Either the programs must be the
// same, or the source and the Go that built it: a build may stamp the time into its program.
func (p *preparation) checkUnchanged(was *record.Comparison) error {
	for _, name := range []record.SideName{record.Old, record.New} {
		then, now := was.Side(name), p.Side(name)
		same := slices.EqualFunc(then.Builds, now.Builds, func(a, b record.Build) bool {
			sameSource := then.FromSource() && then.Digest == now.Digest && a.GoVersion == b.GoVersion
			return a.Package == b.Package && a.Digest == b.Digest && len(a.Layouts) == len(b.Layouts) &&
				(sameSource || slices.Equal(a.Layouts, b.Layouts))
		})
		if same {
			continue
		}
		what := then.Describe() + " has changed since the comparison began"
		if then.FromSource() && !then.WorkingTree {
			what = then.Describe() + " no longer builds into the same program"
		}
		return hint.With(errors.New("cannot resume: "+what), "start a new comparison")
	}
	return nil
}

// clear removes all that has been copied and built.
func (p *preparation) clear() error {
	return errors.Join(folder.Remove(p.sideDir(record.Old)), folder.Remove(p.sideDir(record.New)))
}

func (p *preparation) sideDir(name record.SideName) string { return filepath.Join(p.Dir, string(name)) }

// warnOfLikeness warns of sides that cannot differ, and of benchmarks that may not be given the same work.
func (p *preparation) warnOfLikeness() {
	before, after := p.Old, p.New
	sameHash := func(a, b record.Build) bool { return a.Layouts[0].Hash == b.Layouts[0].Hash && a.Layouts[0].Hash != "" }
	switch {
	case before.Digest != "" && before.Digest == after.Digest:
		p.warn("Both sides have the same source, so any difference between them is noise.")
	case len(before.Builds) > 0 && slices.EqualFunc(before.Builds, after.Builds, sameHash):
		p.warn("Both sides are the same program, byte for byte.")
	}
	for _, a := range before.Builds {
		b, found := after.Build(a.Package)
		if found && a.Digest != b.Digest {
			p.warn("The files in %s differ between the sides, so the benchmarks there may not do the same work.", filepath.Join(a.Package, "testdata"))
		}
	}
	if len(before.Builds) > 0 && len(after.Builds) > 0 {
		if a, b := before.Builds[0].GoVersion, after.Builds[0].GoVersion; a != b && a != "" && b != "" {
			p.warn("The old side is built with %s and the new with %s, so that change is measured too.", a, b)
		}
	}
}

// linkTime returns how long the links of further layouts may take.
func (p *preparation) linkTime() time.Duration {
	const usual = 10 * time.Second
	return min(usual, cmp.Or(p.plan.Budget/6, usual))
}
