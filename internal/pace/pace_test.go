package pace

import (
	"fmt"
	"math"
	"testing"
)

func percent(d Decision) int   { return d.Percent }
func limit(d Decision) int64   { return d.Limit }
func pressure(d Decision) bool { return d.Pressure }

func within(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(got >= low && got <= high) {
		t.Errorf("%s is %.4g, want %.4g to %.4g", what, got, low, high)
	}
}

func TestSteadyHeapSettlesOnTarget(t *testing.T) {
	for _, live := range []float64{0.5, 5, 50, 500} {
		for _, target := range []float64{0.01, 0.03, 0.1} {
			for _, cpus := range []float64{1, 4} {
				s := sim{goals: Goals{Target: target}, noise: 0.2, load: steady(load{live: live, cpus: cpus, container: 64 << 10})}
				h := s.run(300).between(150, 300)
				least := 0.7
				if h.last().Decision.Bound == ByFloor {
					least = 0
				}
				within(t, "the share over the target", h.share()/target, least, 1.25)
				within(t, "the reported share over the true one", h.last().Decision.Share/h.share(), 0.6, 1.5)
				within(t, "the swing of the goal", h.swing(), 1, 1.5)
				within(t, "the count of changes to GOGC", float64(changes(h, percent)), 0, 6)
				within(t, "the count of changes to the limit", float64(changes(h, limit)), 0, 6)
				within(t, "the count of forced cycles", float64(h.forced()), 0, 0)
				if t.Failed() {
					t.Fatalf("with %v MiB live, %v CPUs and a target of %v", live, cpus, target)
				}
			}
		}
	}
}

func TestWithoutNoiseNothingMoves(t *testing.T) {
	for _, l := range []load{{5, 0, 2, 512}, {200, 0, 2, 512}, {200, 150, 2, 512}, {400, 0, 2, 512}, {50, 0, 2, 0}, {200, 0, 0.01, 512}} {
		h := sim{load: steady(l)}.run(400).between(200, 400)
		if n := changes(h, percent) + changes(h, limit) + changes(h, pressure); n > 0 {
			t.Errorf("%+v: %d changes", l, n)
		}
	}
}

func TestSettlesWithinASecond(t *testing.T) {
	h := sim{load: steady(load{live: 5, cpus: 2, container: 512})}.run(10)
	within(t, "the share", h.between(1, 3).share(), 0.02, 0.04)
	within(t, "the peak", h.peak(), 30, 60)
}

func TestACostlyFirstCycleIsForgotten(t *testing.T) {
	s := sim{load: steady(load{live: 5, cpus: 2, container: 512})}
	averaged := s.run(10)
	s.first = 0.015
	within(t, "the peak over the usual one", s.run(10).peak()/averaged.peak(), 0.8, 1.25)
}

func TestALongIdleSpanDoesNotHideNewLoad(t *testing.T) {
	h := sim{load: func(t float64) load {
		if t > 10 && t < 110 {
			return load{live: 5, container: 512}
		}
		return load{live: 5, cpus: 1, container: 512}
	}}.run(116)
	within(t, "the share from two seconds after", h.between(112, 116).share(), 0.02, 0.045)
}

// What is allocated during a cycle counts as live, so a small heap seems to double and halve from one cycle to the next.
func TestFloatingGarbageIsNotMultiplied(t *testing.T) {
	for seed := range uint64(10) {
		s := sim{noise: 0.2, late: 0.01, seed: seed, load: steady(load{live: 5, cpus: 2, container: 512})}
		calm := s.run(60)
		s.floating = 0.25
		h := s.run(60)
		within(t, "the peak over that with no floating garbage", h.peak()/calm.peak(), 0.8, 1.6)
		h = h.between(10, 60)
		within(t, "the share", h.share(), 0.02, 0.04)
		within(t, "the count of changes to GOGC", float64(changes(h, percent)), 0, 15)
		within(t, "the count of changes to the limit", float64(changes(h, limit)), 0, 15)
	}
}

// The backstop stands close to the plan, and must move out of the way of a heap that really grows.
func TestTheBackstopDoesNotHoldUpGrowth(t *testing.T) {
	h := sim{load: switching(load{5, 0, 2, 4096}, 10, load{1000, 0, 2, 4096})}.run(20).between(9.9, 20)
	within(t, "the live heap", h.last().Live/mib, 999, 1001)
	within(t, "the count of cycles on the way", float64(h.last().Cycles-h[0].Cycles), 3, 12) // GOGC=100 has 11
}

