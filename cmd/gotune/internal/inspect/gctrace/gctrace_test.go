package gctrace

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/gotune/gotune/internal/gcmodel"
)

const sample = "gc 9 @0.212s 5%: 0.060+10+0.040 ms clock, 0.12+0.80/5.1/7.2+0.08 ms cpu, 28->31->15 MB, 33 MB goal, 1 MB stacks, 2 MB globals, 2 P"

// line writes a cycle of 1 ms that ends at the goal.
func line(n, goal, live int) string {
	return fmt.Sprintf("gc %d @%d.000s 1%%: 0+1+0 ms clock, 0+0/1/0+0 ms cpu, %d->%d->%d MB, %d MB goal, 0 MB stacks, 0 MB globals, 4 P\n",
		n, n, goal-1, goal, live, goal)
}

// steady returns the trace of a program that allocates total MiB and keeps live of them.
func steady(percent, live, total int) *Summary {
	c := NewCollector(io.Discard)
	for n, done, reachable := 1, 0, 0; ; n++ {
		goal := max(reachable*(100+percent)/100, 4*percent/100, reachable+1)
		if done += goal - reachable; done > total {
			return c.Summary()
		}
		reachable = min(live, goal)
		fmt.Fprint(c, line(n, goal, reachable))
	}
}

func TestParseLine(t *testing.T) {
	c, rest, ok := ParseLine([]byte("log: " + sample + " (forced)\n"))
	if !ok || string(rest) != "log: \n" || c.Number != 9 || c.At != 0.212 || !c.Forced || c.Procs != 2 ||
		c.Start != 28*mib || c.End != 31*mib || c.Live != 15*mib || c.Goal != 33*mib || c.Roots != 3*mib ||
		math.Abs(c.Clock-0.0101)+math.Abs(c.Pause-0.0001)+math.Abs(c.CPU-0.0061)+math.Abs(c.Idle-0.0072) > 1e-12 {
		t.Errorf("%+v, %q, %v", c, rest, ok)
	}
	for name, text := range map[string]string{
		"Go 1.13":       strings.Replace(sample, "1 MB stacks, 2 MB globals, ", "", 1),
		"remark":        strings.Replace(sample, "5%:", "5% (checking for goroutine leaks):", 1),
		"collector off": strings.Replace(sample, "33 MB goal", "8532210231539 MB goal", 1),
	} {
		if c, _, ok := ParseLine([]byte(text)); !ok || c.Live != 15*mib || c.Goal <= 0 {
			t.Errorf("%s: %+v, %v", name, c, ok)
		}
	}
}

