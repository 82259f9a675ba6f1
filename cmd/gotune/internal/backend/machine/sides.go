package machine

import (
	"context"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/compare"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/sides"
)

// prepareSides is [target.Prepare] for a comparison. The comparison that it returns names the programs and the cases.
func (m *machine) prepareSides(ctx context.Context, p record.Plan, o target.Options) (*record.Comparison, *target.Prepared, error) {
	if t := &p.Target; t.Stdin != "" && !trial.IsPiped(t.Stdin) {
		t.Stdin = trial.InDir(t.Dir, t.Stdin) // a benchmark runs in another folder
	}
	ready, err := sides.Prepare(ctx, p, sides.Options{Options: o, Layouts: compare.Layouts, Round: compare.BenchRound, Store: m.SharedDir})
	if err != nil {
		return nil, nil, err
	}
	p.Comparison = ready.Comparison
	prepared := &target.Prepared{Target: p.Target}
	if p.Target.Benchmark == nil {
		// Whatever is found for the old side, such as a service's rate, holds for both.
		t, _ := p.SideTrial(record.Run{})
		if prepared, err = target.Prepare(ctx, t, o); err != nil {
			return nil, nil, err
		}
		prepared.Target.Command, prepared.Target.Build = p.Target.Command, p.Target.Build
		prepared.Program.Path, prepared.Program.Hash = "", "" // the sides name their own
	}
	prepared.Warnings = append(ready.Warnings, prepared.Warnings...)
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
