package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// Options connect an experiment to the world. Only Runner is required, or for a plan with Kube, Fleet.
type Options struct {
	Runner trial.Runner
	Fleet  trial.Fleet
	// Keep stores the experiment as it is, before a fleet starts its flights.
	Keep func() error
	// Save is given each run as it ends. An error stops the experiment.
	Save func(record.Run) error
	// Progress is called before each run.
	Progress func(Progress)
	// Say is given findings and warnings as soon as they are known.
	Say func(Message)
	// Started is when work on the experiment began, so that building counts toward the budget. Zero means now.
	Started time.Time
	// Now is the clock.
	Now func() time.Time
}

// Progress says where an experiment stands.
type Progress struct {
	Stage record.Stage
	// Done counts the finished runs, and Most is what they will come to unless confirmation stops early.
	Done, Most int
	// Left is the time that the rest may take, or zero before the first run has ended.
	Left time.Duration
	// Next holds the changes that are about to be run.
	Next space.Settings
	// Leader is the best so far, or nil.
	Leader *record.Forecast
	// Compared is set once the baseline has finished a run, which the leader's ratio needs.
	Compared bool
}

// A Message is a sentence for the user.
type Message struct {
	Text    string
	Warning bool
}

// A Ledger is what a search and a sweep share while they run: it adds runs to an experiment, puts every moment of
// real time down to one of them, and has them saved.
type Ledger struct {
	*record.Experiment
	Options
	// mark is the moment up to which real time has been put down to some run.
	mark time.Time
}

// NewLedger opens e for more runs, which takes its outcome away. Of its options, only Progress and Keep may stay nil.
func NewLedger(e *record.Experiment, o Options) Ledger {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Say == nil {
		o.Say = func(Message) {}
	}
	if o.Save == nil {
		o.Save = func(record.Run) error { return nil }
	}
	if o.Started.IsZero() {
		o.Started = o.Now()
	}
	e.Outcome = nil
	return Ledger{e, o, o.Started}
}

// Spent returns the real time used so far, over all sittings.
func (l *Ledger) Spent() time.Duration { return l.Took() + l.Now().Sub(l.mark) }

// Try makes r's trial on this machine. The run counts once it has been given to [Ledger.Record].
func (l *Ledger) Try(ctx context.Context, r *record.Run, spec trial.Spec) (err error) {
	r.Index, r.Started = len(l.Runs), l.Now()
	if r.Result, err = l.Runner.Run(ctx, spec); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

// Record adds a run with the time since the last, and saves it.
func (l *Ledger) Record(r *record.Run) error {
	l.Runs = append(l.Runs, *r)
	*r = l.Charge(len(l.Runs) - 1)[0]
	return l.Save(*r)
}

// Charge shares the time since the last charge among the runs from that index on, and returns them.
func (l *Ledger) Charge(first int) []record.Run {
	runs, now := l.Runs[first:], l.Now()
	for i := range runs {
		runs[i].Took = now.Sub(l.mark) / time.Duration(len(runs))
	}
	if len(runs) > 0 {
		l.mark = now
	}
	return runs
}

// Check fails a result for what no runner can know: a metric that the plan needs, and whether it did the same work
// as the run like, which may be nil.
func (l *Ledger) Check(run *record.Run, like *record.Run) {
	r := &run.Result
	defer l.checkWork(run, like)
	fail := func(status trial.Status, format string, args ...any) {
		if r.Status == trial.OK {
			r.Status, r.Reason = status, fmt.Sprintf(format, args...)
		}
	}
	for _, name := range l.Plan.Metrics() {
		if _, has := r.Metrics[name]; !has {
			fail(trial.BadMetric, "it reported no %s", name)
		}
	}
	if like == nil {
		return
	}
	if r.Status == trial.OK {
		if err := metric.MatchReported(r, like.Result, l.Plan.Target, l.Plan.Metrics()); err != nil {
			fail(trial.BadMetric, "%v", err)
		}
	}
	if l.Plan.Target.SameOutput && r.Digest != like.Result.Digest {
		fail(trial.WrongOutput, "its output differs from that of run %d", like.Index+1)
	}
	for _, name := range l.Plan.Metrics() {
		if odd := metric.OddCase(like.Result.Cases, r.Cases, name); odd != "" {
			fail(trial.BadMetric, "%s reported %s above zero in only one of this run and run %d, so their geometric means do not compare; measure it on its own", odd, name, like.Index+1)
		}
	}
}

// Faulted reports whether err leaves an experiment without an outcome. An interrupt does not.
func Faulted(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() == nil || !errors.Is(err, ctx.Err()))
}
