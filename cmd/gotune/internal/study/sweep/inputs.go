package sweep

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// Several inputs are one more knob of a sweep, under their own name, whose values each have a reference.

// inputOf returns the index of a cell's input, or -1 if the plan does not have it.
func inputOf(p record.Plan, cell space.Settings) int {
	if p.Each == nil {
		return 0
	}
	return slices.Index(p.Each.Values(), cell[p.Each.Name])
}

// WithInput returns the target of a cell's input, and the cell's other settings.
func WithInput(p record.Plan, cell space.Settings) (trial.Target, space.Settings) {
	if p.Each == nil {
		return p.Target, cell
	}
	return p.On(inputOf(p, cell)).Target, with(cell, p.Each.Name, "")
}

// On returns a plan in which every cell runs one input's target.
func On(p record.Plan, input int) record.Plan {
	one := p.On(input)
	if p.Each != nil {
		one.Each = &record.Each{Name: p.Each.Name} // the cells still have a value of it, which is no setting
	}
	return one
}

// An Overall is one combination of the knobs, on all the inputs.
type Overall struct {
	// Settings holds those that vary, and Cells the index of its cell on each input.
	Settings space.Settings `json:"settings"`
	Cells    []int          `json:"cells"`
	// Ratio is the geometric mean of those cells' ratios. It is nil for a reference, and if one of them has none.
	Ratio *stats.Interval `json:"ratio"`
	// Mark is Better only if every input is also shown to lose less than [record.Tolerance].
	Mark Mark `json:"mark,omitempty"`
	// Objection names an input that stands in the way of that, as in "worse on N=10".
	Objection string `json:"objection,omitempty"`
}

func (a *Analysis) overall(e *record.Experiment, finished bool) (all []Overall) {
	each := e.Plan.Each
	if each == nil {
		return nil
	}
	places := map[string]int{}
	for i, c := range a.Cells {
		settings := with(Varying(e.Plan.Knobs, c.Settings), each.Name, "")
		if _, seen := places[settings.Key()]; !seen {
			places[settings.Key()], all = len(all), append(all, Overall{Settings: settings})
		}
		o := &all[places[settings.Key()]]
		o.Cells = append(o.Cells, i)
	}
	for i := range all {
		a.combine(e, &all[i], finished)
	}
	return all
}

func (a *Analysis) combine(e *record.Experiment, o *Overall, finished bool) {
	objective := e.Plan.Objective
	tolerated := trial.Constraint{Bound: 1 + record.Tolerance}
	if objective.Maximize {
		tolerated = trial.Constraint{Bound: 1 - record.Tolerance, AtLeast: true}
	}
	var parts []stats.Part
	var doubt string
	for _, i := range o.Cells {
		c := a.Cells[i]
		on := " on " + e.Plan.Each.Label(inputOf(e.Plan, c.Settings))
		switch {
		case c.Failed() || len(c.Breaks) > 0 || c.Mark == Worse:
			o.Objection = c.Remark() + on
		case c.Reference != i && !inside(c.Change, tolerated):
			doubt = "may be worse" + on
		}
		if c.Ratio != nil {
			before, _ := Paired(a.Cells[c.Reference], c, objective.Metric)
			parts = append(parts, stats.Part{Ratio: *c.Ratio, Pairs: len(before)})
		}
	}
	if len(parts) < len(o.Cells) {
		return
	}
	o.Ratio = bounded(stats.Overall(parts, a.Level))
	switch r := o.Ratio; {
	case r == nil || !finished || r.Low <= 1 && r.High >= 1:
	case r.Low > 1 != objective.Maximize:
		o.Mark = Worse
	case o.Objection == "" && doubt == "":
		o.Mark = Better
	case o.Objection == "":
		o.Objection = doubt
	}
}