func TestReadsSeldomWhenSteady(t *testing.T) {
	for _, l := range []load{{0.5, 0, 16, 512}, {5, 0, 2, 512}, {5, 0, 2, 32}, {200, 0, 2, 512}, {100, 150, 2, 512}} {
		h := sim{noise: 0.1, load: steady(l)}.run(30).between(10, 30)
		most := 4.0
		if h.last().Decision.Bound == ByCeiling {
			most = 1.5
		}
		within(t, fmt.Sprintf("%+v: the readings a second", l), float64(len(h))/20, 0.9, most)
	}
}

func TestCeiling(t *testing.T) {
	for _, outside := range []float64{0, 150} {
		h := sim{noise: 0.2, late: 0.01, load: steady(load{200, outside, 2, 512})}.run(60)
		within(t, "the peak", h.peak(), 400, 0.9*512)
		within(t, "the swing of the goal", h.between(10, 60).swing(), 1, 1.1)
		if d := h.last().Decision; d.Bound != ByCeiling || d.Pressure {
			t.Errorf("with %v MiB outside: %+v", outside, d)
		}
	}
}

func TestNoLimit(t *testing.T) {
	for live, goal := range map[float64]float64{50: 50 + 128, 1000: 2000} {
		h := sim{load: steady(load{live: live, cpus: 2})}.run(60)
		within(t, "the goal", h.last().goal, 0.95*goal, 1.02*goal)
		within(t, "the memory limit", float64(h.last().Limit)/mib, 1.1*goal, 2.2*goal)
		if d := h.last().Decision; d.Bound != ByDefault || d.Pressure {
			t.Errorf("with %v MiB live: %+v", live, d)
		}
	}
}

func TestRampingHeap(t *testing.T) {
	h := sim{noise: 0.2, load: func(t float64) load {
		return load{live: ramp(t, 10, 70, 5, 200) - ramp(t, 90, 150, 0, 195), cpus: 2, container: 4096}
	}}.run(200)
	within(t, "the share on the way up", h.between(20, 70).share(), 0.02, 0.04)
	within(t, "the share on the way down", h.between(90, 150).share(), 0.015, 0.04)
	within(t, "the goal at the end", h.last().goal, 25, 55)
}

// The controller hears of a cycle late, when a GOGC that suited 5 MiB has been applied to 300.
func TestSpikingHeap(t *testing.T) {
	for seed := range uint64(10) {
		for container, most := range map[float64]float64{512: 0.9 * 512, 0: 1000} {
			h := sim{noise: 0.2, late: 0.3, seed: seed, load: func(t float64) load {
				if math.Mod(t, 30) > 27 {
					return load{live: 300, cpus: 2, container: container}
				}
				return load{live: 5, cpus: 2, container: container}
			}}.run(85)
			within(t, "the peak", h.peak(), 300, most)
			within(t, "the goal between spikes", h.last().goal, 25, 60)
		}
	}
}

func TestBurstsDoNotMakeItFlap(t *testing.T) {
	h := sim{noise: 0.1, load: func(t float64) load {
		return load{live: 20, cpus: 2 * math.Floor(math.Mod(t, 4)/2), container: 1024}
	}}.run(120).between(30, 120)
	within(t, "the count of changes to GOGC", float64(changes(h, percent)), 0, 2)
	within(t, "the count of forced cycles", float64(h.forced()), 0, 0)
}

func TestLeakingHeap(t *testing.T) {
	leak := func(t float64) load { return load{live: 50 + 4*t, cpus: 1, container: 512} }
	for _, failFast := range []bool{false, true} {
		h := sim{goals: Goals{FailFast: failFast}, noise: 0.05, load: leak}.run(108)
		within(t, "the peak while 80% is live", h.between(0, 89).peak(), 400, 0.91*512)
		if changes(h, pressure) != 1 || h.between(0, 75).last().Decision.Pressure || !h.between(0, 89).last().Decision.Pressure {
			t.Errorf("pressure should begin once, with 70 to 80%% live; it changed %d times", changes(h, pressure))
		}
		end := h.between(105, 108)
		if cycles := float64(end.last().Cycles - end[0].Cycles); failFast {
			within(t, "the peak when failing fast", end.peak(), 512, 600)
			within(t, "the count of cycles when failing fast", cycles, 1, 60)
		} else {
			within(t, "the peak when holding on", end.peak(), 460, 500)
			within(t, "the count of cycles when holding on", cycles, 200, math.Inf(1))
		}
	}
}

