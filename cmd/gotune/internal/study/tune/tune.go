// Package tune is the study that searches for the best settings, and proves their gain on fresh runs.
//
// It goes through these phases, on one machine or on many:
//
//	baseline   run the program as the user has it, and learn its time, heap and collector   baseline.go
//	search     let a strategy choose settings, within the memory guard, and pick one        search.go
//	soak       for a service, give the pick one long run                                    soak.go
//	pairs      judge the pick against the baseline on fresh pairs of runs                   confirm.go, verdict.go
//	stalls     check that the gain is not paid for with rare slow runs                      stalls.go
//
// A pick that is rejected makes way for the next best, which starts again at its soak. Each phase first looks at the
// runs on record, and asks only for those that are missing, so a resumed experiment makes the same choices again.
//
// Several inputs go through the same phases together: see inputs.go, and confirm_inputs.go for their pairs.
package tune

import (
	"context"
	"fmt"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// Kind registers the study with the engine. It takes any plan, so it must be the last in the list.
var Kind = study.Kind{
	Name:     "experiment",
	Matches:  func(p record.Plan) bool { return p.Study() == record.TuneStudy },
	Validate: Validate, Resolve: resolve, New: newTuner, Extend: extend, CanConfirmAfresh: true,
}

const (
	// A candidate that fails or breaks a constraint in confirmation makes way for the next best. Each attempt
	// calls a setting that does nothing a win at most 2.5% of the time, so two keep the whole within 5%.
	maxAttempts = 2
	// rescueAttempts is for a baseline that does not hold, where giving up leaves the user with nothing.
	rescueAttempts = 3
	// retryPairs is the fewest pairs that are worth another attempt.
	retryPairs = 4
)

type phase int

const (
	inBaseline phase = iota
	inSearch
	inSoak
	inPairs
	inStalls
	finished
)

// A confirmer judges a candidate, on one input or on several. Each method queues runs until it reports that it is done.
type confirmer interface {
	schedulePairs() (done bool)
	scheduleSingles() (done bool)
}

// A tuner takes an experiment through the phases.
type tuner struct {
	*subject
	budget budget
	queue  *queue
	// inspector looks at the whole experiment, and inspectors at each input.
	inspector  *inspector
	inspectors []*inspector
	searcher   *searcher
	soak       *soak
	confirm    confirmer

	phase   phase
	outcome *record.Outcome
	// checked counts the runs that [tuner.checkNewRuns] has seen or that an earlier process made.
	checked int
	// justRechecked says that the last run is a recheck which this process made.
	justRechecked bool
	// beforeCandidate holds the warnings as they were before any about the present candidate.
	beforeCandidate notes
}

func newTuner(state *study.State) study.Study {
	s := newSubject(state)
	t := &tuner{subject: s, budget: budget{s}, queue: &queue{subject: s}, inspector: newInspector(s), checked: len(s.Runs)}
	t.searcher = &searcher{subject: s, budget: t.budget, queue: t.queue, attempt: attempt{subject: s}}
	t.outcome = &record.Outcome{Verdict: record.Unconfirmed, Space: s.space(), Candidate: space.Settings{}}
	for _, in := range s.inputs {
		t.inspectors = append(t.inspectors, newInspector(in))
	}
	t.inspector.checkPlan()
	t.queue.cancelOutdated()
	return t
}

// Schedule moves on through the phases until one has to wait for a run.
func (t *tuner) Schedule(ctx context.Context) error {
	t.refresh()
	if err := t.checkNewRuns(); err != nil {
		return err
	}
	for {
		if t.phase > inBaseline {
			for _, inspector := range t.inspectors {
				inspector.inspectNewRuns()
			}
			if t.recheck() {
				return nil
			}
		}
		done, err := t.step(ctx)
		if err != nil || !done {
			return err
		}
	}
}

// step queues the runs that the present phase needs. If it needs no more, step enters the next, and reports that.
func (t *tuner) step(ctx context.Context) (done bool, err error) {
	switch t.phase {
	case inBaseline:
		if done = t.scheduleBaseline(); done {
			err = t.startSearch()
		}
	case inSearch:
		if done, err = t.searcher.schedule(ctx); done {
			t.endSearch()
		}
	case inSoak:
		var held bool
		if done, held = t.soak.schedule(t.outcome); held {
			t.startPairs()
		} else if done {
			t.phase = finished
		}
	case inPairs:
		if done = t.confirm.schedulePairs(); done {
			t.phase = inStalls
		}
	case inStalls:
		if done = t.confirm.scheduleSingles(); done {
			t.endAttempt()
		}
	case finished:
		t.Cancel(func(record.Batch) bool { return true })
	}
	return done, err
}

func (t *tuner) startSearch() error {
	if err := t.learnBaselines(); err != nil {
		return err
	}
	for _, inspector := range t.inspectors {
		inspector.describeBaseline()
	}
	t.learnGrowth()
	t.outcome.Space, t.outcome.Constraints, t.outcome.Broken = t.space(), t.constraints(), t.base.broken
	t.searcher.recallSoaks()
	t.phase = inSearch
	return nil
}

func (t *tuner) endSearch() {
	probe{t.largest()}.read()
	t.inspector.warnOfUntriedWords()
	t.firstPick()
	t.phase = finished
	switch {
	case t.outcome.Expected == nil:
		t.outcome.Verdict = record.Infeasible
	case len(t.outcome.Candidate) == 0:
		t.outcome.Verdict = record.NoGain
	default:
		t.startAttempt()
	}
}

// firstPick makes the pick that follows the search. In a resumed experiment that is the pick of its last attempt.
func (t *tuner) firstPick() {
	if runs := t.Attempts(); len(runs) > 0 {
		t.searcher.attempt.number = runs[len(runs)-1].Attempt
	}
	t.searcher.recallSoaks()
	t.searcher.pick(t.outcome)
}

func (t *tuner) startAttempt() {
	if attempt := t.searcher.attempt; attempt.number > 0 {
		_, rejected := record.Sides(attempt.earlierRuns())
		changes := t.outcome.Space.Changes(rejected[len(rejected)-1].Settings)
		t.warn("attempt", "The search's pick, %s, did not hold in confirmation, so the next best was judged instead.", changes.Line())
	}
	t.soak = &soak{searcher: t.searcher, expected: map[*subject]growth.Program{}}
	t.phase = inSoak
}

func (t *tuner) startPairs() {
	t.beforeCandidate = t.cloneNotes()
	for _, inspector := range t.inspectors {
		inspector.checkCandidate(t.outcome.Candidate)
	}
	if c := newConfirmation(t.searcher, t.outcome); t.hasInputs() {
		t.confirm = newJointConfirmation(t.searcher, c)
	} else {
		t.confirm = c
	}
	t.phase = inPairs
}

// endAttempt goes on to the next best setting if this one was rejected, and there are pairs and time left for it.
func (t *tuner) endAttempt() {
	t.phase = finished
	most, attempt := maxAttempts, &t.searcher.attempt
	if t.base.broken != "" {
		most = rescueAttempts
	}
	if t.outcome.Rejected == "" || attempt.number+1 >= most {
		return
	}
	attempt.number++
	next := record.Outcome{Verdict: record.Unconfirmed, Space: t.outcome.Space, Broken: t.base.broken}
	t.searcher.pick(&next)
	if len(next.Candidate) == 0 || attempt.pairsLeft() < retryPairs || !t.budget.affords(record.Confirm, retryPairs*t.runsPerPair()*len(t.inputs)) {
		return
	}
	*t.outcome = next
	*t.notes = t.beforeCandidate // what was said of the old candidate does not concern the new one
	t.startAttempt()
}

// Conclude implements [study.Study].
func (t *tuner) Conclude(interrupted bool) *record.Outcome {
	o := t.outcome
	t.refresh()
	switch t.phase {
	case inSearch:
		t.firstPick()
	case inStalls: // the pairs alone do not settle it
		o.Verdict, o.Ratio, o.Absolute, o.Inputs = record.Unconfirmed, nil, nil, nil
	}
	if t.phase > inSearch {
		// With settings left untried, neither "keep what you have" nor "nothing holds" is known.
		if t.Unfinished && (o.Verdict == record.NoGain || o.Verdict == record.Infeasible) {
			o.Verdict, o.PairsNeeded = record.Inconclusive, 0
		}
		t.searcher.predictEach(o)
	}
	t.inspector.warnOfKilledRuns()
	o.OwnGOGC = t.base.ownPercent != 0
	o.Interrupted, o.Warnings = interrupted, t.warnings
	return o
}

// Progress implements [study.Study].
func (t *tuner) Progress(next record.Run) study.Progress {
	attempt := t.searcher.attempt
	toCome := t.RunLimit() - t.SearchRuns() + 2*t.Plan.Confirm
	switch next.Stage {
	case record.Soak:
		toCome = 1 + 2*attempt.pairsLeft()
	case record.Confirm:
		toCome = t.runsPerPair()*next.Planned - len(attempt.runs())
		if joint, ok := t.confirm.(*jointConfirmation); ok {
			toCome = joint.runsLeft()
		}
	case record.Single:
		toCome = max(t.queue.aloneLeft, 1)
	}
	p := study.Progress{
		Stage: next.Stage, Done: len(t.Runs), Most: len(t.Runs) + toCome, Left: time.Duration(toCome) * t.budget.pace(),
		Next: t.space().Changes(next.Settings), Leader: t.searcher.leader, Compared: t.BaselineFinished(),
	}
	if t.Plan.Budget > 0 {
		p.Left = max(min(p.Left, t.BudgetLeft()), 0)
	}
	if len(t.Runs) == 0 && t.budget.timeout(next.Stage) == 0 && t.Plan.Target.Service == nil && !t.Fleet.Disposable {
		p.IfSlow = fmt.Sprintf("The first run is still going after %s, and an experiment takes tens of runs. "+
			"If the program is a server, tune it with --url; if it may hang, set --timeout.", study.SlowRun)
	}
	return p
}
