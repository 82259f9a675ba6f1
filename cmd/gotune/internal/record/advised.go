package record

import (
	"errors"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// Predicted is the verdict of stored advice, whatever it says: nothing in it was put to the test.
const Predicted Verdict = "predicted"

// Advised is the stage of a run that only carries one workload's advice.
const Advised Stage = "advised"

// FromAdvice returns advice in the form in which it is stored, listed and uploaded. Each workload
// takes the place of a run, so that a fleet of any size is uploaded in parts.
func FromAdvice(r *advice.Record) *Experiment {
	header := *r
	header.Workloads = nil
	e := &Experiment{ID: r.ID, Created: r.Created, AdviceHeader: &header, Outcome: &Outcome{Verdict: Predicted}}
	for i := range r.Workloads {
		e.Runs = append(e.Runs, Run{Index: i, Stage: Advised, Workload: &r.Workloads[i]})
	}
	return e
}

// Advice undoes [FromAdvice]. It returns nil for any other experiment.
func (e *Experiment) Advice() *advice.Record {
	if e.AdviceHeader == nil {
		return nil
	}
	r := *e.AdviceHeader
	r.ID, r.Created, r.Workloads = e.ID, e.Created, []advice.Workload{}
	for _, run := range e.Runs {
		if run.Workload != nil {
			r.Workloads = append(r.Workloads, *run.Workload)
		}
	}
	if e.Outcome == nil {
		r.Warnings = append([]string{"Its upload is not complete, so workloads are missing."}, r.Warnings...)
	}
	return &r
}

// OnlyWorkload returns advice with only the workload of that name, or for the empty name, e itself.
func (e *Experiment) OnlyWorkload(name string) (*Experiment, error) {
	if name == "" {
		return e, nil
	}
	r := e.Advice()
	if r == nil {
		return nil, hint.Usage(hint.With(errors.New(e.ID+" is not advice, so it has no workloads"), "leave out --workload"))
	}
	w, err := r.Find(name)
	if err != nil {
		return nil, err
	}
	only := *e
	only.Runs = []Run{{Stage: Advised, Workload: w}}
	return &only, nil
}

// RefuseAdvice returns an error if e is advice, for what needs measured runs.
func (e *Experiment) RefuseAdvice() error {
	if e.AdviceHeader == nil {
		return nil
	}
	return hint.Usage(hint.With(errors.New(e.ID+" is advice, which has no runs"),
		"'gotune show %s' has the line that would prove it, and 'gotune advise --verify %[1]s' looks at it again", e.ID))
}

func adviceTitle(s advice.Source) string {
	title := "advise " + s.Address
	if s.Selector != "" {
		title = fmt.Sprintf("%s {%s}", title, s.Selector)
	}
	return shell.Shorten(title, 200)
}
