package search

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// maxGrid is the largest space that is weighed whole. A larger one is sampled, and then explored near the
	// most promising samples.
	maxGrid = 320
	// drawnOptions is how many options are drawn evenly from a large space.
	drawnOptions = 64
	// rounds and stepsPerRound size the exploration. They trade the time that a choice takes for how exactly the
	// best point of a large space is found.
	rounds, stepsPerRound = 4, 48
)

// propose returns the option that s stands for, or nil if it is ruled out.
func (b *belief) propose(s space.Settings) *option {
	if b.Complete != nil {
		if s = b.Complete(s); s == nil {
			return nil
		}
	}
	return b.option(s)
}

// grid returns every option, or nil if there are too many.
func (b *belief) grid() []*option {
	all := []space.Settings{{}}
	for i := range b.dimensions {
		d := &b.dimensions[i]
		values := d.choices(maxGrid)
		if values == nil || len(all)*len(values) > maxGrid {
			return nil
		}
		var wider []space.Settings
		for _, s := range all {
			for _, value := range values {
				wider = append(wider, maps.Clone(s))
				d.set(wider[len(wider)-1], value)
			}
		}
		all = wider
	}
	options := make([]*option, len(all))
	for i, s := range all {
		options[i] = b.propose(s)
	}
	return distinct(options)
}

// drawn returns up to n options, each knob spread evenly over its values: a Latin hypercube.
func (b *belief) drawn(n int) []*option {
	all := make([]space.Settings, n)
	for i := range all {
		all[i] = space.Settings{}
	}
	for i := range b.dimensions {
		d := &b.dimensions[i]
		for j, cell := range b.rand.Perm(n) {
			value := d.At((float64(cell) + b.rand.Float64()) / float64(n))
			if b.Optional && len(d.Values) > 0 && b.rand.IntN(len(d.Values)+1) == 0 {
				value = d.Baseline
			}
			d.set(all[j], value)
		}
	}
	options := make([]*option, n)
	for i, s := range all {
		options[i] = b.propose(s)
	}
	return distinct(options)
}

// near returns an option with one or more of from's knobs moved by about reach.
func (b *belief) near(from *option, reach float64) *option {
	s, certain := maps.Clone(from.settings), b.rand.IntN(len(b.dimensions))
	for i := range b.dimensions {
		d := &b.dimensions[i]
		outside := s[d.Name] == d.Baseline && !d.optional
		switch {
		case i != certain && !outside && b.rand.IntN(len(b.dimensions)+1) != 0:
		case d.optional && b.rand.IntN(10) == 0:
			d.set(s, d.Baseline)
		case d.Kind == space.Word || b.rand.IntN(4) == 0:
			d.set(s, d.At(b.rand.Float64()))
		default:
			step := max(reach, 1/float64(cmp.Or(len(d.Values), 1000)))
			d.set(s, d.At(from.x[d.feature]+step*b.rand.NormFloat64()))
		}
	}
	return b.propose(s)
}

// undone returns from with each changed knob in turn put back as the baseline has it.
func (b *belief) undone(from *option) []*option {
	var options []*option
	for i := range b.dimensions {
		if d := &b.dimensions[i]; d.optional && from.settings[d.Name] != d.Baseline {
			s := maps.Clone(from.settings)
			d.set(s, d.Baseline)
			options = append(options, b.propose(s))
		}
	}
	return distinct(options)
}

// candidates returns assessed options that take in the most promising of the whole space.
func (b *belief) candidates() []*option {
	options := append(b.known(), b.baseline)
	if grid := b.grid(); grid != nil {
		return b.assess(distinct(append(options, grid...)))
	}
	options = b.assess(distinct(append(options, b.drawn(drawnOptions)...)))
	reach := 0.25
	for range rounds {
		leaders := b.leaders(options, 2, 0, 2)
		if len(leaders) == 0 {
			break
		}
		for i := range stepsPerRound {
			options = append(options, b.near(leaders[i%len(leaders)], reach))
		}
		options, reach = b.assess(distinct(append(options, b.undone(leaders[0])...))), reach*0.6
	}
	return options
}

// leaders returns the n allowed options that promise most, for each degree of optimism in standard deviations.
func (b *belief) leaders(options []*option, n int, optimisms ...float64) []*option {
	allowed := slices.DeleteFunc(slices.Clone(options), func(o *option) bool { return !o.allowed || o.excessive })
	fallback := b.fallback()
	var leaders []*option
	for _, optimism := range optimisms {
		promise := func(o *option) float64 {
			gain := fallback - o.mean + optimism*o.deviation
			return min(gain, gain*o.holds())
		}
		slices.SortStableFunc(allowed, func(x, y *option) int { return cmp.Compare(promise(y), promise(x)) })
		taken := min(n, len(allowed))
		leaders, allowed = append(leaders, allowed[:taken]...), allowed[taken:]
	}
	return leaders
}
