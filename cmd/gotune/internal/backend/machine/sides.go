package machine

import (
	"context"
	"errors"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// prepareSides is [target.Prepare] for a comparison.
func (m *machine) prepareSides(ctx context.Context, p record.Plan, o target.Options) (*record.Comparison, *target.Prepared, error) {
	c := *p.Comparison
	p.Comparison, c.Layouts, c.Cases = &c, 1, []record.Case{{Name: p.Target.KindName()}}
	for _, side := range []*record.Side{&c.Old, &c.New} {
		if side.Path == "" || p.Target.KindName() == trial.BenchmarkKind {
			return nil, nil, errors.New("only built commands and services can be compared")
		}
		side.Builds = []record.Build{{Layouts: []record.Layout{{Path: side.Path, Hash: target.Hash(side.Path)}}}}
	}
	t, _ := p.SideTrial(record.Run{})
	prepared, err := target.Prepare(ctx, t, o)
	if err != nil {
		return nil, nil, err
	}
	prepared.Target.Command = p.Target.Command
	return &c, prepared, nil
}
