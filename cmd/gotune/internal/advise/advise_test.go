package advise_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gotune/gotune/cmd/gotune/internal/advise"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/seeded"
)

func TestPredictionsMatchWhatTheServiceThenDoes(t *testing.T) {
	for _, percent := range []float64{30, 100, 150} {
		s := busy()
		s.percent = percent
		eachExporter(t, s, func(t *testing.T, w advice.Workload) {
			want(t, w, advice.Change)
			after := s.under(w)
			ratio := after.cpu(s.live) / s.cpu(s.live)
			if cpu := w.Predicted.CPU; ratio > 0.95 || ratio < cpu.Low || ratio > cpu.High {
				t.Errorf("from GOGC=%g, %v gives %.3f, and %+v was predicted", percent, w.Settings, ratio, cpu)
			}
			if w.Collector.Basis == advice.FromRuntime {
				near(t, "the CPU ratio", w.Predicted.CPU.Estimate, ratio, 0.02)
			}
			near(t, "the live heap", w.LiveHeap.Or(0), s.live, 0.03)
			near(t, "the RSS", w.Predicted.RSS.Or(0), after.rss(s.live), 0.1)
			if w.Settings[space.GOMEMLIMIT] == "" {
				t.Errorf("%v has no GOMEMLIMIT, in a known container", w.Settings)
			}
		})
	}
}

func TestOpenTelemetryHasNoCyclesAndNoRSS(t *testing.T) {
	s := busy()
	telemetry := func() advice.Observed {
		return without(defaultSeries(s), advice.Cycles, advice.Heap, advice.Objects, advice.RSS, advice.CPU)
	}
	w := adviseOn(telemetry())
	want(t, w, advice.Change)
	near(t, "the cycles", w.Predicted.Cycles, s.under(w).cycles(s.live)/s.cycles(s.live), 0.1)
	if w.Predicted.CPU != nil || !w.Predicted.RSS.IsZero() || w.Collector != nil {
		t.Errorf("%+v is predicted without the series for it", w.Predicted)
	}

	s.limit = 70 * mib // the goal now says nothing of the live heap
	if w = adviseOn(telemetry()); w.Verdict != advice.TooLittle || !w.LiveHeap.IsZero() {
		t.Errorf("%s with a live heap of %v", w.Verdict, w.LiveHeap)
	}
}

func TestAProfileDecidesTheShareIfItHasEnoughSamples(t *testing.T) {
	o := defaultSeries(busy())
	o.Profile = &advice.Profile{Seconds: 30, Samples: 1500, CPU: 15, Collector: 7.5}
	if share := adviseOn(o).Collector; share.Basis != advice.FromProfile || share.Estimate != 0.5 {
		t.Errorf("got %+v", share)
	}
	o.Profile = &advice.Profile{Seconds: 30, Samples: 20, CPU: 0.2, Collector: 0.1}
	if w := adviseOn(o); w.Collector.Basis != advice.FromModel || !hasGap(w, "profile was not used") {
		t.Errorf("got %+v and %+v", w.Collector, w.Gaps)
	}
}

func TestAnEstimatedShareAllowsForAFasterMachine(t *testing.T) {
	s := busy()
	truth := s.collector(s.live) / s.cpu(s.live)
	for _, speed := range []float64{0.5, 1} { // at half its speed, the simulated machine is the one that the model assumes
		o := defaultSeries(s)
		cpu := o.Metrics[advice.CPU]
		o.Metrics[advice.CPU] = advice.Stat{Mean: cpu.Mean / speed, Peak: cpu.Peak / speed}
		if share := adviseOn(o).Collector; math.Abs(share.Estimate-truth) > 0.1 || truth < share.Low || truth > share.High {
			t.Errorf("at %g times the speed: got %+v, and the truth is %.2f", speed, share, truth)
		}
	}
}

func TestAFractionOfZeroIsNoMeasurement(t *testing.T) {
	o := defaultSeries(busy())
	plain := *adviseOn(o).Collector
	o.Metrics[advice.GCFraction] = advice.Stat{}
	if got := *adviseOn(o).Collector; got != plain {
		t.Errorf("got %+v, want %+v", got, plain)
	}
	o.Metrics[advice.GCFraction] = advice.Stat{Mean: 0.15, Peak: 0.15} // of 2 processors
	near(t, "the share", adviseOn(o).Collector.Estimate, 0.3/o.Metrics[advice.CPU].Mean, 0.01)
}

