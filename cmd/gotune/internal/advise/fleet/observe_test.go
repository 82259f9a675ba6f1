package fleet

import (
	"math"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	mib, gib = space.MiB, space.GiB
	// A simulated week has so many steps, and so many parts in each that a peak rate is taken over.
	steps, stepSeconds, parts = 84, 7200, 24
	rollout, noLimit          = 60, 1 << 63
)

// A replica is a simulated pod, which is scraped from one step up to another.
type replica struct {
	from, to               int
	percent, limit, memory float64
	// live and outside give the live heap and the memory outside Go, at a time in steps.
	live, outside func(at float64) float64
}

func steady(size float64) func(float64) float64 { return func(float64) float64 { return size } }

func usualReplica(from, to int) replica {
	return replica{from, to, 100, noLimit, 4 * gib, steady(100 * mib), steady(20 * mib)}
}

// process returns what the server would tell of the replica.
func (r replica) process() *process {
	const allocation = 100 * mib
	grid := promapi.NewGrid(0, steps*stepSeconds, stepSeconds)
	own := container{}
	s := &scrape{pod: &pod{map[string]container{"app": own}}, readings: readings{
		samples: promapi.NewValues(steps), seconds: make([]float64, steps), isTimed: true, values: map[measure]promapi.Values{},
	}}
	for i := r.from; i < r.to; i++ {
		s.samples[i], s.seconds[i] = parts, stepSeconds
		valuesIn(own, memoryLimit, grid)[i] = r.memory
		valuesIn(own, mostRestarts, grid)[i], valuesIn(own, leastRestarts, grid)[i] = 0, 0
		for q, v := range map[advice.Quantity]float64{series.GOGC: r.percent, series.GOMEMLIMIT: r.limit} {
			valuesIn(s.values, measure{q, typical}, grid)[i] = v
		}
		for part := range parts {
			now := float64(i) + float64(part)/parts
			live := r.live(now)
			goal := max(min(live*(1+r.percent/100), 0.93*r.limit-5*mib), 1.03*live)
			cycles := allocation / (0.9 * (goal - live))
			for q, v := range map[advice.Quantity]float64{
				advice.Goal: goal, advice.Heap: live + (goal-live)*float64(part%3+1)/4, advice.GoMemory: 1.04*goal + 5*mib,
				advice.RSS: 1.04*goal + 5*mib + r.outside(now), advice.Allocated: allocation, advice.Cycles: cycles, advice.CPU: 1.5,
			} {
				share := v / parts
				if q == advice.Allocated || q == advice.Cycles || q == advice.CPU {
					share *= stepSeconds
				}
				of := func(how summary) promapi.Values { return valuesIn(s.values, measure{q, how}, grid) }
				sums, peaks, lows := of(typical), of(peak), of(least)
				sums[i], peaks[i], lows[i] = higher(sums[i], 0)+share, higher(peaks[i], v), -higher(-lows[i], -v)
			}
		}
	}
	return &process{scrape: s, containerName: "app"}
}

func adviseOn(processes ...*process) advice.Workload {
	r := reader{Query: Query{End: time.Unix(steps*stepSeconds, 0)}, has: map[string]bool{reasonMetric: true}}
	o := r.observe(&workload{processes: processes}, promapi.NewGrid(0, steps*stepSeconds, stepSeconds))
	return advise.Workload("api", o, advise.DefaultGrowth)
}

// restart has the container restarted once in step i. Its series begin there, if they were to begin later.
func restart(p *process, i int, reason figure) *process {
	own := p.container()
	own[reason] = promapi.NewValues(steps)
	for j := i; j < p.extent().end; j++ {
		own[mostRestarts][j], own[leastRestarts][j], own[reason][j] = 1, min(float64(j-i), 1), 1
		own[memoryLimit][j] = highest(own[memoryLimit])
	}
	return p
}

