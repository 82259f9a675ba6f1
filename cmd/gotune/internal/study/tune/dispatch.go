package tune

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// usualStart is what a pod is supposed to take beside its runs, until some have shown it.
	usualStart = 5 * time.Second
	// A batch gets runs until they take workPerStart times as long as its start, or are mostPerBatch. Longer batches
	// waste less, but choose their runs on less knowledge, and lose more to an eviction.
	workPerStart = 3
	mostPerBatch = 16
)

// A Dispatcher keeps an experiment's flights in step with a fleet. A flight is stored before the fleet hears of
// it, so that whatever is running can be adopted by the next process.
type Dispatcher struct {
	e    *record.Experiment
	o    Options
	spec func(record.Run) trial.Spec
	// launched holds when this process asked for each flight, and started the numbers that the fleet knows.
	launched map[int]time.Time
	started  map[int]bool
	// starts holds what each flight took beside its runs, as durations.
	starts []float64
}

// NewDispatcher returns a dispatcher that makes each run's trial with spec. The options need a Fleet and a clock.
func NewDispatcher(e *record.Experiment, o Options, spec func(record.Run) trial.Spec) *Dispatcher {
	return &Dispatcher{e: e, o: o, spec: spec, launched: map[int]time.Time{}, started: map[int]bool{}}
}

// Parallel returns the most flights at a time.
func (d *Dispatcher) Parallel() int { return d.e.Plan.Kube.Parallel }

// Room returns how many more flights there may be.
func (d *Dispatcher) Room() int { return d.Parallel() - len(d.e.Flights) }

// Flying returns the runs of a stage that are in flight.
func (d *Dispatcher) Flying(stage record.Stage) (runs []record.Run) {
	for _, f := range d.e.Flights {
		runs = append(runs, f.Runs...)
	}
	return slices.DeleteFunc(runs, func(r record.Run) bool { return r.Stage != stage })
}

// Start returns the time that a flight usually takes beside its runs.
func (d *Dispatcher) Start() time.Duration {
	return cmp.Or(time.Duration(stats.Median(d.starts)), usualStart)
}

// Fill returns how many pieces of work of that length belong in one flight.
func (d *Dispatcher) Fill(each time.Duration) int {
	return int(min(math.Ceil(workPerStart*d.Start().Seconds()/max(each.Seconds(), 1e-3)), mostPerBatch))
}

// Launch adds a flight, on that node if one is named.
func (d *Dispatcher) Launch(runs []record.Run, node string) {
	d.e.Launched++
	d.e.Flights = append(d.e.Flights, record.Flight{Number: d.e.Launched, Runs: runs, Node: node, ConfirmFrom: d.e.ConfirmFrom})
	d.launched[d.e.Launched] = d.o.Now()
}

// Abandon gives up the flights that match.
func (d *Dispatcher) Abandon(match func(record.Flight) bool) {
	d.e.Flights = slices.DeleteFunc(d.e.Flights, func(f record.Flight) bool {
		if !match(f) {
			return false
		}
		d.o.Fleet.Drop(f.Number)
		return true
	})
}

// An Arrival is a flight that has ended.
type Arrival struct {
	// Ran holds the runs with their results, and Rest those that the last of them kept from running.
	Ran, Rest []record.Run
	Node      string
}

// Land waits for one flight or more. The caller must save their runs before it lands any other.
func (d *Dispatcher) Land(ctx context.Context) ([]Arrival, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if d.o.Keep != nil {
		if err := d.o.Keep(); err != nil {
			return nil, err
		}
	}
	for _, f := range d.e.Flights {
		if !d.started[f.Number] {
			batch := trial.Batch{Number: f.Number, Node: f.Node}
			for _, r := range f.Runs {
				batch.Specs = append(batch.Specs, d.spec(r))
			}
			d.o.Fleet.Start(batch)
			d.started[f.Number] = true
		}
	}
	landings, err := d.o.Fleet.Wait(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	var arrivals []Arrival
	for _, l := range landings {
		d.Abandon(func(f record.Flight) bool {
			if f.Number == l.Number {
				arrivals = append(arrivals, d.arrive(f, l))
			}
			return f.Number == l.Number
		})
	}
	return arrivals, nil
}

func (d *Dispatcher) arrive(f record.Flight, l trial.BatchResult) Arrival {
	a := Arrival{Rest: f.Runs[len(l.Trials):], Node: l.Node}
	launched, own := d.launched[f.Number]
	start := d.o.Now().Sub(launched)
	for i, t := range l.Trials {
		r := f.Runs[i]
		r.Started, r.Result, r.Node, r.Batch = t.Started, t.Result, l.Node, f.Number
		a.Ran, start = append(a.Ran, r), start-r.Result.Wall
	}
	if own {
		d.starts = append(d.starts, float64(max(start, 1)))
	}
	return a
}