func TestTimeSpentWaitingForAProcessorIsNotTheCollectors(t *testing.T) {
	s := busy()
	truth := s.collector(s.live) / s.cpu(s.live)
	o := s.observed()
	o.Metrics[advice.GCCPU] = advice.Stat{Mean: 8 * o.Metrics[advice.GCCPU].Mean}
	if share := adviseOn(o).Collector; share.Basis != advice.FromModel || truth < share.Low || truth > share.High {
		t.Errorf("got %+v, and the truth is %.2f", share, truth)
	}
	o.Metrics[advice.UserCPU] = advice.Stat{Mean: 8 * s.work}
	near(t, "the share", adviseOn(o).Collector.Estimate, truth, 0.05)
}

func hasGap(w advice.Workload, text string) bool {
	return slices.ContainsFunc(w.Gaps, func(g advice.Gap) bool { return strings.Contains(g.Text, text) && g.Collect != "" })
}

func TestNothingIsWorthChanging(t *testing.T) {
	for name, change := range map[string]func(*service){
		"little garbage":         func(s *service) { s.allocation = 8 * mib },
		"hardly a cycle":         func(s *service) { s.allocation = mib },
		"runtime.GC on a ticker": func(s *service) { s.allocation, s.timer = 10*mib, 5 },
	} {
		t.Run(name, func(t *testing.T) {
			s := busy()
			change(&s)
			eachExporter(t, s, func(t *testing.T, w advice.Workload) { want(t, w, advice.Keep) })
		})
	}
	tuned := busy()
	tuned.percent, tuned.limit = off, 390*mib
	want(t, adviseOn(defaultSeries(tuned)), advice.Keep)
}

func TestNoNumberFromTooLittle(t *testing.T) {
	with := func(change func(*service)) advice.Observed {
		s := busy()
		change(&s)
		return defaultSeries(s)
	}
	partial, young := defaultSeries(busy()), with(func(s *service) { s.seconds = 20 })
	partial.Gaps, young.Snapshot = []advice.Gap{{Text: "A partial answer.", Collect: "Ask again."}}, true
	for text, o := range map[string]advice.Observed{
		"Only 2 s":             with(func(s *service) { s.seconds = 2 }),
		"Only 20 s":            young,
		"idle, at":             with(func(s *service) { s.work, s.allocation, s.seconds = 0.002, 100<<10, week }),
		"idle, allocating":     without(with(func(s *service) { s.allocation, s.seconds = 100<<10, week }), advice.CPU),
		"2 collections":        with(func(s *service) { s.live, s.memory, s.seconds = 1000*mib, 0, 10 }),
		"heap goal is unknown": without(defaultSeries(busy()), advice.Goal),
		"allocates is unknown": without(defaultSeries(busy()), advice.Allocated),
		"partial":              partial,
	} {
		t.Run(text, func(t *testing.T) {
			w := adviseOn(o)
			want(t, w, advice.TooLittle)
			if !hasGap(w, text) {
				t.Errorf("the gaps are %+v", w.Gaps)
			}
			for _, f := range w.Findings {
				if strings.ContainsAny(f.Fix, "0123456789") {
					t.Errorf("a fix has a number: %s", f.Fix)
				}
			}
		})
	}
}

func TestALeakGetsNoTuning(t *testing.T) {
	ramp := func(at float64) float64 { return 1 + at }
	for name, change := range map[string]func(*service){
		"within a minute": func(s *service) { s.shape = func(at float64) float64 { return 1 + 0.2*at } },
		"over a week":     func(s *service) { s.shape, s.seconds = ramp, week },
		"under a limit":   func(s *service) { s.shape, s.percent, s.limit, s.seconds = ramp, 800, 300*mib, hour },
	} {
		t.Run(name, func(t *testing.T) {
			s := busy()
			change(&s)
			want(t, adviseOn(s.observed()), advice.FixFirst, advice.HeapGrowing)
			want(t, adviseOn(defaultSeries(s)), advice.FixFirst, advice.HeapGrowing)
		})
	}
	t.Run("between restarts", func(t *testing.T) {
		s := busy()
		s.seconds, s.shape = week, func(at float64) float64 { return 1 + math.Mod(3.3*at, 1) }
		o := defaultSeries(s)
		for i := range o.History {
			o.History[i].Uptime = 1 + math.Mod(3.3*o.History[i].At, week)
		}
		w := adviseOn(o)
		want(t, w, advice.FixFirst, advice.HeapGrowing)
		if text := w.Findings[0].Text; !strings.Contains(text, "in 3 runs") {
			t.Error(text)
		}
	})
}

