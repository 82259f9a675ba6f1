package simulate

import (
	"context"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// Study carries out a study of e on a fleet, as the engine does once the target is ready.
func Study(ctx context.Context, e *record.Experiment, kind study.Kind, fleet backend.Fleet, hooks loop.Hooks) error {
	if kind.Resolve != nil {
		e.Plan = kind.Resolve(e)
	}
	return loop.Run(ctx, e, kind, fleet, hooks)
}

// StudyOn is [Study] on one machine, where runner makes the trials.
func StudyOn(ctx context.Context, e *record.Experiment, kind study.Kind, runner trial.Runner, hooks loop.Hooks) error {
	now := hooks.Now
	if now == nil {
		now = time.Now
	}
	return Study(ctx, e, kind, backend.Serial(runner, now), hooks)
}
