package tune_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// A fakeServer is a service at 700 requests a second, worked out collection by collection. Sizes are in MiB.
type fakeServer struct {
	// live is loaded at the start, and garbage made each second after that.
	live, garbage float64
	// backlog is what waiting requests add to the live heap when it falls behind.
	backlog float64
	// leak is what the live heap gains each second, up to full if that is set.
	leak, full float64
	// rebuilt is live too in the last fifth of every period, in seconds.
	rebuilt, period float64
	// cycle is the CPU seconds of a collection, and work those of a second's requests.
	cycle, work  float64
	goVersion    string
	ignoresLimit bool
	// errors, if set, gives the share of requests that fail.
	errors func(space.Settings) float64
	random *rand.Rand
	specs  []trial.Spec
}

func (f *fakeServer) goal(s space.Settings, live float64) float64 {
	r := search.Runtime{Percent: 100, Limit: math.Inf(1), IgnoresLimit: f.ignoresLimit}.Under(s)
	return max(min(max(live*(1+r.Percent/100), 4*r.Percent/100), 0.93*r.Limit/space.MiB-4), 1.01*live)
}

// liveAt returns the live heap so many seconds after the start.
func (f *fakeServer) liveAt(seconds float64) float64 {
	live := f.live + min(f.leak*seconds, cmp.Or(f.full, math.Inf(1)))
	if f.period > 0 && math.Mod(seconds, f.period) > 0.8*f.period {
		live += f.rebuilt
	}
	return live
}

func fakeRSS(heap float64) float64 { return 9 + 1.03*heap }

// truth returns what the server comes to when it is left running: its peak, its CPU use and its p99.
func (f *fakeServer) truth(s space.Settings) (rss, busy, p99 float64) {
	goal := f.goal(s, f.live)
	collector := f.cycle * f.garbage / (goal - f.live)
	return fakeRSS(goal), f.work + collector, fakeP99(f.work, collector, trial.Limits{CPUs: 1}.Under(s).CPUs)
}

func fakeP99(work, collector, cpus float64) float64 {
	return min((0.003+0.06*collector)/max(1-(work+collector)/cpus, 1e-3), 2.7)
}

func (f *fakeServer) Run(_ context.Context, spec trial.Spec) (trial.Result, error) {
	f.specs = append(f.specs, spec)
	service, trace := spec.Target.Service, gctrace.NewCollector(io.Discard)
	n, peak, goal := 0, f.live, f.goal(spec.Settings, 0.1)
	collect := func(at, live float64) {
		n++
		cost := f.cycle * live / f.live
		fmt.Fprintf(trace, "gc %d @%.3fs 5%%: 0.01+%.3f+0.01 ms clock, 0.01+0/%.3f/0+0.01 ms cpu, %.0f->%.0f->%.0f MB, %.0f MB goal, 2 P\n",
			n, at, cost*1e3, cost*1e3, goal, goal, live, goal)
		peak, goal = max(peak, goal), f.goal(spec.Settings, live)
	}
	for goal = max(goal, 1); goal < f.live; {
		collect(0, goal)
	}
	open := service.Warmup.Seconds()
	closed, longest := open+service.Duration.Seconds(), open+service.MaxDuration.Seconds()
	cycles, last := 0, 0.0
	for {
		next := last + (goal-f.liveAt(last))/f.garbage
		if next > closed && spec.Trace && cycles < trial.SteadyCycles {
			closed = min(next, longest)
		}
		if next > closed {
			break
		}
		if collect(next, f.liveAt(next)); next > open {
			cycles++
		}
		last = next
	}
	peak = max(peak, f.liveAt(last)+f.garbage*(closed-last))

	noise := func(deviation float64) float64 { return math.Exp(deviation * f.random.NormFloat64()) }
	collector, rss := f.cycle*float64(cycles)/(closed-open), fakeRSS(peak)*space.MiB
	busy := (f.work + collector) * noise(0.03)
	r := trial.Result{
		Status: trial.OK, Wall: fakeSeconds(closed), CPU: fakeSeconds(busy * closed), PeakRSS: int64(rss),
		Window: &trial.Window{Length: fakeSeconds(closed - open), Requests: int64(700 * (closed - open)), Traced: spec.Trace},
		Metrics: map[string]float64{
			trial.RSS: rss, trial.CPUPerRequest: busy / 700, trial.CPU: busy * service.Duration.Seconds(), trial.Errors: 0,
			trial.Collections: float64(cycles) * service.Duration.Seconds() / (closed - open),
			trial.P99:         fakeP99(f.work, collector, spec.Limits.CPUs) * noise(0.1), trial.Cost: spec.Limits.Cost(),
		},
	}
	if spec.Trace {
		r.GC, r.Window.Cycles = trace.Summary(), cycles
	}
	if f.errors != nil {
		r.Metrics[trial.Errors] = f.errors(spec.Settings) * noise(0.1)
	}
	if rss > float64(spec.Limits.Memory) {
		r.Status, r.Reason = trial.OutOfMemory, "killed"
	} else if busy > spec.Limits.CPUs {
		r.Status, r.Reason = trial.Overloaded, "it fell behind the rate"
		if r.GC != nil {
			r.GC.Live += int64(f.backlog * space.MiB)
		}
	}
	return r, nil
}

