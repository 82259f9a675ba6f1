package sweep

import (
	"context"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
)

// A fleetSession runs a sweep on a fleet. Cells are compared within rounds, so a round stays in one pod, and its
// node cancels out. It is the rounds that run side by side.
type fleetSession struct {
	*session
	*tune.Dispatcher
	// cells holds each cell's index by the key of its settings.
	cells map[string]int
}

func (s *session) fleetRounds(ctx context.Context) error {
	f := &fleetSession{session: s, cells: map[string]int{}}
	for i, c := range s.Plan.Sweep.Cells {
		f.cells[c.Settings.Key()] = i
	}
	f.Dispatcher = tune.NewDispatcher(s.Experiment, s.Options, func(r record.Run) trial.Spec {
		cell := f.cells[r.Settings.Key()]
		return s.spec(cell, s.paces()[cell])
	})
	for {
		f.fill()
		if len(s.Flights) == 0 {
			return nil
		}
		f.show(s.Flights[0].Runs[0], len(s.Runs))
		arrivals, err := f.Land(ctx)
		if err == nil {
			err = f.record(arrivals)
		}
		if err != nil {
			return err
		}
	}
}

// unasked returns the slots that are neither run nor in flight, by round.
func (f *fleetSession) unasked() (rounds [][]slot) {
	asked := map[slot]bool{}
	for _, r := range slices.Concat(f.Runs, f.Flying(record.Swept)) {
		asked[slot{f.cells[r.Settings.Key()], r.Pair}] = true
	}
	for _, s := range schedule(f.Plan) {
		if s.round == 0 || asked[s] || f.past[s.cell].failure != nil {
			continue
		}
		if len(rounds) == 0 || rounds[len(rounds)-1][0].round != s.round {
			rounds = append(rounds, nil)
		}
		rounds[len(rounds)-1] = append(rounds[len(rounds)-1], s)
	}
	return rounds
}

// warmups returns those that each pod begins with, since each begins cold. One that kills its pod is not tried again.
func (f *fleetSession) warmups() []slot {
	return slices.DeleteFunc(schedule(f.Plan), func(s slot) bool {
		h := f.past[s.cell]
		return s.round > 0 || h.failure != nil || slices.ContainsFunc(h.warmups, func(r record.Run) bool { return r.Result.Status == trial.OutOfMemory })
	})
}

// fill launches whole rounds while there is room and time.
func (f *fleetSession) fill() {
	// The warm-ups go first by themselves, to tell how long a run takes, and so when to give one up.
	if warmups := f.warmups(); len(f.Runs) == 0 && len(warmups) > 0 {
		if len(f.Flights) == 0 {
			f.launch(warmups, "")
		}
		return
	}
	paces := f.paces()
	for rounds := f.unasked(); len(rounds) > 0 && f.Room() > 0; {
		n := 1
		if length := expect(rounds[0], paces); length > 0 {
			n = min(f.Fill(length), (len(rounds)+f.Room()-1)/f.Room())
		}
		fits := func() bool {
			return f.Plan.Budget == 0 || f.Start()+expect(slices.Concat(f.warmups(), slices.Concat(rounds[:n]...)), paces) <= f.left()
		}
		for n > 1 && !fits() {
			n--
		}
		if !fits() && (rounds[0][0].round > 1 || f.left() <= 0) {
			return
		}
		f.launch(slices.Concat(f.warmups(), slices.Concat(rounds[:n]...)), "")
		rounds = rounds[n:]
	}
}

func (f *fleetSession) launch(slots []slot, node string) {
	var runs []record.Run
	for _, s := range slots {
		runs = append(runs, record.Run{Stage: s.stage(), Settings: f.Plan.Sweep.Cells[s.cell].Settings, Pair: s.round})
	}
	f.Launch(runs, node)
}

// record saves what has arrived. What a kill kept from running goes on in a new pod on the same node.
func (f *fleetSession) record(arrivals []tune.Arrival) error {
	before := len(f.Runs)
	for _, a := range arrivals {
		for _, r := range a.Ran {
			cell := f.cells[r.Settings.Key()]
			if err := f.check(&r, f.Plan.Sweep.Cells[cell]); err != nil {
				return err
			}
			r.Index = len(f.Runs)
			f.Runs = append(f.Runs, r)
			f.past[cell].add(r)
		}
	}
	for _, a := range arrivals {
		var rest []slot
		for _, r := range a.Rest {
			if cell := f.cells[r.Settings.Key()]; r.Stage == record.Swept && f.past[cell].failure == nil {
				rest = append(rest, slot{cell, r.Pair})
			}
		}
		if len(rest) > 0 {
			f.launch(append(f.warmups(), rest...), a.Node)
		}
	}
	for _, r := range f.Charge(before) {
		f.show(r, r.Index)
		if err := f.Save(r); err != nil {
			return err
		}
	}
	return nil
}

// show tells the progress, with r as the run that follows so many.
func (f *fleetSession) show(r record.Run, done int) {
	if f.Progress == nil {
		return
	}
	left := slices.Concat(f.unasked()...)
	for _, flight := range f.Flights {
		for _, r := range flight.Runs {
			left = append(left, slot{f.cells[r.Settings.Key()], r.Pair})
		}
	}
	p := tune.Progress{Stage: r.Stage, Done: done, Most: len(f.Runs) + len(left), Next: Varying(f.Plan.Knobs, r.Settings)}
	if work := expect(left, f.paces()); work > 0 {
		p.Left = f.Start() + work/time.Duration(min(f.Parallel(), f.Plan.Runs))
	}
	f.Progress(p)
}
