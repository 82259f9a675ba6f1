package record

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// A State says whether an experiment has more to do.
type State string

// The states. A stopped experiment and a failed one can be resumed.
const (
	Running  State = "running"
	Stopped  State = "stopped"
	Failed   State = "failed"
	Finished State = "finished"
)

// State returns the experiment's state.
func (e *Experiment) State() State {
	switch {
	case e.Failure != "":
		return Failed
	case e.Outcome != nil && !e.Outcome.Interrupted:
		return Finished
	case e.Outcome == nil && e.Live:
		return Running
	}
	return Stopped
}

// Title names the experiment's target in a line.
func (e *Experiment) Title() string {
	if c := e.Plan.Comparison; c != nil {
		// The sides stand for {binary}.
		what := strings.TrimPrefix(e.targetTitle(), shell.Quote(trial.BinaryPlaceholder))
		return strings.TrimSuffix(c.New.Name+" against "+c.Old.Name+": "+strings.TrimSpace(what), ": ")
	}
	return e.targetTitle()
}

func (e *Experiment) targetTitle() string {
	t := e.Plan.Target
	switch {
	case e.AdviceHeader != nil:
		return adviceTitle(e.AdviceHeader.Source)
	case e.Plan.Each != nil:
		return fmt.Sprintf("%s, and %d more of %s", e.On(0).targetTitle(), e.Plan.Inputs()-1, e.Plan.Each.Name)
	case e.Plan.IsLab():
		return "lab " + e.Plan.Sweep.Study
	case t.Benchmark != nil && t.Benchmark.Pattern == ".":
		return "all benchmarks in " + cmp.Or(t.Benchmark.Package, ".")
	case t.Benchmark != nil:
		return t.Benchmark.Pattern + " in " + cmp.Or(t.Benchmark.Package, ".")
	case len(t.Command) == 0:
		return ""
	}
	const longest = 200 // a script given as an argument can be pages long
	return shell.Shorten(shell.Line(nil, append([]string{path.Base(t.Command[0])}, t.Command[1:]...)), longest)
}

// An Entry is an experiment's line in a list. It is stored beside the experiment, so that a list reads no runs.
type Entry struct {
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	Project string    `json:"project"`
	Title   string    `json:"title"`
	Host    string    `json:"host"`
	State   State     `json:"state"`
	// Runs counts the finished runs, and Most is the most that an unfinished experiment will have.
	Runs      int    `json:"runs"`
	Most      int    `json:"most,omitempty"`
	Objective string `json:"objective"`
	// Cells counts those of a sweep.
	Cells int `json:"cells,omitempty"`
	// Verdict is empty until the experiment has finished.
	Verdict  Verdict         `json:"verdict,omitempty"`
	Settings space.Settings  `json:"settings"`
	Ratio    *stats.Interval `json:"ratio"`
	// Absolute is set if the ratio is against a baseline of zero or less.
	Absolute *AbsoluteChange `json:"absolute,omitempty"`
	Uploaded bool            `json:"uploaded,omitempty"`
}

// Entry returns the experiment's line in a list.
func (e *Experiment) Entry() Entry {
	entry := Entry{
		ID: e.ID, Created: e.Created, Project: e.Plan.Project, Title: e.Title(), Host: e.Host.Name, State: e.State(),
		Runs: len(e.Runs), Most: e.Standing.Most, Objective: e.Plan.Objective.Metric, Settings: space.Settings{}, Uploaded: e.Uploaded,
	}
	if e.Plan.Sweep != nil {
		entry.Cells = len(e.Plan.Sweep.Cells)
	}
	if o := e.Outcome; entry.State == Finished {
		entry.Verdict, entry.Ratio, entry.Most = o.Verdict, o.Ratio, 0
		entry.Absolute, entry.Objective = o.Absolute, cmp.Or(o.Metric, entry.Objective)
		if o.Verdict.Recommends() {
			entry.Settings = entry.Settings.With(o.Candidate)
		}
	}
	return entry
}

// Recommends reports whether the verdict is to deploy the candidate.
func (v Verdict) Recommends() bool { return v == Improved || v == Rescued }
