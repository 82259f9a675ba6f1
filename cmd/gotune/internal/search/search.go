// Package search chooses which settings to try next, and which of those tried is best.
//
// Describe the knobs, the objective and the constraints in a [Problem]. Then:
//
//  1. [New] returns a [Strategy].
//  2. [Strategy.Next] gives the settings to run. Append each result to the history, and repeat.
//  3. [Converged] says when more runs are not worth their time.
//  4. [Pick] returns the best settings, which the caller confirms with fresh runs.
//
// The Bayesian strategy is Bayesian optimization with constraints. A cost model of Go's collector
// and scheduler (runtime.go) is the prior mean. Gaussian processes (regression.go, kernels.go)
// learn how the program departs from it, and together form the surrogate (surrogate.go). The
// knowledge gradient (bayes.go) chooses the next run among the candidates (candidates.go).
//
// A strategy keeps no state. Its choice follows from the seed, the history and the pending trials,
// so a resumed experiment goes on as it would have.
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
	// Constraints must hold on average. The exception is an upper bound on RSS, which must hold in
	// every run and must be absolute. A relative constraint needs a baseline run with its metric.
	Constraints []trial.Constraint
	Seed        uint64
	// Runs is how long the history will be when the search ends.
	Runs int
	// BaselineFails means that the baseline fails or breaks a constraint, so that any feasible
	// setting is better.
	BaselineFails bool

	// Optional adds each list's baseline value to its choices, even if that value is unset.
	Optional bool
	// Complete, if set, returns a proposed setting as it must be run, or nil to rule it out. It may
	// change its argument.
	Complete func(space.Settings) space.Settings
	// Projection, if set, predicts a setting's memory on a larger input than the one that is run.
	Projection func(space.Settings) Projection
	// PickUntried allows picking a setting that has not been run.
	PickUntried bool
	// Ceiling is the RSS, in bytes, that no trial may be predicted to reach. Zero means none.
	Ceiling int64

	// Runtime holds the runtime's settings where no knob changes them.
	Runtime Runtime
	// CPUs is how many processors the program can use at once. Busy is how many the baseline kept
	// busy on average, or zero if that is unknown.
	CPUs, Busy float64
	// MinCycles rules out a GOGC so high that a run has fewer collections than this. It is for
	// targets that stand for endless work, where a run without a collection would look free.
	MinCycles float64
	// Server means that runs differ in length, and that their heap has reached its goal.
	Server bool
	// Exact, if set, computes the objective of any setting, such as its price. No model is fitted.
	Exact func(space.Settings) float64

	// Inputs, if there are several, holds the problem of each, with the same Space. The objective is then their geometric
	// mean, and a setting must be feasible on each and make none worse. See inputs.go.
	Inputs []Problem
}

// A Projection predicts a setting's memory on a larger input.
type Projection struct {
	// Violation is log(needed/allowed), so the setting is feasible at zero or less.
	Violation float64
	// PriorViolation is Violation if the program's own knobs leave its live heap as the baseline
	// has it. The two can differ only once the setting has run.
	PriorViolation float64
	// SteadyRSS is the RSS that a long run reaches on the same live heap, and GrownRSS on the
	// larger one, in bytes.
	SteadyRSS, GrownRSS float64
}

// Runtime holds GOGC, GOMAXPROCS and GOMEMLIMIT as numbers. Off is +Inf.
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
	// Input is its index in [Problem.Inputs].
	Input int
}

// A Strategy chooses trials.
type Strategy interface {
	// Next returns the settings to run after those in history and those still running, or nil if no
	// setting is left that might be feasible.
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

// random is the strategy to compare others with. It draws every knob uniformly, and uses the
// surrogate only to stay within memory.
type random struct{ Problem }

func (r random) Next(history []Observation, pending []space.Settings) space.Settings {
	const draws = 100
	m := newSurrogate(r.Problem, history, pending)
	for _, o := range m.assess(m.latinHypercube(m.rand, draws)) {
		if o.allowed {
			return o.settings
		}
	}
	return nil
}

// randomSource returns the random numbers for the choice that is made after that many trials.
func (p Problem) randomSource(trials int) *rand.Rand {
	return rand.New(rand.NewPCG(p.Seed, uint64(trials)))
}
