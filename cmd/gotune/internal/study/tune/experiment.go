// Package tune runs a tuning job: it learns the baseline, searches, and confirms the pick on fresh runs.
//
// Every step is decided from the runs recorded so far. Handing [Run] an experiment that already has runs
// therefore resumes it.
package tune

import (
	"context"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A session is an experiment while it runs.
type session struct {
	Ledger
	base   facts
	leader *record.Forecast
	// attempt counts the candidates that confirmation has rejected.
	attempt int
	// soaks holds the long runs that the pick has taken in so far, and failedSoaks the settings that they ruled out.
	soaks       []record.Run
	failedSoaks []space.Settings
	// warnings holds the texts in the order that they came up, and warned their topics.
	warnings []string
	warned   map[string]bool
	// doubts counts, for each knob, the runs whose trace disagreed with it.
	doubts map[string]int
	// fleet is nil on one machine. warmupKilled says that a warm-up has taken its pod with it.
	fleet        *Dispatcher
	warmupKilled bool
}

// Run carries e on from the runs that it has, adds the new ones to it, and sets its outcome. If ctx ends first,
// the outcome holds what is known and the error is ctx's.
func Run(ctx context.Context, e *record.Experiment, o Options) error {
	if err := Validate(e.Plan); err != nil {
		return err
	}
	s := &session{Ledger: NewLedger(e, o), warned: map[string]bool{}, doubts: map[string]int{}}
	if e.Plan.Runs == 0 {
		e.Plan.Runs, e.Plan.Settles = DefaultRuns(e.Plan, len(s.space())), s.Fleet == nil
	}
	for _, text := range e.Warnings {
		s.warn(text, "%s", text)
	}
	s.checkPlan()
	if s.Fleet != nil {
		s.board()
	}

	outcome := &record.Outcome{Verdict: record.Unconfirmed, Space: s.space(), Candidate: space.Settings{}}
	err := s.stages(ctx, outcome)
	if Faulted(ctx, err) {
		return err
	}
	if err == nil {
		e.Flights = nil
	}
	s.warnOfEnded()
	outcome.Interrupted, outcome.Warnings = err != nil, s.warnings
	e.Outcome = outcome
	return err
}

func (s *session) stages(ctx context.Context, outcome *record.Outcome) error {
	if err := s.baseline(ctx); err != nil {
		return err
	}
	outcome.Space, outcome.Constraints, outcome.Broken = s.space(), s.constraints(), s.base.broken
	s.recallSoaks()
	err := s.search(ctx)
	if err == nil {
		s.readProbe()
		s.warnOfUntriedWords()
	}
	if runs := s.Attempts(); len(runs) > 0 {
		s.attempt = runs[len(runs)-1].Attempt
	}
	s.recallSoaks()
	s.pick(outcome)
	switch {
	case err != nil:
		return err
	case outcome.Expected == nil:
		outcome.Verdict = record.Infeasible
	case len(outcome.Candidate) == 0:
		outcome.Verdict = record.NoGain
	default:
		err = s.conclude(ctx, outcome)
	}
	// With settings left untried, neither "keep what you have" nor "nothing holds" is known.
	if s.Unfinished && (outcome.Verdict == record.NoGain || outcome.Verdict == record.Infeasible) {
		outcome.Verdict, outcome.PairsNeeded = record.Inconclusive, 0
	}
	s.predict(outcome)
	if err != nil {
		return err
	}
	return s.recheck(ctx)
}

// spec returns the trial for r.
func (s *session) spec(r record.Run) trial.Spec {
	spec := trial.Spec{
		Target: s.Plan.Target, Settings: r.Settings, Limits: s.Plan.Limits.Under(r.Settings),
		Trace: r.Stage.Traced(), Timeout: s.timeout(r.Stage), Ceiling: s.ceiling(),
	}
	if cutoff := s.cutoff(r); cutoff < spec.Timeout {
		spec.Cutoff = cutoff
	}
	if s.Plan.Target.Service != nil {
		return s.serviceSpec(r, spec)
	}
	return spec
}

// run makes one trial of r's settings, and records it.
func (s *session) run(ctx context.Context, r record.Run) (record.Run, error) {
	if err := ctx.Err(); err != nil {
		return r, err
	}
	if r.Stage != record.Recheck {
		if err := s.recheck(ctx); err != nil {
			return r, err
		}
	}
	if s.Progress != nil {
		s.Progress(s.progress(r))
	}
	spec := s.spec(r)
	ended := s.explainWait(spec)
	err := s.Try(ctx, &r, spec)
	ended()
	if err != nil {
		return r, err
	}
	s.checkResult(&r)
	s.boundObjective(&r.Result)
	s.extrapolate(&r)
	s.guardSize(&r)
	err = s.Record(&r)
	return r, err
}

// checkResult holds a result to the first run that succeeded.
func (s *session) checkResult(r *record.Run) {
	var like *record.Run
	if i := slices.IndexFunc(s.Runs, func(r record.Run) bool { return succeeded(r) && r.Stage != record.Warmup }); i >= 0 {
		like = &s.Runs[i]
	}
	s.Check(r, like)
}

// warn gives the first warning on each topic.
func (s *session) warn(topic, format string, args ...any) {
	if !s.warned[topic] {
		text := fmt.Sprintf(format, args...)
		s.warned[topic], s.warnings = true, append(s.warnings, text)
		s.Say(Message{Text: text, Warning: true})
	}
}

// tell gives the first finding on each topic. Unlike a warning, it is not kept for the report.
func (s *session) tell(topic, format string, args ...any) {
	if !s.warned[topic] {
		s.warned[topic] = true
		s.Say(Message{Text: fmt.Sprintf(format, args...)})
	}
}
