package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// An experiment with several inputs has a subject for each, which sees only that input's target and runs, and so has its
// own baseline, guard, time-outs, memory model and check of the work done. The whole subject sees all runs. It has the
// knobs, the budget and the queue, and its facts are those of the input that takes most memory.

// newSubject returns the whole subject of an experiment.
func newSubject(state *study.State) *subject {
	s := &subject{State: state, notes: newNotes(state.Say, state.Warnings)}
	s.whole, s.inputs = s, []*subject{s}
	if state.Plan.Each == nil {
		return s
	}
	s.inputs = nil
	for i := range state.Plan.Inputs() {
		in := &subject{State: new(study.State), notes: s.notes, whole: s, input: i}
		in.inputs, s.inputs = []*subject{in}, append(s.inputs, in)
	}
	s.refresh()
	return s
}

// hasInputs reports whether s is the whole of several inputs.
func (s *subject) hasInputs() bool { return s.inputs[0] != s }

// refresh has each input see the experiment as it is now.
func (s *subject) refresh() {
	for i := 0; s.hasInputs() && i < len(s.inputs); i++ {
		*s.inputs[i].State = *s.State
		s.inputs[i].Experiment = s.On(i)
	}
}

// of returns the subject of a run's input.
func (s *subject) of(r record.Run) *subject { return s.whole.inputs[r.Input] }

// on returns the searcher as one input sees it. It is only for reading.
func (s *searcher) on(in *subject) *searcher {
	one := *s
	one.subject, one.budget = in, budget{in}
	return &one
}

// label names the subject's input, or is empty if it is not one of several.
func (s *subject) label() string {
	if s == s.whole {
		return ""
	}
	return s.whole.Plan.Each.Label(s.input)
}

// where returns the label as the end of a phrase.
func (s *subject) where() string {
	if s == s.whole {
		return ""
	}
	return " on " + s.label()
}

// warn and tell are those of [notes], but name the input.
func (s *subject) warn(topic, format string, args ...any) {
	s.notes.warn(topic+s.where(), "%s", s.labelled(format, args))
}

func (s *subject) tell(topic, format string, args ...any) {
	s.notes.tell(topic+s.where(), "%s", s.labelled(format, args))
}

func (s *subject) labelled(format string, args []any) string {
	if s == s.whole {
		return fmt.Sprintf(format, args...)
	}
	return s.label() + ": " + fmt.Sprintf(format, args...)
}

// largest returns the input whose baseline takes most memory, among those that show most of it.
func (s *subject) largest() *subject {
	rank := func(in *subject) int {
		switch {
		case in.base.killed:
			return 2
		case in.base.gc != nil:
			return 1
		}
		return 0
	}
	return slices.MaxFunc(s.inputs, func(a, b *subject) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.base.rss, b.base.rss)) })
}

// learnBaselines is [subject.learnBaseline] for every input, and then for the whole.
func (s *subject) learnBaselines() error {
	for _, in := range s.inputs {
		if err := in.learnBaseline(); err != nil || in == s {
			return err
		}
	}
	s.base = s.largest().base
	s.base.broken = ""
	for _, in := range s.inputs {
		s.base.slowest, s.base.limitTooLow = max(s.base.slowest, in.base.slowest), s.base.limitTooLow || in.base.limitTooLow
		if s.base.broken == "" && in.base.broken != "" {
			s.base.broken = in.base.broken + in.where()
		}
	}
	return nil
}

