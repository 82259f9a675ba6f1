package sides

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/bench"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// A finding is what one side's test binary of a package holds. It is empty if the side lacks the package.
type finding struct {
	survey bench.Survey
	// names are the benchmarks that gave a result, and failing the top-level ones that failed.
	names, failing []string
}

// mayHave reports whether the side has a benchmark, or failed before it could tell.
func (f finding) mayHave(name string) bool {
	top, _, _ := strings.Cut(metric.Declared(name), "/")
	return slices.Contains(f.names, name) || slices.Contains(f.failing, top)
}

// findBenchmarks lists the cases of every package, and fixes the iterations of those that both sides have.
func (p *preparation) findBenchmarks(ctx context.Context) error {
	var packages []string
	for _, b := range slices.Concat(p.Old.Builds, p.New.Builds) {
		packages = append(packages, b.Package)
	}
	slices.Sort(packages)
	packages = slices.Compact(packages)
	surveys := make([]map[string][2]bench.Survey, p.plan.Inputs())
	for input := range surveys {
		var err error
		if surveys[input], err = p.addInput(ctx, packages, input); err != nil && p.plan.Each != nil {
			return fmt.Errorf("%s: %w", p.plan.Each.Label(input), err)
		} else if err != nil {
			return err
		}
	}
	round := p.Round(p.plan, len(p.Cases))
	for i, c := range p.Cases {
		if both := surveys[c.Input][c.Package]; c.Only == "" {
			p.Tell("Calibrating " + p.plan.CaseName(i))
			c.Benchmark.Iterations, p.Cases[i].OneOff = bench.Iterations(ctx, both[0], both[1], c.Benchmark.Name, round)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	count := map[string]int{}
	for i := range p.Cases {
		count[p.plan.CaseName(i)]++
	}
	for i, c := range p.Cases {
		if count[p.plan.CaseName(i)] > 1 && c.Package != "." {
			p.Cases[i].Name = c.Package + "." + c.Name
		}
	}
	return nil
}

// addInput adds the cases of one input, and returns the surveys of each package. It is an error if there are none.
func (p *preparation) addInput(ctx context.Context, packages []string, input int) (surveys map[string][2]bench.Survey, err error) {
	surveys = map[string][2]bench.Survey{}
	earlier := len(p.Cases)
	for _, pkg := range packages {
		if surveys[pkg], err = p.addCases(ctx, pkg, input); err != nil {
			return nil, err
		}
	}
	if len(p.Cases) > earlier {
		return surveys, nil
	}
	b := *p.plan.On(input).Target.Benchmark
	if len(p.copies) == 0 {
		return nil, hint.Usage(hint.With(fmt.Errorf("neither program has a benchmark that matches %s", shell.Quote(b.Pattern)),
			"see what there is: %s -test.list Benchmark", shell.Quote(p.New.Path)))
	}
	for _, build := range p.New.Builds {
		if s := surveys[build.Package][1]; s.HasFunction(ctx, p.box) {
			return nil, s.NoMatch(ctx)
		}
	}
	return nil, p.copies[len(p.copies)-1].compiler.NoMatch(ctx, b, p.patterns())
}

func (p *preparation) addCases(ctx context.Context, pkg string, input int) (surveys [2]bench.Survey, err error) {
	p.Tell(strings.TrimSuffix("Finding the benchmarks in "+pkg, " in "))
	before, err := p.survey(ctx, record.Old, pkg, input)
	if err != nil {
		return surveys, err
	}
	after, err := p.survey(ctx, record.New, pkg, input)
	if err != nil {
		return surveys, err
	}
	names := slices.Concat(before.names, after.names)
	for _, top := range slices.Concat(before.failing, after.failing) {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, top+"/") }) {
			names = append(names, top)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		c := record.Case{Name: name, Package: pkg, Benchmark: &trial.Case{Name: name}, Input: input}
		switch {
		case !after.mayHave(name):
			c.Only = record.Old
		case !before.mayHave(name):
			c.Only = record.New
		}
		if first := metric.Declared(name); c.Only != "" && before.mayHave(first) && after.mayHave(first) {
			return surveys, hint.Usage(hint.With(
				fmt.Errorf("the %s side has two benchmarks named %s in one folder, and the other side's one could be either", c.Only, first),
				"give them names of their own, or leave them out of the pattern"))
		}
		if c.Only != "" && !slices.Contains(before.names, name) && !slices.Contains(after.names, name) {
			p.warn("%s, which only the %s side has, fails.", name, c.Only)
		}
		p.Cases = append(p.Cases, c)
	}
	return [2]bench.Survey{before.survey, after.survey}, ctx.Err()
}

func (p *preparation) survey(ctx context.Context, side record.SideName, pkg string, input int) (f finding, err error) {
	build, found := p.Side(side).Build(pkg)
	if !found {
		return f, nil
	}
	t := p.plan.On(input).Target
	b := *t.Benchmark
	b.Dir, b.Package = t.LineDir(), cmp.Or(build.ImportPath, b.Package)
	t.Benchmark, t.Command, t.Dir, t.Build = &b, []string{build.Layouts[0].Path}, build.Dir, ""
	f.survey = bench.NewSurvey(t, p.Options.Options)
	if f.names, f.failing, err = f.survey.Find(ctx, p.box); err != nil && ctx.Err() == nil {
		return f, fmt.Errorf("on the %s side, %s, %w", side, p.Side(side).Describe(), err)
	}
	return f, err
}