func TestALeakInShortRuns(t *testing.T) {
	s := busy()
	s.seconds, s.shape = week, func(at float64) float64 { return 1 + math.Mod(math.Round(47*at), 6) }
	o := defaultSeries(s)
	for i := range o.History {
		o.History[i].Uptime = float64(1+i%6) * hour
	}
	o.Container.OOMKills = advice.Known(7)
	want(t, adviseOn(o), advice.FixFirst, advice.HeapGrowing, advice.OOMRisk, "no-gomemlimit")

	// One short run among others may have risen by chance, but a log of a few cycles has no others.
	for i := range o.History[:42] {
		o.History[i].Goal = o.History[47].Goal
	}
	if f := finding(adviseOn(o), advice.HeapGrowing); f != nil {
		t.Error(f.Text)
	}
	o.History = o.History[42:]
	if w := adviseOn(o); w.Verdict != advice.FixFirst {
		t.Error(w.Summary)
	}
}

func TestALeakOutsideTheHeap(t *testing.T) {
	s := busy()
	s.seconds, s.memory = week, 8*gib
	o := defaultSeries(s)
	for i := range o.History {
		o.History[i].RSS += float64(i) * 5 * mib
	}
	w := adviseOn(o)
	want(t, w, advice.FixFirst, advice.HeapGrowing)
	if text := w.Findings[0].Text; !strings.Contains(text, "outside the heap") {
		t.Error(text)
	}

	for i := range o.History { // a heap that is still filling up to its goal
		o.History[i].RSS = 20*mib + o.History[i].Goal*float64(i)/48
	}
	want(t, adviseOn(o), advice.Change)
}

func TestAnUnknownGOGCBehindALimit(t *testing.T) {
	for name, series := range map[string]func(service) advice.Observed{"all series": service.observed, "default series": defaultSeries} {
		t.Run(name, func(t *testing.T) {
			s := busy()
			s.percent, s.limit, s.memory = off, 400*mib, 2*gib
			o := series(s)
			o.GOGC = advice.Value{}
			w := adviseOn(o)
			want(t, w, advice.Keep)
			near(t, "the live heap", w.LiveHeap.Or(0), s.live, 0.05)

			s.limit = 50 * mib
			o = series(s)
			o.GOGC = advice.Value{}
			if w = adviseOn(o); s.under(w).percent != 100 {
				t.Errorf("the heap would fill the new limit: %s", w.Summary)
			}
		})
	}
}

func TestAHigherGOGCKeepsNoLimitThatIsTooHigh(t *testing.T) {
	s := busy()
	s.limit, s.memory = 4*gib, 4*gib
	if w := adviseOn(defaultSeries(s)); s.under(w).percent <= 100 || s.under(w).limit > 0.85*s.memory {
		t.Error(w.Summary)
	}
}

func TestALimitLeavesRoomForTheRestOfTheContainer(t *testing.T) {
	const files = 300 * mib
	s := busy()
	s.live, s.limit = 120*mib, 140*mib
	o := defaultSeries(s)
	o.Metrics[advice.WorkingSet] = advice.Stat{Mean: s.rss(s.live) + files, Peak: s.rss(s.live) + files}
	w := adviseOn(o)
	if after := s.under(w); after.limit <= s.limit || after.rss(1.5*s.live)+files > after.memory {
		t.Error(w.Summary)
	}
}

func TestOnlyWhatRunsIsAtStake(t *testing.T) {
	o := defaultSeries(busy())
	always := adviseOn(o).Stake.Cores
	o.Absent = 0.75
	near(t, "the cores", adviseOn(o).Stake.Cores, always/4, 0.05)
}

