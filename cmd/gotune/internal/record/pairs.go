package record

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// An Obstacle is why a case of a comparison is run in plain pairs, and not by a sharper [trial.Pairing].
type Obstacle string

// The obstacles that the plan or the machine shows.
const (
	Unobservable Obstacle = "unobservable"
	HasQuota     Obstacle = "quota"
	HasLines     Obstacle = "shell-lines"
	OwnMetric    Obstacle = "own-metric"
	HasBound     Obstacle = "constraint"
	FixedLength  Obstacle = "benchtime"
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
	Misbehaves Obstacle = "misbehaves"
	GoesByTime Obstacle = "clock"
	Disagrees  Obstacle = "disagrees"
)

// CaseRuns are the runs of one case of a comparison, in order.
type CaseRuns []Run

// RunsOf returns the runs of a case.
func (e *Experiment) RunsOf(index int) (runs CaseRuns) {
	for i := range e.Runs {
		if e.Runs[i].Case == index {
			runs = append(runs, e.Runs[i])
		}
	}
	return runs
}

// PairsOf returns the pairs that the verdict on a case rests on: before[i] goes with after[i].
func (e *Experiment) PairsOf(index int) (before, after []Run) {
	runs := e.RunsOf(index)
	return runs.Pairs(runs.Pairing())
}

// Pairs returns the pairs that were made in one way, and in which both runs succeeded.
func (c CaseRuns) Pairs(p trial.Pairing) (before, after []Run) {
	return Pairs(slices.DeleteFunc(slices.Clone(c), func(r Run) bool { return r.Stage != Paired || r.Pairing != p }))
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