// learnGrowth has each input go by the growth of the live heap that their sizes show, if they show any. A service's
// do not: its heap follows the data that it holds, whatever it does at several rates.
func (s *subject) learnGrowth() {
	if !s.hasInputs() || s.factor() == 1 || s.Plan.Target.Service != nil || s.base.gc == nil {
		return
	}
	var samples []growth.Sample
	for i, in := range s.inputs {
		sample := growth.Sample{Size: s.Plan.Each.Inputs[i].Size, Program: in.base.program}
		if gc := in.base.gc; gc != nil && !in.base.killed {
			// The trace ends with the last cycle, which leaves out half a cycle's worth on average.
			sample.Cycles = float64(gc.Cycles)
			sample.Allocated = float64(gc.Allocated) * (1 + 0.5/max(sample.Cycles, 1)) / in.passes()
		}
		samples = append(samples, sample)
	}
	trend := growth.FitTrend(samples)
	if trend == nil {
		s.tell("growth", "These inputs do not show how the live heap grows with their size, so it is assumed that it may stay as it is, or grow as fast.")
		return
	}
	for i, in := range s.inputs {
		in.base.liveGrowth = trend.Growth(samples[i], s.factor())
	}
	s.tell("growth", "The inputs' sizes show the live heap growing up to %.1f times on %g times %s.", s.largest().base.liveGrowth, s.factor(), s.largest().label())
}

// passes returns how often a run goes through its input: a benchmark's iterations, and otherwise once.
func (s *subject) passes() (n float64) {
	if b := s.Plan.Target.Benchmark; b != nil {
		for _, c := range b.Cases {
			n += float64(c.Iterations)
		}
	}
	return max(n, 1)
}

// jointProblem is [searcher.problem] for several inputs.
func (s *searcher) jointProblem() search.Problem {
	var inputs []search.Problem
	for _, in := range s.inputs {
		inputs = append(inputs, s.on(in).problem())
	}
	p := inputs[s.largest().input]
	p.Inputs, p.Constraints, p.BaselineFails = inputs, nil, s.base.broken != ""
	p.Runs = len(s.history()) + s.RunLimit() - s.SearchRuns()
	p.Complete = func(settings space.Settings) space.Settings {
		for i := 0; i < len(inputs) && settings != nil; i++ {
			settings = inputs[i].Complete(settings)
		}
		return settings
	}
	return p
}

// inputFor returns the input on which the search runs settings next. asked holds its runs so far.
func (s *searcher) inputFor(settings space.Settings, asked []search.Observation) int {
	isNew := !slices.ContainsFunc(asked, func(o search.Observation) bool { return o.Settings.Key() == settings.Key() })
	if probed := (probe{s.largest()}).settings(); isNew && probed != nil && probed.Key() == settings.Key() {
		return s.largest().input
	}
	return search.NextInput(len(s.inputs), asked, settings)
}

// explainUneven names the setting, if any, that was passed over for making one input worse.
func (s *searcher) explainUneven(u *search.Uneven) {
	if u != nil && u.Ratio > 0 && u.Loss > 0 && !math.IsInf(u.Loss, 0) {
		s.warn("uneven", "%s is passed over: the search expects it to change %s by %+.0f%% on the mean, but by %+.0f%%%s. If that input can have settings of its own, tune it apart.",
			u.Settings.Line(), s.Plan.Objective.Metric, 100*(u.Ratio-1), 100*(u.Loss-1), s.inputs[u.Input].where())
	}
}

// predictEach is [searcher.predict] for every input. The whole gets the figures of the one that takes most memory.
func (s *searcher) predictEach(o *record.Outcome) {
	if !s.hasInputs() {
		s.predict(o)
		return
	}
	o.Inputs = append(o.Inputs, make([]record.InputOutcome, len(s.inputs)-len(o.Inputs))...)
	var leak *record.Leak
	for i, in := range s.inputs {
		one := *o
		if in != s.largest() {
			one.NextStep, one.MoreMemory = nil, nil
		}
		one.Growth, one.Leak, one.Headroom = nil, nil, nil
		s.on(in).predict(&one)
		own := &o.Inputs[i]
		own.Constraints, own.Growth, own.Leak, own.Headroom = in.constraints(), one.Growth, one.Leak, one.Headroom
		if own.Effect == "" {
			own.Broken = in.base.broken
		}
		leak = cmp.Or(leak, one.Leak)
		if in == s.largest() {
			*o = one
		}
	}
	if leak != nil {
		o.Leak, o.Growth, o.Headroom = leak, nil, nil
	}
}
