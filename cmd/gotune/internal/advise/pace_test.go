package advise_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// hidden returns o without the settings, as from a trace or an old client.
func hidden(o advice.Observed) advice.Observed {
	o.GOGC, o.GOMEMLIMIT = advice.Value{}, advice.Value{}
	return o
}

// squeezedFrom returns a service whose live heap fills its GOMEMLIMIT from some share of the time on.
func squeezedFrom(start float64) service {
	s := busy()
	s.live, s.limit = 45*mib, 150*mib
	s.shape = func(at float64) float64 { return 1 + 1.9*math.Floor(1+at-start) }
	return s
}

func TestThrashingForAPartOfTheTimeUnderAnUnknownLimit(t *testing.T) {
	for _, start := range []float64{0.2, 0.5, 0.75, 0.95} {
		for _, memory := range []float64{192 * mib, 512 * mib} {
			s := squeezedFrom(start)
			s.memory = memory
			for _, o := range []advice.Observed{s.observed(), defaultSeries(s)} {
				w := adviseOn(hidden(o))
				after, peak := s.under(w), s.liveAt(1)
				if finding(w, advice.Thrashing) == nil || after.goal(1.5*peak) < 1.2*1.5*peak || after.rss(1.5*peak) > after.memory {
					t.Errorf("from %g on: %s\n%+v", start, w.Summary, w.Findings)
				}
				near(t, "the live heap", w.LiveHeap.Or(0), peak, 0.05)
			}
		}
	}
}

func TestAHeapThatVariesHidesNoLimit(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := busy()
		s.percent, s.memory, s.seconds = []float64{30, 50, 100, 400}[seed%4], 4*gib, week
		s.shape = func(at float64) float64 { return 2.5 + 1.5*math.Sin(14*math.Pi*at) }
		o := hidden(defaultSeries(s))
		for i := range o.History {
			o.History[i].Cycles *= 0.85 + 0.4*random.Float64()
		}
		w := adviseOn(o)
		if w.Problems() > 0 || w.Verdict != advice.Change {
			t.Fatalf("seed %d: %s\n%+v", seed, w.Summary, w.Findings)
		}
	}
}

func TestRuntimeGCIsBlamedOnlyWhereItWasSeen(t *testing.T) {
	s := busy()
	s.allocation, s.timer = 10*mib, 5
	o := s.observed()
	if w := adviseOn(o); w.Verdict != advice.Keep || strings.Contains(w.Summary, "runtime.GC") {
		t.Error(w.Summary)
	}
	o.Metrics[advice.ForcedCycles] = o.Metrics[advice.Cycles]
	if w := adviseOn(o); w.Verdict != advice.Keep || !strings.Contains(w.Summary, "runtime.GC") {
		t.Error(w.Summary)
	}
}

func TestGOGCIsInferredClearOfTheLimit(t *testing.T) {
	for _, start := range []float64{0.2, 0.6, 0.9} {
		s := squeezedFrom(start)
		for _, o := range []advice.Observed{s.observed(), defaultSeries(s)} {
			o.GOGC = advice.Value{}
			w := adviseOn(o)
			if s.under(w).percent < 100 || w.Settings["GOGC"] != "100" && !hasGap(w, "as with GOGC=100") {
				t.Errorf("from %g on: %s\n%+v", start, w.Summary, w.Gaps)
			}
		}
	}
}

func TestAnInferredGOGCIsNeverWrittenBelowTheDefault(t *testing.T) {
	for _, memory := range []float64{0, 192 * mib, 256 * mib, 4 * gib} {
		for _, s := range []service{busy(), squeezedFrom(0.75)} {
			s.percent, s.memory = 30, memory
			o := s.observed()
			o.GOGC = advice.Value{}
			if w := adviseOn(o); w.Settings["GOGC"] != "" && s.under(w).percent < 100 {
				t.Error(w.Summary)
			}
		}
	}
}

// snapshot returns one scrape of a service that has run for a week. Its live heap is now so large,
// and its heap has used a share of the room above that.
func snapshot(s service, live, used float64) advice.Observed {
	s.seconds = week
	o := defaultSeries(s)
	o.Snapshot, o.History = true, nil
	for q, v := range map[advice.Quantity]float64{
		advice.Goal: s.goal(live), advice.Heap: live + used*(s.goal(live)-live), advice.GoMemory: s.goMemory(live), advice.RSS: s.rss(live),
	} {
		o.Metrics[q] = advice.Stat{Mean: v, Peak: v}
	}
	return o
}

func TestOneScrapeDuringThrashing(t *testing.T) {
	s := busy()
	s.live, s.limit, s.memory = 45*mib, 150*mib, 192*mib
	for _, o := range []advice.Observed{snapshot(s, 130*mib, 0.5), hidden(snapshot(s, 130*mib, 0.5))} {
		w := adviseOn(o)
		if want(t, w, advice.TooLittle); !hasGap(w, "may be thrashing") || !w.LiveHeap.IsZero() {
			t.Errorf("%v live, and the gaps are %+v", w.LiveHeap, w.Gaps)
		}
	}

	// Short of thrashing, a new limit leaves room for all of the heap.
	s.memory = 256 * mib
	if w := adviseOn(snapshot(s, 110*mib, 0)); s.under(w).limit != s.limit && s.under(w).goal(1.5*110*mib) < 1.2*1.5*110*mib {
		t.Error(w.Summary)
	}

	s.live, s.memory = 130*mib, gib
	want(t, adviseOn(snapshot(s, s.live, 0.5)), advice.Change, advice.Thrashing)
}

func TestOneScrapeOfAHealthyProgram(t *testing.T) {
	s := busy()
	for _, used := range []float64{0, 0.5, 0.9} {
		want(t, adviseOn(snapshot(s, s.live, used)), advice.Change)
		want(t, adviseOn(hidden(snapshot(s, s.live, used))), advice.Change)
		low := s
		low.percent = 30
		want(t, adviseOn(hidden(snapshot(low, s.live, used))), advice.Change)
	}
	s.percent, s.limit = off, 390*mib
	want(t, adviseOn(snapshot(s, s.live, 0.7)), advice.Keep)
}
