package record

import "github.com/gotune/gotune/cmd/gotune/internal/record/trial"

// An Obstacle is why a case of a comparison is run in plain pairs, and not by a sharper [trial.Pairing].
type Obstacle string

// The obstacles that the plan or the machine shows.
const (
	Unobservable Obstacle = "unobservable"
	HasQuota     Obstacle = "quota"
	HasLines     Obstacle = "shell-lines"
	OwnMetric    Obstacle = "own-metric"
	HasBound     Obstacle = "constraint"
	FixedLength  Obstacle = "fixed-length"
)

// The obstacles that plain runs show.
const (
	WritesFiles       Obstacle = "files"
	OpensSockets      Obstacle = "sockets"
	LeavesGroup       Obstacle = "process-group"
	Waits             Obstacle = "waits"
	TooLarge          Obstacle = "memory"
	TooBrief          Obstacle = "brief"
	TooSlow           Obstacle = "slow"
	AllocatesUnevenly Obstacle = "allocation"
)

// The obstacles that the sharper pairs themselves show.
const (
	Misbehaves  Obstacle = "misbehaves"
	GoesByTime  Obstacle = "clock"
	DiffersMuch Obstacle = "large-change"
	Disagrees   Obstacle = "disagrees"
)

// CaseRuns are runs of one case of a comparison, in order. There may be thousands, so they are not copied.
type CaseRuns []*Run

// RunsOf returns the runs of a case.
func (e *Experiment) RunsOf(index int) (runs CaseRuns) {
	for i := range e.Runs {
		if e.Runs[i].Case == index {
			runs = append(runs, &e.Runs[i])
		}
	}
	return runs
}

// PairsOf returns the pairs that the verdict on a case rests on: before[i] goes with after[i].
func (e *Experiment) PairsOf(index int) (before, after []Run) {
	runs := e.RunsOf(index)
	x, y := runs.Pairs(runs.Pairing())
	for i := range x {
		before, after = append(before, *x[i]), append(after, *y[i])
	}
	return before, after
}

// Pairs returns the pairs that were made in one way, and in which both runs succeeded.
func (c CaseRuns) Pairs(p trial.Pairing) (before, after CaseRuns) {
	for i := 1; i < len(c); i++ {
		a, b := c[i-1], c[i]
		if a.Stage != Paired || a.Pairing != p || a.Pair != b.Pair || a.Result.Status != trial.OK || b.Result.Status != trial.OK {
			continue
		}
		if a.Candidate {
			a, b = b, a
		}
		before, after = append(before, a), append(after, b)
	}
	return before, after
}

// Values returns a metric of each run that has it.
func (c CaseRuns) Values(metric string) []float64 {
	values := make([]float64, 0, len(c))
	for _, r := range c {
		if v, has := r.Result.Metrics[metric]; has {
			values = append(values, v)
		}
	}
	return values
}

// Obstacle returns what keeps the case to plain pairs, if anything has been found to.
func (c CaseRuns) Obstacle() Obstacle {
	for i := range c {
		if c[i].Obstacle != "" {
			return c[i].Obstacle
		}
	}
	return ""
}

// Pairing returns the way of the pairs that count: the commonest, unless an obstacle has been found.
func (c CaseRuns) Pairing() trial.Pairing {
	sharp, lead := trial.Plain, 0
	for i := range c {
		if c[i].Pairing != trial.Plain {
			sharp, lead = c[i].Pairing, lead+1
		} else if c[i].Stage == Paired {
			lead--
		}
	}
	if lead < 0 || c.Obstacle() != "" {
		return trial.Plain
	}
	return sharp
}
