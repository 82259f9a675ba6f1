package simulate

import (
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// inputVariable holds the index of a trial's input.
const inputVariable = "INPUT"

// Each returns the problem that has these as its inputs. Its knobs and its noise are the first one's.
func Each(inputs ...*Problem) *Problem {
	p := *inputs[0]
	p.Inputs = inputs
	return &p
}

// addInputs gives a plan the problem's inputs, if it has any.
func (p *Problem) addInputs(plan *record.Plan) {
	if len(p.Inputs) == 0 {
		return
	}
	plan.Each = &record.Each{Name: inputVariable}
	for i, in := range p.Inputs {
		t, value := plan.Target, strconv.Itoa(i)
		t.Variables = space.Settings{inputVariable: value}
		plan.Each.Inputs = append(plan.Each.Inputs, record.Input{Value: value, Target: t, Size: in.Size})
	}
	plan.Target = plan.Each.Inputs[0].Target
}

// InputOf returns the index of a trial's input.
func InputOf(spec trial.Spec) int {
	i, _ := strconv.Atoi(spec.Target.Variables[inputVariable])
	return i
}

// truthOf returns what a trial does on its input.
func (p *Problem) truthOf(spec trial.Spec) Truth {
	if len(p.Inputs) > 0 {
		p = p.Inputs[InputOf(spec)]
	}
	return p.Truth(spec.Settings)
}

// Scaled returns p on an input that is so many times as large, with a live heap that is liveGrowth times as large.
func (p Program) Scaled(size, liveGrowth float64) Program {
	p.Work, p.Allocated, p.Live = size*p.Work, size*p.Allocated, liveGrowth*p.Live
	return p
}
