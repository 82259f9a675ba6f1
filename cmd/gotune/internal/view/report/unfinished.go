package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
)

// OutcomeOf returns e's outcome. For an experiment that is running, failed or was killed, it returns what can be
// told from the plan and the runs.
func OutcomeOf(e *record.Experiment) *record.Outcome {
	if e.Outcome != nil {
		return e.Outcome
	}
	switch e.Plan.Study() {
	case record.SweepStudy:
		return sweep.Unfinished(e)
	case record.CompareStudy:
		return &record.Outcome{Verdict: record.Inconclusive, Interrupted: true, Constraints: e.Plan.Constraints, Warnings: e.Warnings}
	}
	o := &record.Outcome{
		Verdict: record.Unconfirmed, Interrupted: true, Space: e.Plan.Knobs, Constraints: e.Plan.Constraints,
		Expected: e.Standing.Leader, Warnings: e.Warnings,
	}
	if o.Expected != nil {
		o.Candidate = o.Expected.Settings
	}
	if len(o.Space) == 0 {
		o.Space = automaticKnobs(e)
	}
	return o
}

// automaticKnobs returns the runtime's knobs that the runs have set so far.
func automaticKnobs(e *record.Experiment) (knobs space.Space) {
	for _, name := range record.RuntimeKnobs {
		seen := map[string]bool{}
		for _, r := range e.Runs {
			seen[r.Settings[name]] = true
		}
		delete(seen, "")
		k := space.Knob{Name: name, Kind: space.Integer, Values: slices.Sorted(maps.Keys(seen)), Baseline: e.Host.Runtime[name]}
		if name == space.GOMEMLIMIT {
			k.Kind = space.Size
		}
		if len(seen) > 0 {
			knobs = append(knobs, k)
		}
	}
	return knobs
}

// summarizeUnconfirmed describes an experiment that has no verdict from confirmation runs.
func summarizeUnconfirmed(e *record.Experiment, o *record.Outcome) string {
	state := "Unconfirmed"
	switch e.State() {
	case record.Failed:
		cause, _, _ := strings.Cut(e.Failure, "\n")
		return fmt.Sprintf("Failed after %s: %s.", Count(len(e.Runs), "run"), cause)
	case record.Running:
		state = fmt.Sprintf("Running, with %d of up to %d runs done", len(e.Runs), cmp.Or(e.Standing.Most, e.RunLimit()+2*e.Plan.Confirm))
	case record.Stopped:
		state = "Stopped after " + Count(len(e.Runs), "run")
	}
	if e.State() == record.Finished && len(e.Stage(record.Search)) == 0 {
		return state + ": the budget ran out before any setting was tried."
	}
	if len(o.Candidate) == 0 || o.Expected == nil {
		return state + ": nothing looks better than the baseline so far."
	}
	change, known := Expected(e, o.Expected)
	if !known {
		return fmt.Sprintf("%s: the search expects %s to keep within the limits, but no fresh runs have proved that.", state, Describe(o.Candidate))
	}
	return fmt.Sprintf("%s: the search expects %s to change %s %s, but no fresh runs have proved that.",
		state, Describe(o.Candidate), e.Plan.Objective.Metric, change.phrase())
}

// Next returns the command that takes the experiment further, or "" if it needs none or cannot be resumed here.
func (r *Report) Next() string {
	switch {
	case r.uploaded || r.State == record.Running:
		return ""
	case r.State != record.Finished:
		return "gotune resume " + r.ID
	case r.Sweep != nil && r.Sweep.Gate != nil && r.Sweep.Gate.RunsNeeded > 0 && r.Sweep.Gate.RunsNeeded <= mostRepeats:
		return fmt.Sprintf("gotune resume %s --runs %d", r.ID, r.Sweep.Gate.RunsNeeded)
	case r.Versus != nil && r.Versus.Needed > 0 && !r.Versus.Failed():
		return "gotune resume " + r.ID + " --budget +" + roundUp(r.Versus.Needed+r.Versus.buildTime)
	case r.Sweep != nil || r.Versus != nil || r.TooSmallToProve():
		return ""
	case r.Verdict == record.Inconclusive && r.PairsNeeded == 0: // the budget ended the search
		return "gotune resume " + r.ID + " --budget 0"
	case r.Verdict == record.Inconclusive:
		return fmt.Sprintf("gotune resume %s --confirm %d", r.ID, r.PairsNeeded)
	case r.Verdict == record.Unconfirmed && len(r.Candidate) == 0:
		return "gotune resume " + r.ID + " --budget 0"
	case r.Verdict == record.Unconfirmed:
		return fmt.Sprintf("gotune resume %s --confirm %d", r.ID, tune.DefaultConfirm)
	}
	return ""
}

// TooSmallToProve reports whether a search is inconclusive, and would need more pairs than are worth running.
func (r *Report) TooSmallToProve() bool {
	return r.Verdict == record.Inconclusive && r.PairsNeeded > mostRepeats
}