func TestWhatIsNoLeak(t *testing.T) {
	for name, shape := range map[string]func(float64) float64{
		"a cache that has filled": func(at float64) float64 { return min(0.1+4*at, 1) },
		"one step":                func(at float64) float64 { return 1 + math.Floor(at+0.3)/2 },
		"days and nights":         func(at float64) float64 { return 1.3 + math.Sin(14*math.Pi*at)/3 },
		"a growing business":      func(at float64) float64 { return 1 + 0.1*at },
	} {
		t.Run(name, func(t *testing.T) {
			s := busy()
			s.shape, s.seconds = shape, week
			eachExporter(t, s, func(t *testing.T, w advice.Workload) { want(t, w, advice.Change) })
		})
	}
}

func TestThrashingIsMended(t *testing.T) {
	for name, change := range map[string]func(*service){
		"with room in the container": func(*service) {},
		"in an unknown container":    func(s *service) { s.memory = 0 },
		"in a small container":       func(s *service) { s.memory = 96 * mib },
	} {
		t.Run(name, func(t *testing.T) {
			s := busy()
			s.limit = 50 * mib
			change(&s)
			eachExporter(t, s, func(t *testing.T, w advice.Workload) {
				after := s.under(w)
				if finding(w, advice.Thrashing) == nil || after.collector(1.5*s.live) > s.collector(s.live)/4 {
					t.Fatalf("%s\n%+v", w.Summary, w.Findings)
				}
				if s.memory > 0 && after.rss(1.5*s.live) > 0.85*after.memory || (w.Memory > 0) != (s.memory == 96*mib) {
					t.Error(w.Summary)
				}
			})
		})
	}
}

func TestThrashingOnlyAtThePeakOrFromStacks(t *testing.T) {
	s := busy()
	s.limit, s.seconds = 120*mib, week
	s.shape = func(at float64) float64 { return 1 + 1.6*math.Floor(1.05-math.Abs(at-0.5)) }
	w := adviseOn(defaultSeries(s))
	want(t, w, advice.Change, advice.Thrashing)
	near(t, "the live heap", w.LiveHeap.Or(0), 2.6*s.live, 0.05)

	s = busy()
	s.live, s.stacks, s.limit, s.memory = 20*mib, 175*mib, 200*mib, gib
	w = adviseOn(defaultSeries(s))
	want(t, w, advice.Change, advice.Thrashing)
	if text := w.Findings[0].Text; !strings.Contains(text, "175 MiB of goroutines' stacks") {
		t.Error(text)
	}
	if after := s.under(w); after.limit < 1.5*(s.stacks+2*s.live) {
		t.Error(w.Summary)
	}
}

func TestOOMRisk(t *testing.T) {
	s := busy()
	s.live, s.allocation = 200*mib, 60*mib
	w := adviseOn(defaultSeries(s))
	want(t, w, advice.Change, advice.OOMRisk, "no-gomemlimit")
	if after := s.under(w); w.Memory != 0 || after.rss(1.5*s.live) > 0.85*s.memory {
		t.Errorf("a GOMEMLIMIT is enough here: %s", w.Summary)
	}

	// A GOMEMLIMIT that fits here would cost too much CPU time.
	tight := busy()
	tight.live, tight.allocation = 205*mib, 800*mib
	w = adviseOn(tight.observed())
	if after := tight.under(w); w.Memory == 0 || after.cpu(tight.live) > 1.05*tight.cpu(tight.live) {
		t.Error(w.Summary)
	}

	s.outside, s.live = 250*mib, 110*mib // cgo's memory leaves too little for any GOMEMLIMIT
	if w = adviseOn(defaultSeries(s)); w.Memory <= 512*mib || w.Stake.GiB >= 0 {
		t.Error(w.Summary)
	}

	// A small heap beside much other memory would just fit once it has grown, if the model were exact.
	narrow := busy()
	narrow.live, narrow.outside, narrow.memory = 5*mib, 50*mib, 75*mib
	if w = adviseOn(defaultSeries(narrow)); finding(w, advice.OOMRisk) == nil || w.Memory <= 75*mib {
		t.Error(w.Summary)
	}

	// The scrapes saw a small heap, but the kill shows that it was once far larger.
	o := defaultSeries(busy())
	o.Container.OOMKills = advice.Known(2)
	w = adviseOn(o)
	want(t, w, advice.Change, advice.OOMRisk, "no-gomemlimit")
	if w.Memory <= 512*mib || w.Settings[space.GOGC] != "" {
		t.Error(w.Summary)
	}
}