// tune runs the usual experiment in a container of 1 CPU and 512 MiB, and returns it with what it recommends.
func (f *fakeServer) tune(t *testing.T, seed uint64, change func(*record.Plan), knobs ...string) (*record.Experiment, space.Settings) {
	t.Helper()
	service := trial.NewService()
	service.Rate, service.MaxDuration = 700, trial.Lengthening*service.Duration
	e := &record.Experiment{
		Program: trial.Program{GoVersion: f.goVersion}, Host: record.Host{CPUs: 2},
		Plan: record.Plan{
			Target: trial.Target{Command: []string{"server"}, Service: service}, Limits: trial.Limits{CPUs: 1, Memory: 512 * space.MiB},
			Objective:   trial.Objective{Metric: trial.CPUPerRequest},
			Constraints: []trial.Constraint{{Metric: trial.P99, Bound: 1.1, Relative: true}, {Metric: trial.Errors, Bound: 1, Relative: true}},
			Runs:        14, Confirm: 12, Seed: seed, Search: search.Bayes,
		},
	}
	for _, text := range knobs {
		k, err := space.ParseKnob(text)
		if err != nil {
			t.Fatal(err)
		}
		e.Plan.Knobs = append(e.Plan.Knobs, k)
	}
	if change != nil {
		change(&e.Plan)
	}
	f.random, f.specs = rand.New(rand.NewPCG(seed, 0)), nil
	if err := simulate.StudyOn(t.Context(), e, tune.Kind, f, loop.Hooks{}); err != nil {
		t.Fatal(err)
	}
	if v := e.Outcome.Verdict; v != record.Improved && v != record.Rescued {
		return e, nil
	}
	return e, e.Outcome.Candidate
}

func serviceWarned(e *record.Experiment, text string) bool {
	return slices.ContainsFunc(e.Outcome.Warnings, func(w string) bool { return strings.Contains(w, text) })
}

// smallHeap saves 15% of its CPU time at GOGC=400.
func smallHeap() *fakeServer {
	return &fakeServer{live: 5, garbage: 100, cycle: 0.004, work: 0.32, goVersion: "go1.26.0"}
}

func TestServiceWithASmallHeapGainsFromGOGC(t *testing.T) {
	f := smallHeap()
	for seed := range uint64(3) {
		e, settings := f.tune(t, seed, nil)
		_, before, _ := f.truth(nil)
		rss, after, _ := f.truth(settings)
		if e.Outcome.Verdict != record.Improved || after > 0.87*before || rss > 0.85*512 {
			t.Fatalf("seed %d: %s with %v, which takes %.2f of the CPU time and %.0f MiB", seed, e.Outcome.Verdict, settings, after/before, rss)
		}
		h := e.Outcome.Headroom
		if h == nil || !h.Thrashes || h.Live != 5*space.MiB {
			t.Fatalf("headroom %+v", h)
		}
		// The promise must hold: with that much live, the server still fits and has room to collect in.
		grown := *f
		grown.live = float64(h.Most) / space.MiB
		if rss, _, _ := grown.truth(settings); rss > 512 || grown.goal(settings, grown.live) < 1.15*grown.live {
			t.Errorf("%v is said to allow %.0f MiB live, but then takes %.0f MiB", settings, grown.live, rss)
		}
		for i, r := range e.Runs {
			if r.Stage == record.Confirm && !r.Candidate && f.specs[i].Trace {
				t.Fatal("a baseline that collects all the time was traced in confirmation, which adds to its cost")
			}
		}
	}
}

