package report

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// Any run may stall, for a cause that has nothing to do with its setting, and the usual noise does
// not tell how badly. So no effect may rest on one bad run.

// weigh compares two finished settings. Their difference is shown only if it remains without the
// worst run of the worse one.
func (v *tuneView) weigh(from, to *setting, test func(a, b *setting) bool) contrast {
	c := contrast{from: from, to: to, shown: v.differ(from, to, test)}
	if !c.shown || v.judged(from, to) {
		return c
	}
	better, worse := v.sides(c)
	rest := v.withoutWorstRun(worse)
	c.shown = rest.finished() && v.better(better.mean, rest.mean) && test(better, rest)
	c.lone = !c.shown
	return c
}

func (v *tuneView) sides(c contrast) (better, worse *setting) {
	if v.gains(c.from, c.to) {
		return c.to, c.from
	}
	return c.from, c.to
}

func (v *tuneView) withoutWorstRun(s *setting) *setting {
	values := slices.Sorted(slices.Values(s.values))
	if !v.Plan.Objective.Maximize {
		slices.Reverse(values)
	}
	return &setting{values: values[1:], mean: stats.GeoMean(values[1:])}
}

// corroborate shows each lone contrast of a knob that other runs bear out.
func (v *tuneView) corroborate(f *effect, test func(a, b *setting) bool) {
	found := slices.DeleteFunc(slices.Clone(f.contrasts), func(c contrast) bool { return !c.shown && !c.lone })
	for i, c := range f.contrasts {
		agrees := func(other contrast) bool { return v.agree(f, c, other) }
		if c.lone && (slices.ContainsFunc(found, agrees) || v.undoesGain(c, test)) {
			f.contrasts[i].shown, f.contrasts[i].lone = true, false
		}
	}
}

// undoesGain reports whether c takes one change out of a confirmed candidate, and so comes back to
// the baseline's result. That run needs no stall to explain it.
func (v *tuneView) undoesGain(c contrast, test func(a, b *setting) bool) bool {
	return v.outcome.Verdict == record.Improved && c.to == v.candidate && v.gains(c.from, c.to) &&
		v.baseline.finished() && !test(v.baseline, c.from)
}

// agree reports whether two contrasts say the same of a knob, from different bad runs. For numbers,
// that is the direction in which it gets worse. Words have no order, so they must share a value.
func (v *tuneView) agree(f *effect, a, b contrast) bool {
	goodA, badA := v.sides(a)
	goodB, badB := v.sides(b)
	if f.knob.Kind == space.Word {
		return badA != badB && (f.name(badA) == f.name(badB) || f.name(goodA) == f.name(goodB))
	}
	return badA != badB && f.position(badA) > f.position(goodA) == (f.position(badB) > f.position(goodB))
}

// mayHaveStalled reports whether one stalled run could explain how s differs from the baseline.
func (v *tuneView) mayHaveStalled(s *setting, test func(a, b *setting) bool) bool {
	if !s.finished() || !v.baseline.finished() {
		return false
	}
	c := v.weigh(v.baseline, s, test)
	return c.lone && !v.explained(c)
}

// explained reports whether the knobs' effects bear out a lone contrast: the value that one of them
// has on its worse side is shown to be a bad one.
func (v *tuneView) explained(c contrast) bool {
	better, worse := v.sides(c)
	for _, f := range v.effects {
		for _, known := range f.contrasts {
			if !known.shown || f.name(worse) == f.name(better) {
				continue
			}
			if _, bad := v.sides(known); f.name(bad) == f.name(worse) {
				return true
			}
		}
	}
	return false
}