func TestPressureEndsAfterAllLoadIsShed(t *testing.T) {
	h := sim{load: switching(load{420, 0, 1, 512}, 20, load{100, 0, 0, 512})}.run(40)
	if !h.between(0, 20).last().Decision.Pressure || h.last().Decision.Pressure {
		t.Errorf("pressure changed %d times, and ended as %v", changes(h, pressure), h.last().Decision.Pressure)
	}
}

// With GOGC=off the runtime starts no cycle of its own in a program that has stopped allocating.
func TestPressureCanEndWithGOGCOff(t *testing.T) {
	g := Goals{Target: 0.03, Container: 512 * mib, Shared: 460 * mib, Own: 460 * mib, KeepPercent: true, KeepLimit: true}
	for _, test := range []struct {
		live    float64
		limit   int64
		collect bool
	}{{420, 460 * mib, true}, {100, 460 * mib, false}, {420, math.MaxInt64, false}} {
		r := Reading{Percent: -1, Limit: test.limit, Cycles: 9, Live: test.live * mib, Total: 450 * mib}
		s, _ := Step(State{}, g, r)
		r.Time = 10
		if _, d := Step(s, g, r); d.Collect != test.collect {
			t.Errorf("%+v: %+v", test, d)
		}
	}
}

func TestOutrunningTheCollectorIsPressure(t *testing.T) {
	g := Goals{Target: 0.03, Container: 512 * mib, Shared: 460 * mib, Own: 460 * mib}
	for overrun, want := range map[bool]bool{true: true, false: false} {
		if _, d := Step(State{}, g, Reading{Percent: 100, Cycles: 9, Live: 300 * mib, Total: 480 * mib, Overrun: overrun}); d.Pressure != want {
			t.Errorf("overrun %v: pressure %v", overrun, d.Pressure)
		}
	}
}

func TestGivesMemoryBack(t *testing.T) {
	for _, cpus := range []float64{0, 0.05} {
		h := sim{noise: 0.1, load: switching(load{50, 0, 2, 1024}, 30, load{50, 0, cpus, 1024})}.run(200)
		within(t, "the memory under load", h.between(20, 30).peak(), 250, 400)
		within(t, "the memory half a minute after", h.between(60, 200).peak(), 50, 105)
		within(t, "the count of forced cycles", float64(h.forced()), 0, 3)
	}
}

func TestALowTargetDoesNotKeepIdleMemory(t *testing.T) {
	h := sim{goals: Goals{Target: 0.001}, load: switching(load{200, 0, 2, 1024}, 30, load{200, 0, 0, 1024})}.run(90)
	within(t, "the memory half a minute after", h.between(60, 90).peak(), 200, 340)
}

func TestQuotaSetsWhatCountsAsQuiet(t *testing.T) {
	h := sim{goals: Goals{CPUQuota: 16}, load: switching(load{50, 0, 16, 4096}, 30, load{50, 0, 2, 4096})}.run(60)
	within(t, "the headroom at a quarter of half the quota", (h.last().goal-50)/(h.between(0, 30).last().goal-50), 0.2, 0.35)
}

func TestFollowsAResize(t *testing.T) {
	for _, cpus := range []float64{0, 2} {
		h := sim{load: switching(load{100, 0, 2, 1024}, 30, load{100, 0, cpus, 400})}.run(40)
		within(t, "the peak before", h.between(0, 30).peak(), 500, 920)
		within(t, "the peak after a cut", h.between(31.5, 40).peak(), 100, 360)
	}
	h := sim{load: switching(load{100, 0, 2, 256}, 30, load{100, 0, 2, 1024})}.run(40)
	within(t, "the share after a rise", h.between(33, 40).share(), 0.02, 0.04)
}