// Each of these looks better than the baseline, or fits where that does not, for as long as a window lasts.
func TestServiceIsNeverGivenASettingThatFailsLater(t *testing.T) {
	loose := func(p *record.Plan) {
		p.Constraints = append(p.Constraints, trial.Constraint{Metric: trial.RSS, Bound: 2 * space.GiB})
	}
	large := fakeServer{live: 200, garbage: 14, cycle: 0.9, work: 0.3, goVersion: "go1.26.0"}
	full := fakeServer{live: 410, garbage: 8, cycle: 0.6, work: 0.3, goVersion: "go1.26.0"}
	old := fakeServer{live: 20, garbage: 25, cycle: 0.06, work: 0.3, goVersion: "go1.13.8", ignoresLimit: true}
	wrapped := old
	wrapped.goVersion = ""
	for name, c := range map[string]struct {
		server fakeServer
		knobs  []string
	}{
		"200 MiB live":            {large, []string{"GOGC=100,400", "GOMEMLIMIT=off"}},
		"410 MiB live":            {full, []string{"GOGC=off", "GOMEMLIMIT=460MiB"}},
		"Go 1.13":                 {old, []string{"GOGC=off", "GOMEMLIMIT=400MiB"}},
		"Go 1.13 behind a script": {wrapped, []string{"GOGC=off", "GOMEMLIMIT=400MiB"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := &c.server
			for _, change := range []func(*record.Plan){nil, loose} {
				for _, knobs := range [][]string{c.knobs, nil} {
					e, settings := f.tune(t, 1, change, knobs...)
					if more := e.Outcome.MoreMemory; more != nil && more.RSS > 100*space.GiB {
						t.Errorf("%v is offered for %d bytes", more.Settings, more.RSS)
					}
					if rss, _, p99 := f.truth(settings); settings != nil && (rss > 512 || p99 > 0.1) {
						t.Errorf("%s with %v, which comes to %.0f MiB and a p99 of %.3f s", e.Outcome.Verdict, settings, rss, p99)
					}
				}
			}
		})
	}
}

func TestServicePredictionsAreCalledThat(t *testing.T) {
	f := &fakeServer{live: 20, garbage: 12, cycle: 0.15, work: 0.3, goVersion: "go1.26.0"}
	e, settings := f.tune(t, 1, nil, "GOGC=1000")
	rss, _, _ := f.truth(settings)
	if settings == nil || !serviceWarned(e, "is a prediction") {
		t.Fatalf("%s, with the warnings %q", e.Outcome.Verdict, e.Outcome.Warnings)
	}
	_, confirmed := record.Sides(e.Confirmation())
	for _, r := range confirmed {
		if got := r.Result.Metrics[trial.RSS] / space.MiB; !r.Result.Window.Predicted || math.Abs(got/rss-1) > 0.1 {
			t.Fatalf("a peak of %.0f MiB in the window %+v, want a prediction of %.0f", got, r.Result.Window, rss)
		}
	}
}

// The cycles in which a server loads its data are no part of what the collector costs it later.
func TestServiceCollectorShareIsTheWindows(t *testing.T) {
	f := &fakeServer{live: 100, garbage: 40, cycle: 0.25, work: 0.3, goVersion: "go1.26.0"}
	e, _ := f.tune(t, 1, nil, "GOGC=150")
	_, busy, _ := f.truth(nil)
	if c, _ := record.Collector(e.Stage(record.Baseline)); math.Abs(c.Share-(1-f.work/busy)) > 0.05 {
		t.Errorf("a share of %.2f, want %.2f", c.Share, 1-f.work/busy)
	}
}

