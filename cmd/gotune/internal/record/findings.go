package record

import (
	"cmp"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// A Group is the runs that had one setting.
type Group struct {
	Settings space.Settings
	Runs     []Run
}

// Groups sorts runs by their settings, in the order that each first came up.
func Groups(runs []Run) []Group {
	var groups []Group
	places := map[string]int{}
	for _, r := range runs {
		key := r.Settings.Key()
		i, ok := places[key]
		if !ok {
			i, places[key], groups = len(groups), len(groups), append(groups, Group{Settings: r.Settings})
		}
		groups[i].Runs = append(groups[i].Runs, r)
	}
	return groups
}

// Failed counts the group's runs that failed.
func (g Group) Failed() (n int) {
	for _, r := range g.Runs {
		if r.Result.Status.Failed() {
			n++
		}
	}
	return n
}

// Promising returns at most so many settings that a new experiment should try first: this one's pick, what it
// expected of more memory, and then the best of those that beat the baseline. They are leads and not evidence,
// since the program or the machine may have changed.
func (e *Experiment) Promising(most int) []space.Settings {
	baseline := e.Stage(Baseline)
	if e.Plan.Sweep != nil {
		key := e.Plan.Knobs.Baseline().Key()
		baseline = slices.DeleteFunc(e.Stage(Swept), func(r Run) bool { return r.Settings.Key() != key })
	}
	if len(baseline) == 0 {
		return nil
	}
	var leads []space.Settings
	seen := map[string]bool{baseline[0].Settings.Key(): true}
	add := func(changes space.Settings) {
		if settings := baseline[0].Settings.With(changes); !seen[settings.Key()] {
			seen[settings.Key()], leads = true, append(leads, settings)
		}
	}
	if o := e.Outcome; o != nil {
		if o.Rejected == "" {
			add(o.Candidate)
		}
		seen[baseline[0].Settings.With(o.Candidate).Key()] = true
		if o.MoreMemory != nil {
			add(o.MoreMemory.Settings)
		}
	} else if e.Standing.Leader != nil {
		add(e.Standing.Leader.Settings)
	}

	if e.Plan.Each != nil { // runs on different inputs do not compare
		return leads[:min(len(leads), most)]
	}
	objective := e.Plan.Objective
	loss := func(runs []Run) float64 {
		mean := stats.GeoMean(Values(runs, objective.Metric))
		if objective.Maximize {
			return -mean
		}
		return mean
	}
	groups := slices.DeleteFunc(Groups(e.Stage(Search, Swept)), func(g Group) bool {
		return g.Failed() > 0 || len(Values(g.Runs, objective.Metric)) == 0 || len(Values(baseline, objective.Metric)) > 0 && loss(g.Runs) >= loss(baseline)
	})
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(loss(a.Runs), loss(b.Runs)) })
	for _, g := range groups {
		add(g.Settings)
	}
	return leads[:min(len(leads), most)]
}