func TestEnableKeepsTheUsersSettings(t *testing.T) {
	if a, b := Enable(""), Enable("gctrace=0,madvdontneed=1"); a != "gctrace=1" || b != "gctrace=0,madvdontneed=1,gctrace=1" {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestDamagedLinesAreCountedAndOutputPassesThrough(t *testing.T) {
	split := line(3, 20, 10)
	text := "start\n" + line(1, 20, 10) + "half " + line(2, 20, 10) + split[:30] + "oops\n" + line(4, 20, 10) + "end\n" + line(5, 20, 10)[:50]
	for _, chunk := range []int{1, 7, len(text)} {
		var rest strings.Builder
		c := NewCollector(&rest)
		for i := 0; i < len(text); i += chunk {
			fmt.Fprint(c, text[i:min(i+chunk, len(text))])
		}
		if s := c.Summary(); s.Cycles != 4 || s.Allocated != 50*mib || s.Processes != 1 || rest.String() != "start\nhalf \nend\n" {
			t.Errorf("in chunks of %d: %+v, passing on %q", chunk, s, rest.String())
		}
	}
}

func TestChildrenWriteTracesOfTheirOwn(t *testing.T) {
	c := NewCollector(io.Discard)
	fmt.Fprint(c, line(1, 4, 2), line(2, 4, 2), line(1, 4, 3), line(3, 4, 2), line(2, 6, 3))
	if s := c.Summary(); s.Processes != 2 || s.Cycles != 5 || s.Allocated != 15*mib {
		t.Errorf("%+v", s)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	c := NewCollector(io.Discard)
	fmt.Fprint(c, strings.Repeat("x", 10*maxLine))
	if c.Summary() != nil || cap(c.line) > 2*maxLine {
		t.Errorf("an endless line took %d bytes", cap(c.line))
	}
	if s := steady(100, 10, 20000); len(s.Path) > maxSteps || s.Cycles < 1900 || s.Live != 10*mib {
		t.Errorf("%d steps for %d cycles", len(s.Path), s.Cycles)
	}
}

func TestTheGoalsRevealGOGC(t *testing.T) {
	for _, percent := range []int{50, 100, 400} {
		for _, live := range []int{0, 60} {
			if got := steady(percent, live, 3000).Percent; got[0] > float64(percent) || got[1] < float64(percent) || got[1] > 3.1*got[0] {
				t.Errorf("GOGC=%d with %d MiB live looks like %v", percent, live, got)
			}
		}
	}
}

func TestOneTracePredictsOtherSettings(t *testing.T) {
	inf := math.Inf(1)
	h := NewHeap([]Sample{{gcmodel.Settings{Percent: 100, Limit: inf}, steady(100, 50, 5000), true}})
	for _, percent := range []int{25, 400, 1600} {
		want, got := steady(percent, 50, 5000), h.Forecast(gcmodel.Settings{Percent: float64(percent), Limit: inf})
		if math.Abs(got.Cycles/float64(want.Cycles)-1) > 0.2 || math.Abs(got.Peak/float64(want.Heap)-1) > 0.1 {
			t.Errorf("GOGC=%d: %+v, want %d cycles and a peak of %d", percent, got, want.Cycles, want.Heap)
		}
	}
	if off := h.Forecast(gcmodel.Settings{Percent: inf, Limit: inf}); off.Cycles != 0 || math.Abs(off.Peak/(5000*mib)-1) > 0.02 || !h.NeverCollects(gcmodel.Settings{Percent: inf, Limit: inf}) {
		t.Errorf("off: %+v", off)
	}
	roomy, tight := h.Forecast(gcmodel.Settings{Percent: inf, Limit: 300 * mib}), h.Forecast(gcmodel.Settings{Percent: inf, Limit: 55 * mib})
	if roomy.Peak > 300*mib || roomy.Peak < 250*mib || tight.Work < 50*roomy.Work {
		t.Errorf("under a limit: %+v, and near the live heap %+v", roomy, tight)
	}
	if peak := h.Steady(gcmodel.Settings{Percent: 25600, Limit: inf}).Peak; peak < 257*50*mib {
		t.Errorf("a server would reach only %v", peak)
	}
	if NewHeap([]Sample{{gcmodel.Settings{Percent: 100, Limit: inf}, nil, true}}) != nil {
		t.Error("a model came from no trace")
	}
}

func TestAProgramThatIgnoresGOGCIsBelieved(t *testing.T) {
	same, inf := steady(100, 50, 5000), math.Inf(1)
	h := NewHeap([]Sample{{gcmodel.Settings{Percent: 100, Limit: inf}, same, true}, {gcmodel.Settings{Percent: 800, Limit: inf}, same, true}})
	if got := h.Forecast(gcmodel.Settings{Percent: 800, Limit: inf}).Cycles; got < 0.8*float64(same.Cycles) {
		t.Errorf("%v cycles, though %d were seen", got, same.Cycles)
	}
}

func FuzzCollector(f *testing.F) {
	f.Add(sample + "\n" + line(10, 40, 20))
	f.Add(line(1, 999999999, 0) + line(999999999999, 1, 999999999) + sample + " (forced)")
	f.Fuzz(func(t *testing.T, text string) {
		c := NewCollector(io.Discard)
		fmt.Fprint(c, text)
		s := c.Summary()
		if s == nil {
			return
		}
		forecast := NewHeap([]Sample{{gcmodel.Settings{Percent: 100, Limit: math.Inf(1)}, s, true}}).Forecast(gcmodel.Settings{Percent: 25, Limit: 64 * mib})
		// JSON refuses what is not finite.
		if _, err := json.Marshal([]any{s, forecast}); err != nil || s.Allocated < 0 || forecast.Peak < 0 {
			t.Errorf("%+v forecasts %+v: %v", s, forecast, err)
		}
	})
}