func TestServiceErrorsMustGetNoWorse(t *testing.T) {
	for _, c := range []struct {
		baseline, candidate float64
		want                record.Verdict
	}{{0, 0.0005, record.NoGain}, {0.004, 0.008, record.NoGain}, {0.004, 0.004, record.Improved}} {
		f := smallHeap()
		f.errors = func(s space.Settings) float64 {
			return map[bool]float64{true: c.baseline, false: c.candidate}[len(s) == 0]
		}
		if e, _ := f.tune(t, 1, nil, "GOGC=800"); e.Outcome.Verdict != c.want {
			t.Errorf("errors from %v to %v: %s, want %s", c.baseline, c.candidate, e.Outcome.Verdict, c.want)
		}
	}
}

func TestServiceThatFallsBehindIsRescued(t *testing.T) {
	f := smallHeap()
	f.work, f.cycle = 0.7, 0.025
	e, settings := f.tune(t, 1, nil)
	if _, busy, _ := f.truth(settings); e.Outcome.Verdict != record.Rescued || busy > 1 || !strings.HasPrefix(e.Outcome.Broken, "fell behind") {
		t.Errorf("%s with %v, since the baseline %s", e.Outcome.Verdict, settings, e.Outcome.Broken)
	}
}

func TestOldGoIsLeftRoomToGrow(t *testing.T) {
	f := smallHeap()
	f.goVersion, f.ignoresLimit = "go1.13.10", true
	e, settings := f.tune(t, 1, nil)
	f.live += 60
	if rss, _, _ := f.truth(settings); settings == nil || rss > 512 {
		t.Errorf("%s with %v, which takes %.0f MiB once 60 MiB more are live", e.Outcome.Verdict, settings, rss)
	}
}

func TestBacklogIsNoPartOfTheLiveHeap(t *testing.T) {
	f := smallHeap()
	f.backlog, f.work, f.cycle = 300, 0.7, 0.025
	e, _ := f.tune(t, 1, nil)
	if h := e.Outcome.Headroom; h == nil || h.Live != 5*space.MiB {
		t.Errorf("%s, with the headroom %+v", e.Outcome.Verdict, h)
	}
}

func TestRightSizingFindsTheCheapestContainer(t *testing.T) {
	f := smallHeap()
	f.live, f.cycle = 40, 0.03
	for seed := range uint64(3) {
		e, settings := f.tune(t, seed, func(p *record.Plan) {
			p.Knobs[0].Baseline, p.Knobs[1].Baseline, p.Automatic, p.Runs = "2", "1GiB", record.RuntimeKnobs, 24
			p.Limits = trial.Limits{CPUs: 2, Memory: space.GiB, Prices: trial.UsualPrices}
			p.Objective, p.Constraints[0] = trial.Objective{Metric: trial.Cost}, trial.Constraint{Metric: trial.P99, Bound: 0.02}
		}, "limits.cpus=0.25,0.5,1,2", "limits.memory=32MiB,64MiB,128MiB,256MiB,512MiB,1GiB")
		limits := e.Plan.Limits.Under(settings)
		// Half a CPU holds only with a GOGC that needs 256 MiB.
		if rss, _, p99 := f.truth(settings); limits.CPUs != 0.5 || limits.Memory > 512*space.MiB || p99 > 0.021 || rss*space.MiB > 0.87*float64(limits.Memory) {
			t.Errorf("seed %d: %s with %v, which has a p99 of %.3f s and takes %.0f MiB", seed, e.Outcome.Verdict, settings, p99, rss)
		}
	}
}

func TestServiceWarnsOfTooFewSamples(t *testing.T) {
	e, _ := smallHeap().tune(t, 1, func(p *record.Plan) { p.Target.Service.Duration /= 3 }, "GOGC=400")
	if !serviceWarned(e, "700 requests, too few for p99, which needs 1000") {
		t.Errorf("the warnings are %q", e.Outcome.Warnings)
	}
}

func fakeSeconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
