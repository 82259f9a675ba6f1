package tune

import (
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
)

// leastCPUShare is the quota, as a share of the CPU that the baseline used, below which a service at a fixed rate
// is not tried. No setting of the runtime is likely to save more than the rest.
const leastCPUShare = 0.6

func (s *subject) sizesMemory() bool {
	_, found := s.Plan.Knobs.Find(trial.MemoryLimit)
	return found
}

// largestMemory returns the highest memory limit that any run can have.
func (s *subject) largestMemory() int64 {
	_, largest := s.Limits()
	if k, found := s.Plan.Knobs.Find(trial.MemoryLimit); found {
		_, limit := s.LimitsUnder(space.Settings{k.Name: trial.LargestLimit(k)})
		largest = max(largest, limit)
	}
	return largest
}

// guardSize holds a run to the memory guard's share of its own limit, where that is a knob. The search's bound on
// RSS is one for all settings.
func (s *subject) guardSize(r *record.Run) {
	_, limit := s.LimitsUnder(r.Settings)
	rss := r.Result.Metrics[trial.RSS]
	if s.sizesMemory() && r.Result.Status == trial.OK && rss > record.GuardShare*float64(limit) && len(s.space().Changes(r.Settings)) > 0 {
		r.Result.Status, r.Result.Cause = trial.OutOfMemory, trial.NotKilled
		r.Result.Reason = fmt.Sprintf("a peak of %s is over %.0f%% of its limit", space.Bytes.Format(rss), 100*record.GuardShare)
	}
}

// notWorthARun returns a test for settings of a service that its baseline shows to be not worth a run.
func (s *searcher) notWorthARun() func(space.Settings) bool {
	service := s.Plan.Target.Service
	if service == nil {
		return func(space.Settings) bool { return false }
	}
	model, defaults, knobs := s.newMemoryModel(s.evidence()), s.runtime(), s.space()
	_, limitIsNamed := s.Plan.Knobs.Find(space.GOMEMLIMIT)
	_, percentIsNamed := s.Plan.Knobs.Find(space.GOGC)
	basePercent := s.baseRuntime().Percent
	baseLimit, busy := s.baseRuntime().Limit, 0.0
	if service.Rate > 0 {
		busy = s.base.geoMean(trial.CPU) / service.Duration.Seconds()
	}
	return func(settings space.Settings) bool {
		r := defaults.Under(settings)
		cpus, memory := s.LimitsUnder(settings)
		scenario := model.scenario(settings)
		return len(knobs.Changes(settings)) > 0 && (cpus > 0 && cpus < leastCPUShare*busy ||
			!limitIsNamed && r.Limit < baseLimit && scenario.Traced && scenario.Thrashes(r.Pacing()) ||
			!percentIsNamed && r.IgnoresLimit && r.Percent > basePercent && leavesNoRoom(scenario) ||
			s.sizesMemory() && scenario.Traced && scenario.Peak(1) > record.GuardShare*float64(memory))
	}
}

// leavesNoRoom reports whether, with no GOMEMLIMIT to hold it, a heap would pass its memory limit if its live part grew
// by an eighth of that limit. A high GOGC multiplies every MiB of growth, and a test's data is seldom production's.
func leavesNoRoom(scenario growth.Scenario) bool {
	return scenario.Memory > 0 && scenario.Peak(1+scenario.Memory/8/scenario.Live) > scenario.Memory
}

// price returns the objective of any setting, if that is its cost.
func (s *searcher) price() func(space.Settings) float64 {
	if s.Plan.Objective.Metric != trial.Cost || s.Plan.Target.Defines(trial.Cost) {
		return nil
	}
	return func(settings space.Settings) float64 { return s.Plan.Limits.Under(settings).Cost() }
}