func TestGOMEMLIMITIsCountedOnOnlyWhereItWorks(t *testing.T) {
	for _, version := range []string{"go1.18.2", ""} {
		s := busy()
		s.version = version
		w := adviseOn(exporters["old client"](s))
		if len(w.Settings) > 0 || version != "" && finding(w, "no-gomemlimit") == nil {
			t.Errorf("with %q: %s\n%+v", version, w.Summary, w.Findings)
		}
		s.live = 200 * mib
		w = adviseOn(exporters["old client"](s))
		if after := s.under(w); len(w.Settings) > 0 || after.rss(1.5*s.live) > 0.85*after.memory {
			t.Errorf("with %q: %s", version, w.Summary)
		}
	}
}

func TestAContainerIsShrunkOnlyAfterADay(t *testing.T) {
	s := busy()
	s.memory = 8 * gib
	if w := adviseOn(defaultSeries(s)); finding(w, advice.Oversized) == nil || w.Memory != 0 {
		t.Errorf("after a minute: %s", w.Summary)
	}
	s.seconds = week
	s.shape = func(at float64) float64 { return 1 + 3*math.Floor(1.02-math.Abs(at-0.5)) }
	o := defaultSeries(s)
	o.Replicas = 3
	w := adviseOn(o)
	if after := s.under(w); w.Memory == 0 || w.Memory > 2*gib || after.goal(1.5*4*s.live) < 2*1.5*4*s.live {
		t.Errorf("it must hold the peak, and half as much again: %s", w.Summary)
	}
	near(t, "the GiB at stake", w.Stake.GiB, 3*(8-float64(w.Memory)/gib), 0.001)

	o.Container.Restarts = advice.Known(1) // nothing says why
	if w = adviseOn(o); w.Memory != 0 {
		t.Errorf("after a restart: %s", w.Summary)
	}
}

func TestThrottlingAndGOMAXPROCS(t *testing.T) {
	s := busy()
	s.allocation = 8 * mib
	o := defaultSeries(s)
	o.GOMAXPROCS, o.Container.CPULimit, o.Container.Throttled = advice.Known(64), advice.Known(2.5), advice.Known(0.4)
	w := adviseOn(o)
	want(t, w, advice.Change, advice.Throttled, "gomaxprocs-above-quota")
	const line = "gotune tune --url 'http://127.0.0.1:{port}/' --cpus 2.5 --memory 512MiB --knob GOMAXPROCS=3 --baseline GOMAXPROCS=64 -- ./server"
	if w.Settings.Line() != "GOMAXPROCS=3" || w.Prove != line {
		t.Errorf("got %v and %s", w.Settings, w.Prove)
	}

	o.GOMAXPROCS, o.Container.CPULimit, o.Container.Throttled = advice.Value{}, advice.Known(0.42), advice.Value{}
	want(t, adviseOn(o), advice.FixFirst, advice.Throttled)
}

func TestTheCollectorIsOff(t *testing.T) {
	o := without(defaultSeries(busy()), advice.Goal)
	o.GOGC = advice.None()
	want(t, adviseOn(o), advice.TooLittle, "gc-off-no-limit")
}

