package record

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// MaxInputs bounds an experiment's inputs. Each needs a baseline and pairs of its own.
const MaxInputs = 16

// Tolerance is the loss on one input, as a share of its objective, that a confirmation must rule out. No test can show
// a loss to be zero, and halving this takes four times the pairs on an input that the settings leave as it is.
const Tolerance = 0.05

// Each gives a plan several inputs, which get one answer. The plan's own Target is the first one's.
type Each struct {
	// Name is that of the placeholder or the variable.
	Name   string  `json:"name"`
	Inputs []Input `json:"inputs"`
}

// An Input is one of the things that the program is run on.
type Input struct {
	Value string `json:"value"`
	// Target is the plan's with the value filled in, and calibrated for it.
	Target trial.Target `json:"target"`
	// Size is the bytes in the file that the value names, or else the number that it is. It is zero unless all the
	// inputs have one of the same sort.
	Size float64 `json:"size,omitempty"`
}

// Label names an input, as in "N=1000". It is empty if there is no such input, or if e is nil.
func (e *Each) Label(input int) string {
	if e == nil || input < 0 || input >= len(e.Inputs) {
		return ""
	}
	return e.Name + "=" + shell.Quote(e.Inputs[input].Value)
}

// Clone returns a copy whose inputs can be changed, or nil for nil.
func (e *Each) Clone() *Each {
	if e == nil {
		return nil
	}
	return &Each{Name: e.Name, Inputs: slices.Clone(e.Inputs)}
}

// Values returns the value of each input.
func (e *Each) Values() (values []string) {
	for _, in := range e.Inputs {
		values = append(values, in.Value)
	}
	return values
}

// Inputs counts the plan's inputs. A plan without [Each] has one.
func (p Plan) Inputs() int {
	if p.Each == nil {
		return 1
	}
	return max(len(p.Each.Inputs), 1)
}

// On returns the plan for one of its inputs alone.
func (p Plan) On(input int) Plan {
	if p.Each != nil && input >= 0 && input < len(p.Each.Inputs) {
		p.Target = p.Each.Inputs[input].Target
	}
	p.Each = nil
	return p
}

// Targets returns the plan's own target and each input's, for a change that concerns them all.
func (p *Plan) Targets() []*trial.Target {
	targets := []*trial.Target{&p.Target}
	for i := 0; p.Each != nil && i < len(p.Each.Inputs); i++ {
		targets = append(targets, &p.Each.Inputs[i].Target)
	}
	return targets
}

// An Effect is what a confirmation showed of the candidate on one input.
type Effect string

// The effects.
const (
	// Better is a proved gain.
	Better Effect = "better"
	// NoWorse means that a loss of [Tolerance] was ruled out.
	NoWorse Effect = "no-worse"
	// Worse is a proved loss.
	Worse Effect = "worse"
	// Unproved means that the pairs showed none of these.
	Unproved Effect = "unproved"
)

// An InputOutcome is the part of an [Outcome] that each input has for itself. Its fields mean what they do there.
type InputOutcome struct {
	// Effect is empty until the candidate has been judged.
	Effect      Effect             `json:"effect,omitempty"`
	Ratio       *stats.Interval    `json:"ratio"`
	Level       float64            `json:"level,omitempty"`
	Constraints []trial.Constraint `json:"constraints,omitempty"`
	Broken      string             `json:"broken,omitempty"`
	Growth      *Growth            `json:"growth,omitempty"`
	Leak        *Leak              `json:"leak,omitempty"`
	Headroom    *Headroom          `json:"headroom,omitempty"`
}

// On returns the experiment as one of its inputs saw it: that input's target, runs and figures. Whatever reads an
// experiment with one input can read this. The runs keep their Index, and its only confirmation is the current one.
func (e *Experiment) On(input int) *Experiment {
	if e.Plan.Each == nil {
		return e
	}
	confirmFrom := len(e.Runs)
	if current := e.Confirmation(); len(current) > 0 {
		confirmFrom = current[0].Index
	}
	one := *e
	one.Plan, one.Runs, one.Pending, one.ConfirmFrom = e.Plan.On(input), OnInput(e.Runs, input), nil, 0
	for _, r := range one.Runs {
		if r.Index < confirmFrom {
			one.ConfirmFrom++
		}
	}
	for _, b := range e.Pending {
		if b.Runs = OnInput(b.Runs, input); len(b.Runs) > 0 {
			one.Pending = append(one.Pending, b)
		}
	}
	if e.Outcome != nil {
		o, own := *e.Outcome, InputOutcome{Constraints: e.Plan.Constraints}
		if input < len(o.Inputs) {
			own = o.Inputs[input]
		}
		o.Ratio, o.Level, o.Constraints, o.Broken = own.Ratio, own.Level, own.Constraints, own.Broken
		o.Growth, o.Leak, o.Headroom = own.Growth, own.Leak, own.Headroom
		o.Absolute, o.MoreMemory, o.NextStep, o.Inputs = nil, nil, nil, nil
		one.Outcome = &o
	}
	return &one
}

// OnInput returns those of the runs that had that input.
func OnInput(runs []Run, input int) []Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return r.Input != input })
}

// Mean returns the geometric mean of a metric in which each input counts alike, however many of the runs it has.
func Mean(runs []Run, metric string) float64 {
	var means []float64
	for input := range MaxInputs {
		if values := Values(OnInput(runs, input), metric); len(values) > 0 {
			means = append(means, stats.GeoMean(values))
		}
	}
	return stats.GeoMean(means)
}
