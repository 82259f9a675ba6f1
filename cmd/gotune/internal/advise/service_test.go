package advise_test

import (
	"math"
	"slices"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/advise"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	mib, gib   = space.MiB, space.GiB
	hour, week = 3600, 7 * 24 * 3600
)

var off = math.Inf(1)

// A service is a simulated Go program whose truth is known. It follows the Go GC guide, and shares no
// code with the model under test.
type service struct {
	live, stacks, outside float64
	allocation            float64 // bytes a second
	work                  float64 // cores, without the collector
	cycleCost             float64 // processor seconds for each byte that is live
	percent, limit        float64
	memory, seconds       float64
	version               string
	// shape gives the live heap as a multiple of live, by the share of the time that has passed.
	shape func(at float64) float64
	// timer is the cycles a second that start whatever the heap's size.
	timer float64
}

// busy spends a quarter of its CPU time on collecting.
func busy() service {
	return service{
		live: 40 * mib, stacks: mib, outside: 30 * mib, allocation: 200 * mib, work: 0.4, cycleCost: 0.6e-9,
		percent: 100, limit: off, memory: 512 * mib, seconds: 60, version: "go1.24.4",
	}
}

func (s service) liveAt(at float64) float64 {
	if s.shape == nil {
		return s.live
	}
	return s.live * s.shape(at)
}

func (s service) goal(live float64) float64 {
	goal := max(live+(live+s.stacks/2)*s.percent/100, 4*mib*s.percent/100)
	if s.version >= "go1.19" {
		goal = min(goal, 0.97*(s.limit-s.stacks-4*mib)/1.04)
	}
	return max(goal, 1.03*live)
}

func (s service) cycles(live float64) float64 {
	return max(s.allocation/(0.9*(s.goal(live)-live)), s.timer)
}

func (s service) collector(live float64) float64 {
	return s.cycles(live) * ((live+s.stacks/2)*s.cycleCost + 0.4e-3)
}

func (s service) cpu(live float64) float64      { return s.work + s.collector(live) }
func (s service) goMemory(live float64) float64 { return 1.04*s.goal(live) + s.stacks + 4*mib }
func (s service) rss(live float64) float64      { return s.goMemory(live) + s.outside }

// under returns s once it has taken the advice.
func (s service) under(w advice.Workload) service {
	for name, into := range map[string]*float64{space.GOGC: &s.percent, space.GOMEMLIMIT: &s.limit} {
		if v, set := (space.Knob{Name: name, Kind: space.Size}).Number(w.Settings[name]); set {
			*into = v
		}
	}
	if w.Memory > 0 {
		s.memory = float64(w.Memory)
	}
	return s
}

// observed returns the series of a recent client_golang with all of the runtime's metrics.
func (s service) observed() advice.Observed {
	const points = 48
	o := advice.Observed{
		GoVersion: s.version, Replicas: 1, Seconds: s.seconds, Metrics: map[advice.Quantity]advice.Stat{},
		GOGC: advice.Known(s.percent), GOMEMLIMIT: advice.Known(s.limit), GOMAXPROCS: advice.Known(2),
	}
	if s.memory > 0 {
		o.Container.MemoryLimit = advice.Known(s.memory)
	}
	for i := range points {
		at := float64(i) / (points - 1)
		live := s.liveAt(at)
		heap := live + s.allocation/s.cycles(live)/2
		for q, v := range map[advice.Quantity]float64{
			advice.Live: live, advice.Goal: s.goal(live), advice.Heap: heap, advice.Objects: heap / 110, advice.Stacks: s.stacks,
			advice.GoMemory: s.goMemory(live), advice.RSS: s.rss(live), advice.CPU: s.cpu(live), advice.Cycles: s.cycles(live),
			advice.GCCPU: s.collector(live) - 0.4e-3*s.cycles(live), advice.Allocated: s.allocation, advice.Allocations: s.allocation / 110,
		} {
			o.Metrics[q] = advice.Stat{Mean: o.Metrics[q].Mean + v/points, Peak: max(o.Metrics[q].Peak, v)}
		}
		o.History = append(o.History, advice.Point{
			At: at * s.seconds, Live: live, Goal: s.goal(live), RSS: s.rss(live), Cycles: s.cycles(live), Allocated: s.allocation,
			Heap: live + 0.8*s.allocation/s.cycles(live),
		})
	}
	return o
}

func without(o advice.Observed, quantities ...advice.Quantity) advice.Observed {
	for _, q := range quantities {
		delete(o.Metrics, q)
	}
	for i := range o.History {
		if slices.Contains(quantities, advice.Live) {
			o.History[i].Live = 0
		}
		if slices.Contains(quantities, advice.Cycles) {
			o.History[i].Cycles = 0
		}
	}
	return o
}

// exporters gives what each kind of source would tell of a service.
var exporters = map[string]func(service) advice.Observed{
	"all series":     service.observed,
	"default series": defaultSeries,
	"old client": func(s service) advice.Observed {
		o := defaultSeries(s)
		o.GOGC, o.GOMEMLIMIT, o.GOMAXPROCS = advice.Value{}, advice.Value{}, advice.Value{}
		return o
	},
}

func defaultSeries(s service) advice.Observed {
	return without(s.observed(), advice.Live, advice.GCCPU)
}

func eachExporter(t *testing.T, s service, check func(*testing.T, advice.Workload)) {
	t.Helper()
	for name, export := range exporters {
		t.Run(name, func(t *testing.T) { check(t, adviseOn(export(s))) })
	}
}

func adviseOn(o advice.Observed) advice.Workload {
	return advise.Workload("api", o, advise.DefaultGrowth)
}

func finding(w advice.Workload, code advice.Code) *advice.Finding {
	if i := slices.IndexFunc(w.Findings, func(f advice.Finding) bool { return f.Code == code }); i >= 0 {
		return &w.Findings[i]
	}
	return nil
}

// want checks the verdict, and that the problems are exactly those.
func want(t *testing.T, w advice.Workload, verdict advice.Verdict, problems ...advice.Code) {
	t.Helper()
	var got []advice.Code
	for _, f := range w.Findings[:w.Problems()] {
		got = append(got, f.Code)
	}
	if w.Verdict != verdict || !slices.Equal(got, problems) {
		t.Fatalf("%s with %v, want %s with %v\n%s\n%+v\n%+v", w.Verdict, got, verdict, problems, w.Summary, w.Findings, w.Gaps)
	}
	if verdict != advice.Change && (len(w.Settings) > 0 || w.Predicted != nil || w.Memory != 0 || w.Prove != "" || w.Stake != advice.Stake{}) {
		t.Fatalf("%s, but with numbers: %v %+v %d", verdict, w.Settings, w.Predicted, w.Memory)
	}
}

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s is %.4g, want %.4g within %g%%", what, got, want, 100*share)
	}
}
