package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// An effect is what the runs show of one knob.
//
// A search changes several knobs at once and favours good values, so means would credit a knob with
// the others' gains, and so would a model that has the wrong form. Every figure therefore compares
// two settings that were run and differ in this knob alone.
type effect struct {
	levels
	// index is the knob's place in [tuneView.varied].
	index int
	// series are the groups of settings that differ only in this knob.
	series    [][]*setting
	contrasts []contrast
	// trend is 1 or -1 if no contrast is shown, but over all runs the objective rises or falls
	// with the knob.
	trend int
}

// A contrast compares two finished settings that differ in one knob.
type contrast struct {
	from, to *setting
	// shown says that neither noise nor one stalled run explains the difference.
	shown bool
	// lone says that noise does not explain it, but that it rests on one bad run.
	lone bool
}

// size orders contrasts by how much they change. It is at most 2, whatever the values' signs.
func (c contrast) size() float64 {
	return math.Abs(c.to.mean-c.from.mean) / max(math.Abs(c.to.mean), math.Abs(c.from.mean), math.SmallestNonzeroFloat64)
}

// shown returns the contrasts that are shown, the largest first.
func (f *effect) shown() []contrast {
	shown := slices.DeleteFunc(slices.Clone(f.contrasts), func(c contrast) bool { return !c.shown })
	slices.SortStableFunc(shown, func(a, b contrast) int { return cmp.Compare(b.size(), a.size()) })
	return shown
}

// findEffects returns the effect of each knob that varied.
func (v *tuneView) findEffects() []*effect {
	var effects []*effect
	comparisons := 0
	for k, l := range v.varied {
		f := &effect{levels: l, index: k, series: v.groupWithout(k)}
		for _, series := range f.series {
			slices.SortStableFunc(series, func(a, b *setting) int { return cmp.Compare(l.of(a.runs[0]), l.of(b.runs[0])) })
			f.contrasts = append(f.contrasts, v.contrasts(k, series)...)
		}
		comparisons += len(f.contrasts)
		effects = append(effects, f)
	}
	differ := v.noise.test(comparisons)
	for _, f := range effects {
		for i, c := range f.contrasts {
			f.contrasts[i] = v.weigh(c.from, c.to, differ)
		}
		v.corroborate(f, differ)
		if len(f.shown()) == 0 {
			f.trend = v.trend(f)
		}
	}
	return effects
}

// contrasts compares each finished setting of a series with the one in which knob k is as in the
// baseline, or else with the first.
func (v *tuneView) contrasts(k int, series []*setting) (contrasts []contrast) {
	finished := slices.DeleteFunc(slices.Clone(series), func(s *setting) bool { return !s.finished() })
	from := max(slices.IndexFunc(finished, func(s *setting) bool { return s.labels[k] == v.baseline.labels[k] }), 0)
	for i, s := range finished {
		if i != from {
			contrasts = append(contrasts, contrast{from: finished[from], to: s})
		}
	}
	return contrasts
}

// judged reports whether confirmation compared these two settings. Its figure then replaces the
// search's, which was chosen for being good.
func (v *tuneView) judged(from, to *setting) bool {
	return from == v.baseline && to == v.candidate && from != to && v.outcome.Ratio != nil
}

// differ reports whether two finished settings are shown to differ: by the verdict if it is about
// them, and otherwise by the test.
func (v *tuneView) differ(from, to *setting, test func(a, b *setting) bool) bool {
	if !v.judged(from, to) {
		return test(from, to)
	}
	o := v.outcome
	if o.Verdict == record.Improved {
		return true
	}
	undecided := o.Rejected == "" && !o.Verdict.Recommends() && v.better(o.Ratio.Estimate, 1)
	return !undecided && (o.Ratio.Low > 1+minEffect || o.Ratio.High < 1-minEffect)
}

// change returns the change from one finished setting to another.
func (v *tuneView) change(from, to *setting) Change {
	if v.judged(from, to) {
		return v.report.Change()
	}
	return changeBetween(from.mean, to.mean, v.unit)
}

// gains reports whether going from one finished setting to another improves the objective.
func (v *tuneView) gains(from, to *setting) bool {
	if v.judged(from, to) {
		return v.better(v.outcome.Ratio.Estimate, 1)
	}
	return v.better(to.mean, from.mean)
}
