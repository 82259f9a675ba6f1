// Package search decides what to try next, and which of the settings tried is best.
//
// A strategy keeps no state: its choice follows from the problem's seed, the history and the trials in flight,
// so an experiment that is resumed goes on as it would have.
package search

import (
	"fmt"
	"math/rand/v2"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Problem is what to search for, and what is known before the first run.
type Problem struct {
	Space     space.Space
	Objective trial.Objective
	// Constraints hold on average, but for one that bounds RSS from above: it holds in every run, and must be absolute.
	// A relative one needs a run of the baseline that has its metric.
	Constraints []trial.Constraint
	Seed        uint64
	// Runs is how long the history will be when the search ends.
	Runs int
	// BaselineFails says that the baseline does not hold, so that any setting that does is better.
	BaselineFails bool

	// Optional makes each list's baseline value one of its choices, even where that is unset.
	Optional bool
	// Complete, if set, has the last word on each setting: it returns it as it must be run, or nil to rule it out.
	// It may change its argument.
	Complete func(space.Settings) space.Settings
	// Projection, if set, says how a setting does on a larger input than the one that is run.
	Projection func(space.Settings) Projection
	// PickUntried lets a setting be picked that has not been run.
	PickUntried bool
	// Ceiling is the RSS, in bytes, that no trial may be expected to reach. Zero means none.
	Ceiling int64

	// Runtime is what Go goes by where no knob says otherwise.
	Runtime Runtime
	// CPUs is how many processors the program can use at one moment, and Busy how many the baseline kept busy
	// on average. Busy is zero if unknown.
	CPUs, Busy float64
	// MinCycles rules out raising GOGC so far that a run holds fewer collections than this. It is for targets that
	// stand for endless work, where a run that ends before the first collection would look free.
	MinCycles float64
	// Server says that the target is a server: its runs differ in length, and their RSS is that of a heap which
	// has reached its goal.
	Server bool
	// Exact, if set, gives the objective of any setting, which then needs no model: a price, say.
	Exact func(space.Settings) float64
}

// An Projection is what is predicted of a setting on a larger input.
type Projection struct {
	// Violation is the logarithm of what it takes over what it may, so it holds at zero or less. PriorViolation is what that would
	// be if the knobs that are not Go's left the live heap as the baseline has it. The two differ only after a run.
	Violation, PriorViolation float64
	// Converged is the RSS that it settles at on the same live heap, and GrownRSS that on the larger one.
	SteadyRSS, GrownRSS float64
}

// Runtime holds the Go runtime's settings as numbers. Off is infinite.
type Runtime struct {
	Percent, Procs, Limit float64
	// IgnoresLimit is set for a Go too old for GOMEMLIMIT.
	IgnoresLimit bool
}

// An Observation is a finished trial.
type Observation struct {
	Settings space.Settings
	Result   trial.Result
	// Node names the machine, where there are several.
	Node string
}

// A Strategy chooses trials.
type Strategy interface {
	// Next returns the settings to run after those in history and those still in flight, or nil if no setting is
	// left that might hold.
	Next(history []Observation, pending []space.Settings) space.Settings
}

// The strategies' names.
const (
	Bayes  = "bayes"
	Random = "random"
)

// New returns the named strategy for p.
func New(name string, p Problem) (Strategy, error) {
	switch name {
	case Bayes:
		return bayes{p}, nil
	case Random:
		return random{p}, nil
	}
	return nil, hint.With(fmt.Errorf("there is no search named %q", name), "use %s or %s", Bayes, Random)
}

// random is the yardstick: it draws every knob evenly, and uses the model only to keep within memory.
type random struct{ Problem }

func (r random) Next(history []Observation, pending []space.Settings) space.Settings {
	const draws = 100
	b := newBelief(r.Problem, history, pending)
	for _, o := range b.assess(b.drawn(draws)) {
		if o.allowed {
			return o.settings
		}
	}
	return nil
}

// source returns the random numbers for the choice that follows so many trials.
func (p Problem) source(trials int) *rand.Rand {
	return rand.New(rand.NewPCG(p.Seed, uint64(trials)))
}
