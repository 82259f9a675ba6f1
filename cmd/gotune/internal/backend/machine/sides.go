package machine

import (
	"context"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/compare"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/sides"
)

// prepareSides is [target.Prepare] for one input of a comparison. The comparison that it returns names the programs,
// and the cases of all inputs.
func (m *machine) prepareSides(ctx context.Context, p record.Plan, input int, o target.Options) (*record.Comparison, *target.Prepared, error) {
	p.Each = p.Each.Clone()
	for _, t := range p.Targets() {
		if t.Stdin != "" && !trial.IsPiped(t.Stdin) {
			t.Stdin = trial.InDir(t.Dir, t.Stdin) // a benchmark runs in another folder
		}
	}
	shared := o
	shared.Progress = m.Step // these steps are for all inputs at once
	ready, err := sides.Prepare(ctx, p, sides.Options{Options: shared, MostLayouts: compare.Layouts, Round: compare.BenchRound, Store: m.SharedDir})
	if err != nil {
		return nil, nil, err
	}
	p.Comparison, p.Target = ready.Comparison, p.On(input).Target
	prepared := &target.Prepared{Target: p.Target}
	if p.Target.Benchmark == nil {
		// Whatever is found for the old side, such as a service's rate, holds for both.
		t, _ := p.SideTrial(record.Run{Case: input})
		if prepared, err = target.Prepare(ctx, t, o); err != nil {
			return nil, nil, err
		}
		prepared.Target.Command, prepared.Target.Build = p.Target.Command, p.Target.Build
		prepared.Program.Path, prepared.Program.Hash = "", "" // the sides name their own
	}
	if input == 0 {
		m.sideWarnings = ready.Warnings // only the call that builds has them, and they concern every input
	}
	prepared.Warnings = slices.Concat(m.sideWarnings, prepared.Warnings)
	return ready.Comparison, prepared, nil
}

// warnOfChangedSide warns if the user has rebuilt a side while it was being measured.
func (m *machine) warnOfChangedSide() {
	if c := m.Experiment.Plan.Comparison; c != nil {
		if path := sides.Changed(c); path != "" {
			m.Warn(fmt.Sprintf("%s changed during the comparison, so its runs measured different programs. Start a new one.", path))
		}
	}
}