// Memory outside Go grows by a fifth of the container a second while the heap is at its ceiling, busy or not.
func TestMakesRoomForMemoryOutsideGo(t *testing.T) {
	for _, cpus := range []float64{0, 2} {
		for _, start := range []float64{20, 20.1, 20.2, 20.3, 20.4} {
			h := sim{noise: 0.1, load: func(t float64) load {
				l := load{100, ramp(t, start, start+3, 0, 300), 2, 512}
				if t > start {
					l.cpus = cpus
				}
				return l
			}}.run(40)
			within(t, "the peak", h.peak(), 400, 0.95*512)
		}
	}
}

// A library that maps its memory at once, as many do at start-up, is not taken to go on at that rate.
func TestAJumpOutsideGoIsNoPressure(t *testing.T) {
	for _, live := range []float64{5, 100, 200} {
		h := sim{noise: 0.1, load: switching(load{live, 0, 2, 512}, 5, load{live, 150, 2, 512})}.run(20)
		within(t, "the count of changes to the pressure", float64(changes(h, pressure)), 0, 0)
		within(t, "the share just after", h.between(5, 9).share(), 0, 0.45)
		within(t, "the count of readings just after", float64(len(h.between(5, 8))), 8, 30)
	}
}

func TestLeavesAloneWhatIsNotItsOwn(t *testing.T) {
	g := Goals{Target: 0.03, Container: 512 * mib, Shared: 460 * mib, Own: 460 * mib}
	settle := func(g Goals, percent int, limit int64) (d Decision) {
		var s State
		r := Reading{Percent: percent, Limit: limit, Live: 50 * mib, Total: 100 * mib, Outside: 100 * mib}
		for range 50 {
			r.Time, r.Cycles, r.GCTime, r.ProgramTime, r.Allocated = r.Time+0.1, r.Cycles+1, r.GCTime+0.05, r.ProgramTime+0.1, r.Allocated+50*mib
			s, d = Step(s, g, r)
			r.Percent, r.Limit = d.Percent, d.Limit
		}
		return d
	}
	g.KeepPercent = true
	if d := settle(g, 77, math.MaxInt64); d.Percent != 77 || d.Limit != 360*mib {
		t.Errorf("with the user's GOGC: %+v", d)
	}
	g.KeepPercent, g.KeepLimit = false, true
	if d := settle(g, 100, 200*mib); d.Limit != 200*mib || d.Percent < 250 || d.Percent > 300 {
		t.Errorf("with the user's limit: %+v", d)
	}
	for _, limit := range []int64{460 * mib, math.MaxInt64} {
		if d := settle(g, 100, limit); d.Limit != limit || d.Percent != 100 || d.Bound != ByBackstop {
			t.Errorf("with a limit that would not catch a spike: %+v", d)
		}
	}
}

// Whatever it reads, the settings are ones that the runtime can work with, and the limit is inside the container.
func FuzzStep(f *testing.F) {
	f.Add(uint32(512), uint32(5), uint32(0), uint32(1000), uint32(10), uint16(100))
	f.Add(uint32(1), uint32(0), uint32(900), uint32(0), uint32(0), uint16(0))
	f.Add(uint32(0), uint32(1<<20), uint32(0), uint32(1<<31), uint32(1<<31), uint16(1))
	f.Fuzz(func(t *testing.T, container, live, outside, allocated, cost uint32, millis uint16) {
		size := float64(container) * mib
		g := Goals{Target: 0.03, Container: size, Shared: 0.9 * size, Own: 0.9 * size}
		r := Reading{Percent: 100, Limit: math.MaxInt64, Live: float64(live) * mib, Outside: float64(outside) * mib}
		var s State
		for range 20 {
			var d Decision
			s, d = Step(s, g, r)
			if d.Percent < 1 || d.Limit <= 0 || d.Limit == math.MaxInt64 || size > 0 && float64(d.Limit) > g.Own || !(d.Wait > 0) || !(d.Share >= 0 && d.Share <= 1) {
				t.Fatalf("%+v from %+v", d, r)
			}
			r.Percent, r.Limit, r.Cycles, r.Time = d.Percent, d.Limit, r.Cycles+1, r.Time+float64(millis)/1e3
			r.Allocated, r.GCTime = r.Allocated+float64(allocated)*mib, r.GCTime+float64(cost)/1e3
		}
	})
}