func TestAdviceIsSafe(t *testing.T) {
	changes := 0
	seeded.Check(t, func(t *rapid.T) {
		between := func(name string, low, high float64) float64 {
			return low * math.Pow(high/low, float64(rapid.IntRange(0, 40).Draw(t, name))/40)
		}
		s := busy()
		s.live, s.outside, s.allocation = between("live", 2*mib, 4*gib), between("outside", 5*mib, gib), between("allocation", 10*mib, gib)
		s.percent = rapid.SampledFrom([]float64{50, 100, 100, 300}).Draw(t, "percent")
		s.seconds = rapid.SampledFrom([]float64{hour, week}).Draw(t, "seconds")
		if rapid.Bool().Draw(t, "limited") {
			s.limit = math.Ceil(s.live*between("limit", 1.1, 8)) + 6*mib
		}
		s.memory = math.Ceil(s.rss(s.live) * between("memory", 1.02, 20))
		w := adviseOn(defaultSeries(s))
		after := s.under(w)
		if w.Verdict == advice.TooLittle {
			return
		}
		if w.Verdict == advice.Change {
			changes++
		}
		grown := advise.DefaultGrowth * s.live
		if after.rss(grown) > after.memory {
			t.Fatalf("killed at %.0f MiB: %s", after.rss(grown)/mib, w.Summary)
		}
		if after.limit != s.limit && after.goal(grown) < 1.1*grown {
			t.Fatalf("it thrashes once it has grown: %s", w.Summary)
		}
		if s.goal(s.live) < 1.6*s.live {
			s.limit = off // a heap that its limit squeezes is small for a bad reason, and sets no standard
		}
		for live := s.live; live <= 10*s.live && w.Memory == 0 && after.percent > s.percent && w.Problems() == 0; live *= 1.1 {
			before := s.rss(live)
			if before <= s.memory && after.rss(live) > min(s.memory, 1.1*max(2*before, before+256*mib)) {
				t.Fatalf("with %.0f MiB live it takes %.0f MiB, and took %.0f: %s", live/mib, after.rss(live)/mib, before/mib, w.Summary)
			}
		}
	})
	if changes < 100 {
		t.Errorf("only %d cases got a change", changes)
	}
}

func TestAnyFiguresGiveAnAnswerInJSON(t *testing.T) {
	odd := rapid.SampledFrom([]float64{0, 1e-9, 1, 100, mib, 1e12, 1 << 61})
	seeded.Check(t, func(t *rapid.T) {
		o := busy().observed()
		for _, q := range rapid.SliceOfN(rapid.SampledFrom([]advice.Quantity{
			advice.Live, advice.Goal, advice.Heap, advice.Objects, advice.Stacks, advice.GoMemory, advice.RSS, advice.CPU,
			advice.Cycles, advice.GCCPU, advice.UserCPU, advice.Allocated, advice.ForcedCycles, advice.GCFraction, advice.WorkingSet,
		}), 0, 5).Draw(t, "quantities") {
			if v := odd.Draw(t, string(q)); rapid.Bool().Draw(t, "known") {
				o.Metrics[q] = advice.Stat{Mean: v, Peak: v}
			} else {
				delete(o.Metrics, q)
			}
		}
		value := rapid.SampledFrom([]advice.Value{{}, advice.None(), advice.Known(0), advice.Known(100), advice.Known(gib)})
		o.GOGC, o.GOMEMLIMIT, o.Container.MemoryLimit = value.Draw(t, "GOGC"), value.Draw(t, "GOMEMLIMIT"), value.Draw(t, "memory")
		o.Container.OOMKills = advice.Known(float64(rapid.IntRange(0, 1).Draw(t, "kills")))
		w := adviseOn(o)
		text, err := json.Marshal(w)
		if err != nil || w.Memory < 0 || strings.Contains(string(text), "NaN") || strings.Contains(string(text), "Inf") {
			t.Fatalf("%v\n%s\n%+v", err, w.Summary, w.Findings)
		}
		for name, value := range w.Settings {
			if normal, err := space.Normalize(name, value); err != nil || normal != value {
				t.Fatalf("%s=%s: %v", name, value, err)
			}
		}
	})
}

func TestSortPutsMostAtStakeFirst(t *testing.T) {
	list := []advice.Workload{
		{Name: "d"}, {Name: "c", Findings: []advice.Finding{{Severity: advice.Problem}}},
		{Name: "b", Stake: advice.Stake{Cores: 1}}, {Name: "a", Stake: advice.Stake{GiB: -30}},
	}
	advise.Sort(list)
	if !slices.IsSortedFunc(list, func(a, b advice.Workload) int { return strings.Compare(a.Name, b.Name) }) {
		t.Errorf("got %+v", list)
	}
}
