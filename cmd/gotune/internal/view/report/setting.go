package report

import (
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// A setting is one combination of the knobs' values, with its runs from the baseline stage and the
// search. A runtime variable that is unset counts as its default.
type setting struct {
	// labels holds the value of each of [tuneView.varied].
	labels []string
	runs   []record.Run
	// values holds the objective of the runs that succeeded, and mean their geometric mean.
	values []float64
	mean   float64
}

func (s *setting) finished() bool { return len(s.values) > 0 }

// labelsOf returns the value that settings give each of the knobs that varied.
func (v *tuneView) labelsOf(settings space.Settings) []string {
	labels := make([]string, len(v.varied))
	for k, l := range v.varied {
		labels[k] = l.label(settings[l.knob.Name])
	}
	return labels
}

// keyWithout returns a key that is equal for labels that differ only in the given knobs.
func keyWithout(labels []string, knobs ...int) string {
	labels = slices.Clone(labels)
	for _, k := range knobs {
		labels[k] = ""
	}
	return strings.Join(labels, "\x00")
}

// groupSettings sorts runs into settings, in the order that each first came up.
func (v *tuneView) groupSettings(runs []record.Run) []*setting {
	var settings []*setting
	byKey, baselineFinished := map[string]*setting{}, v.BaselineFinished()
	for _, r := range runs {
		labels := v.labelsOf(r.Settings)
		key := keyWithout(labels)
		if !baselineFinished && r.Settings.Key() == v.baselineKey {
			key += "\x00" // no other run may stand in for a baseline that failed
		}
		if byKey[key] == nil {
			byKey[key] = &setting{labels: labels}
			settings = append(settings, byKey[key])
		}
		byKey[key].runs = append(byKey[key].runs, r)
	}
	for _, s := range settings {
		s.values = record.Values(s.runs, v.metric)
		s.mean = stats.GeoMean(s.values)
	}
	return settings
}

// find returns the setting that makes these changes to the baseline. It has no runs if none did.
func (v *tuneView) find(changes space.Settings) *setting {
	labels := v.labelsOf(v.outcome.Space.Baseline().With(changes))
	for _, s := range v.settings {
		if slices.Equal(s.labels, labels) {
			return s
		}
	}
	return &setting{labels: labels}
}

// groupWithout sorts the settings into groups whose members differ only in the given knobs.
func (v *tuneView) groupWithout(knobs ...int) [][]*setting {
	return v.groupBy(func(s *setting) string { return keyWithout(s.labels, knobs...) })
}

// groupBy sorts the settings into groups with the same key.
func (v *tuneView) groupBy(keyOf func(*setting) string) [][]*setting {
	var groups [][]*setting
	places := map[string]int{}
	for _, s := range v.settings {
		key := keyOf(s)
		if _, seen := places[key]; !seen {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], s)
	}
	return groups
}

// others names the changes that s makes to the baseline, apart from those to the given knobs.
func (v *tuneView) others(s *setting, knobs ...int) string {
	changes := space.Settings{}
	for k, l := range v.varied {
		if s.labels[k] != v.baseline.labels[k] && !slices.Contains(knobs, k) {
			changes[l.knob.Name] = s.labels[k]
		}
	}
	return changes.Line()
}

// ending says how runs ended of which none succeeded.
func ending(runs []record.Run) string {
	cut := 0
	for _, r := range runs {
		if r.Result.Status == trial.Outrun {
			cut++
		}
	}
	switch cut {
	case 0:
		return "failed"
	case len(runs):
		return "was cut short as too slow"
	}
	return "failed or was cut short"
}

// objection says what rules out a setting that has finished a run, or is empty if nothing does.
func (v *tuneView) objection(s *setting) string {
	o := v.outcome
	if s == v.candidate && (o.Rejected != "" || o.Verdict.Recommends()) {
		return o.Rejected
	}
	if failed := (record.Group{Runs: s.runs}).Failed(); failed > 0 {
		return "failed in " + Count(failed, "other run")
	}
	if bound, broken := v.brokenBound(s.runs...); broken {
		return "breaks " + bound.String()
	}
	for _, f := range []*record.Forecast{o.NextStep, o.MoreMemory} {
		if f != nil && f.Outgrows && v.find(f.Settings) == s {
			return "is not predicted to be safe on a larger input"
		}
	}
	return ""
}
