package study

import (
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// A baseline keeps what its first keptOutputs runs printed, and more up to mostOutputs if they print something new.
const keptOutputs, mostOutputs = 3, 8

// checkWork fails a run that printed or answered something else than the runs with like's settings, the baseline.
// Later runs are compared only with those, so it drops the record of the output from every other run.
func (s *State) checkWork(r *record.Run, like *record.Run) {
	if like == nil {
		return
	}
	res, changed := &r.Result, changedKnobs(r, like)
	isBaseline := len(changed) == 0
	outputs, answers := s.workOf(like.Settings.Key())
	reason, status := "", trial.WrongOutput
	if res.Printed != nil {
		reason = res.Printed.Differs(outputs)
	}
	if res.Printed != nil && reason == "" {
		// A run that is only suspect is taken again, as an invalid sample is. Its setting is blamed if most are.
		reason, status = res.Printed.Suspect(outputs), trial.Invalid
	}
	if res.Answers != nil && r.Stage != record.Soak { // a longer run may rightly get further
		reason = res.Answers.Differs(answers)
	}

	if !isBaseline || len(outputs) >= mostOutputs || len(outputs) >= keptOutputs && reason == "" {
		res.Printed = nil
	}
	if !isBaseline || r.Stage == record.Soak {
		res.Answers = nil
	}

	meant := slices.ContainsFunc(changed, func(name string) bool { return slices.Contains(s.Plan.Target.ChangesOutput, name) })
	afterKill := len(s.Runs) > 0 && s.Runs[len(s.Runs)-1].Killed()
	switch {
	case reason == "" || res.Status != trial.OK || meant || !s.ComparesWork(*res):
	case !isBaseline:
		own := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return slices.Contains(record.RuntimeKnobs, name) })
		if len(own) > 0 {
			changed = own
		}
		res.Status, res.Reason = status, reason+"; if that is meant, add --changes-output "+strings.Join(changed, ",")
	case status == trial.WrongOutput && afterKill: // at any other time it only shows that the baseline varies
		res.Status = trial.WrongOutput
		res.Reason = strings.NewReplacer("the baseline's", "what it was", "the baseline", "its first runs").Replace(reason)
	}
}

// ComparesWork reports whether a run's work is to be told from its output. A check of the user's takes the place of
// that, and so do the fixed iterations of a benchmark and the results that the lab's workloads verify.
func (s *State) ComparesWork(r trial.Result) bool {
	t := s.Plan.Target
	return (t.Check == "" || t.Service != nil) && !t.SameOutput && len(r.Cases) == 0 && !metric.RunsBenchmarks(t) && !s.Plan.IsLab()
}

// workOf returns what the runs with those settings did. Warm-ups count only until there are two others, since a first
// run may have more to do.
func (s *State) workOf(key string) (outputs []*work.Output, answers []*work.Responses) {
	var runs []record.Run
	for _, r := range s.Runs {
		if (r.Result.Printed != nil || r.Result.Answers != nil) && r.Succeeded() && r.Settings.Key() == key {
			runs = append(runs, r)
		}
	}
	if warm := slices.DeleteFunc(slices.Clone(runs), func(r record.Run) bool { return r.Stage == record.Warmup }); len(warm) >= 2 {
		runs = warm
	}
	for _, r := range runs {
		if r.Result.Printed != nil {
			outputs = append(outputs, r.Result.Printed)
		} else {
			answers = append(answers, r.Result.Answers)
		}
	}
	return outputs, answers
}

// changedKnobs returns the names of the knobs in which two runs differ.
func changedKnobs(a, b *record.Run) []string {
	names := slices.Sorted(maps.Keys(a.Settings.With(b.Settings)))
	return slices.DeleteFunc(names, func(name string) bool { return a.Settings[name] == b.Settings[name] })
}
