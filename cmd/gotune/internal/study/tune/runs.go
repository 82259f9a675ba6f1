package tune

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// This file turns runs into trials, and takes their results in.

// A queue launches a tuner's batches.
type queue struct {
	*subject
	// warmupKilled says that a warm-up has taken its machine down. Later batches go without.
	warmupKilled bool
	// aloneLeft is the most runs that were wanted at the last call of launchAlone.
	aloneLeft int
}

// launch queues a batch. A disposable machine begins cold, so there each batch begins with the plan's warm-ups.
func (q *queue) launch(runs ...record.Run) {
	for _, in := range q.inputs {
		if q.Fleet.Disposable && !in.base.killed && !q.warmupKilled && len(record.OnInput(runs, in.input)) > 0 {
			runs = append(slices.Repeat([]record.Run{in.baselineRun(record.Warmup)}, q.Plan.Warmup), runs...)
		}
	}
	q.Launch(runs, "")
}

// launchAlone queues a run of an attempt that is no part of a pair, unless one of its stage is under way. Where a
// batch is slow to start, it holds the run up to most times.
func (q *queue) launchAlone(r record.Run, attempt, most int) {
	r.Attempt, r.Allowed = attempt, q.RunLimit()
	q.aloneLeft = most
	if len(q.InFlight(r.Stage)) == 0 {
		q.launch(slices.Repeat([]record.Run{r}, min(most, q.FullBatch()))...)
	}
}

// cancelOutdated drops the batches that an earlier process asked for to confirm a pick, if the user has since asked
// for more runs or a fresh confirmation.
func (q *queue) cancelOutdated() {
	q.Cancel(func(b record.Batch) bool {
		last := b.Last()
		confirms := last.Stage == record.Confirm || last.Stage == record.Soak || last.Stage == record.Single
		return confirms && (b.ConfirmFrom != q.ConfirmFrom || last.Allowed < q.RunLimit())
	})
}

// Spec implements [study.Study].
func (t *tuner) Spec(r record.Run) trial.Spec {
	in := t.of(r)
	spec := trial.Spec{
		Target: in.Plan.Target, Settings: r.Settings, Limits: t.Plan.Limits.Under(r.Settings),
		Trace: r.Stage.Traced(), Timeout: budget{in}.timeout(r.Stage), Ceiling: in.ceiling(),
	}
	if cutoff := t.searcher.on(in).cutoff(r); cutoff < spec.Timeout {
		spec.Cutoff = cutoff
	}
	if t.Plan.Target.Service != nil {
		return in.serviceSpec(r, spec)
	}
	return spec
}

// Accept implements [study.Study].
func (t *tuner) Accept(batches []study.Ended) error {
	// The warm-ups that launch adds to each batch are not kept.
	isExtra := func(r record.Run) bool { return r.Stage == record.Warmup && t.Fleet.Disposable }
	for _, b := range batches {
		if isExtra(b.Ran[len(b.Ran)-1]) {
			t.queue.warmupKilled = true
		}
		for _, r := range slices.DeleteFunc(b.Ran, isExtra) {
			in := t.of(r)
			in.Check(&r, in.firstSuccess())
			t.searcher.on(in).boundObjective(&r.Result)
			in.extrapolate(&r)
			in.guardSize(&r)
			t.Add(r)
			t.refresh()
		}
		// What a kill kept from running is asked for again if it is part of a pair. Any other run is better chosen afresh.
		if rest := slices.DeleteFunc(b.NotRun, isExtra); len(rest) > 0 && rest[0].Stage == record.Confirm {
			t.queue.launch(rest...)
		}
	}
	return nil
}

// firstSuccess returns the run that all others must be like, or nil.
func (s *subject) firstSuccess() *record.Run {
	for i, r := range s.Runs {
		if r.Succeeded() && r.Stage != record.Warmup {
			return &s.Runs[i]
		}
	}
	return nil
}

// checkNewRuns stops the experiment if the baseline has failed. It is called once those runs are stored, so that the
// user can look at them.
func (t *tuner) checkNewRuns() error {
	for ; t.checked < len(t.Runs); t.checked++ {
		r := t.Runs[t.checked]
		t.justRechecked = r.Stage == record.Recheck
		switch {
		case r.Stage == record.Warmup || r.Stage == record.Baseline:
			if err := t.of(r).baselineError(r); err != nil {
				return study.BaselineError{Err: err}
			}
		case r.Stage == record.Recheck && !r.Succeeded() && !r.Void():
			killed, _ := t.lastKilled()
			err := fmt.Errorf("a run was ended halfway, and now the baseline fails: run %d was ended (%s), and then: %s",
				killed.Index+1, killed.Result.Reason, r.Result.Reason)
			return hint.With(study.DamageError{Err: err},
				"look for a lock or half a file that it left, and start again; --cleanup can remove such things after each run")
		}
	}
	return nil
}

// recheck queues a run of the baseline if the last run was killed, and reports whether it did. A killed program may
// leave a lock or half a file, and every later run would measure that.
func (t *tuner) recheck() bool {
	killed, found := t.lastKilled()
	if !found || t.Fleet.Disposable || t.justRechecked { // a disposable machine takes the damage with it
		return false
	}
	// A baseline that does not work can show nothing. The input of the killed run is the likeliest to show damage.
	for _, in := range append([]*subject{t.of(killed)}, t.inputs...) {
		if !in.base.killed && slices.ContainsFunc(in.base.runs, record.Run.Succeeded) {
			t.queue.launch(in.baselineRun(record.Recheck))
			return true
		}
	}
	return false
}

// lastKilled returns the last run, rechecks that failed aside, if it was killed.
func (t *tuner) lastKilled() (killed record.Run, found bool) {
	for _, r := range slices.Backward(t.Runs) {
		if r.Stage != record.Recheck || r.Succeeded() {
			return r, r.Killed()
		}
	}
	return killed, false
}
