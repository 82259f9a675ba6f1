package machine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/compare"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/sides"
)

// prepareSides is [target.Prepare] for one input of a comparison. The comparison that it returns names the programs,
// and the cases of all inputs.
func (m *machine) prepareSides(ctx context.Context, p record.Plan, input int, o target.Options) (*record.Comparison, *target.Prepared, error) {
	p = withWholeStdin(p)
	p.Comparison, p.Target = m.sides.Comparison, p.On(input).Target
	prepared := &target.Prepared{Target: p.Target}
	if p.Target.Benchmark == nil {
		// Whatever is found for the old side, such as a service's rate, holds for both.
		t, _ := p.SideTrial(record.Run{Case: input})
		var err error
		if prepared, err = target.Prepare(ctx, t, o); err != nil {
			return nil, nil, err
		}
		prepared.Target.Command, prepared.Target.Build = p.Target.Command, p.Target.Build
		prepared.Target.Prepare, prepared.Target.Check = p.Target.Prepare, p.Target.Check
		prepared.Program.Path, prepared.Program.Hash = "", "" // the sides name their own
	}
	prepared.Warnings = slices.Concat(m.sides.Warnings, prepared.Warnings)
	return p.Comparison, prepared, nil
}

// withWholeStdin returns the plan with each file for stdin named by its whole path, since a benchmark runs in another folder.
func withWholeStdin(p record.Plan) record.Plan {
	p.Each = p.Each.Clone()
	for _, t := range p.Targets() {
		if t.Stdin != "" && !trial.IsPiped(t.Stdin) {
			t.Stdin = trial.InDir(t.Dir, t.Stdin)
		}
	}
	return p
}

// buildSides builds both sides, for all inputs at once.
func (m *machine) buildSides(ctx context.Context, p record.Plan, o target.Options) (err error) {
	if m.copies, err = sandbox.NewScratch(filepath.Join(m.Dir, "sides")); err != nil {
		return err
	}
	o.Dir = m.copies.Dir
	m.sides, err = sides.Prepare(ctx, withWholeStdin(p), sides.Options{Options: o, MostLayouts: compare.Layouts, Round: compare.BenchRound, Store: m.SharedDir})
	return err
}

// warnOfChangedSide warns if the user has rebuilt a side while it was being measured.
func (m *machine) warnOfChangedSide() {
	if c := m.Experiment.Plan.Comparison; c != nil {
		if path := sides.Changed(c); path != "" {
			m.Warn(fmt.Sprintf("%s changed during the comparison, so its runs measured different programs. Start a new one.", path))
		}
	}
}