func TestNoShrinkAfterAnyKill(t *testing.T) {
	small, other, today := usualReplica(0, rollout), usualReplica(0, rollout), usualReplica(rollout, steps)
	small.memory, other.percent = gib, 200
	unexplained := restart(small.process(), 10, endedOtherwise)
	delete(unexplained.container(), endedOtherwise)
	uncounted := restart(small.process(), 0, endedByOOM)
	uncounted.container()[leastRestarts][0] = 1
	for name, c := range map[string]struct {
		before  *process
		kills   float64
		shrinks bool
	}{
		"no restart":                {small.process(), 0, true},
		"a crash":                   {restart(small.process(), 10, endedOtherwise), 0, true},
		"under a lower limit":       {restart(small.process(), 10, endedByOOM), 0, false},
		"under other settings":      {restart(other.process(), 10, endedByOOM), 0, false},
		"with no reason":            {unexplained, 0, false},
		"before the counter's read": {uncounted, 0, false},
		"before the first scrape":   {restart(usualReplica(20, rollout).process(), 10, endedByOOM), 1, false},
	} {
		w := adviseOn(c.before, today.process())
		shrinks := w.Memory > 0 && w.Memory < 4*gib
		if kills := w.Observed.Container.OOMKills; shrinks != c.shrinks || kills != advice.Known(c.kills) {
			t.Errorf("%s: %v kills, and %s", name, kills, w.Summary)
		}
	}
}

// spike returns a size that is high in step 10.
func spike(usual, high float64) func(float64) float64 {
	return func(at float64) float64 {
		if int(at) == 10 {
			return high
		}
		return usual
	}
}

func TestAChangeOfSettingsKeepsTheEarlierPeak(t *testing.T) {
	before, today := usualReplica(0, rollout), usualReplica(rollout, steps)
	today.limit = 3500 * mib
	if w := adviseOn(before.process(), today.process()); w.Memory == 0 || w.Memory > gib || w.Problems() > 0 {
		t.Errorf("with no peak: %s", w.Summary)
	}

	unknown := before.process()
	delete(unknown.values, measure{advice.RSS, peak})
	if w := adviseOn(unknown, today.process()); w.Memory != 0 {
		t.Errorf("with an unknown peak: %s", w.Summary)
	}

	cgo := before
	cgo.outside = spike(20*mib, 2500*mib)
	if w := adviseOn(cgo.process(), today.process()); w.Memory > 0 && w.Memory < 4*gib || w.Predicted.RSS.Or(0) < 2700*mib {
		t.Errorf("with a peak outside Go: %s", w.Summary)
	}

	for _, c := range []struct{ percent, limit float64 }{{1 << 64, 3000 * mib}, {100, 1000 * mib}} {
		held := before
		held.live, held.percent, held.limit = spike(100*mib, 800*mib), c.percent, c.limit
		w := adviseOn(held.process(), today.process())
		if live := w.LiveHeap.Or(0); live < 780*mib || live > 820*mib || w.Memory != 0 {
			t.Errorf("under %+v, the live heap is %.0f MiB: %s", c, live/mib, w.Summary)
		}
	}
}

func TestADailyPeakUnderAnUnknownLimit(t *testing.T) {
	daily := func(live, limit, memory float64) advice.Workload {
		r := usualReplica(0, steps)
		r.limit, r.memory = limit, memory
		r.live = func(at float64) float64 {
			if math.Mod(at, 12) < 0.125 { // a quarter of an hour
				return live
			}
			return 100 * mib
		}
		p := r.process()
		delete(p.values, measure{series.GOGC, typical})
		delete(p.values, measure{series.GOMEMLIMIT, typical})
		p.versions = map[string]promapi.Values{"go1.24.4": p.samples}
		return adviseOn(p)
	}
	thrashes := func(w advice.Workload) bool { return len(w.Findings) > 0 && w.Findings[0].Code == advice.Thrashing }
	for _, live := range []float64{700 * mib, 800 * mib} {
		w := daily(live, 900*mib, gib)
		if limit, _ := space.ParseSize(w.Settings[space.GOMEMLIMIT]); float64(limit) < 1.5*live || live == 800*mib && !thrashes(w) {
			t.Errorf("with %.0f MiB live: %s\n%+v", live/mib, w.Summary, w.Findings)
		}
	}
	if w := daily(400*mib, noLimit, 4*gib); w.Problems() > 0 || w.Settings[space.GOGC] == "" {
		t.Errorf("with no limit: %s\n%+v", w.Summary, w.Findings)
	}
}

func TestAStartIsNotThrashing(t *testing.T) {
	before, today := usualReplica(0, rollout), usualReplica(rollout, steps)
	before.percent, before.limit, today.percent, today.limit = 800, 500*mib, 800, 500*mib
	today.live = func(at float64) float64 { return min(1+1000*(at-rollout), 100) * mib }
	if w := adviseOn(before.process(), today.process()); w.Problems() > 0 || w.LiveHeap.Or(0) > 110*mib {
		t.Errorf("%v live: %+v", w.LiveHeap, w.Findings)
	}
}
