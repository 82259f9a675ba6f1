//go:build go1.25

package govern

import (
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gotune/gotune/internal/pace"
	"github.com/gotune/gotune/internal/policy"
)

// inWorld runs a test on a false clock, in a container of 512 MiB.
func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.resize("pod/app", 0, 512)
		defer w.change(func() { w.configs = nil })
		test(w)
	})
}

// work keeps a CPU busy for ten seconds with a live heap of so many MiB, allocating 400 MiB a second.
func (w *world) work(live float64) {
	for start := time.Now(); time.Since(start) < 10*time.Second; {
		w.cycle(live)
	}
}

// cycle is one cycle of such work.
func (w *world) cycle(live float64) {
	var seconds float64
	w.edit(func() {
		goal := float64(w.memory)
		if w.gogc >= 0 {
			goal = min(goal, live*mib*(1+float64(w.gogc)/100))
		}
		r, headroom := &w.reading, max(goal-live*mib, mib)
		seconds = headroom / (400 * mib)
		r.Cycles, r.Live, r.Total = r.Cycles+1, live*mib, live*mib+headroom
		r.Allocated, r.ProgramTime, r.GCTime = r.Allocated+headroom, r.ProgramTime+seconds, r.GCTime+0.4e-3*live
	})
	w.hooks = slices.DeleteFunc(w.hooks, func(f func() bool) bool { return !f() })
	time.Sleep(duration(seconds))
	synctest.Wait()
}

// collector checks GOGC, and the memory limit in MiB.
func (w *world) collector(lowPercent, highPercent int, lowLimit, highLimit int64) {
	w.Helper()
	s := w.Status()
	if p, l := int(s.Percent.Value), s.Limit.Value/mib; p < lowPercent || p > highPercent || l < lowLimit || l > highLimit {
		w.Fatalf("got %v and %v, want GOGC of %d to %d under %d to %d MiB; log:\n%s",
			s.Percent, s.Limit, lowPercent, highPercent, lowLimit, highLimit, strings.Join(w.log, "\n"))
	}
}

func (w *world) logged(part string, times int) {
	w.Helper()
	synctest.Wait()
	if log := strings.Join(w.log, "\n"); strings.Count(log, part) != times {
		w.Fatalf("want %q %d times in:\n%s", part, times, log)
	}
}

const noMiB = math.MaxInt64 / mib

func TestTheCollectorIsLeftAloneUnlessAsked(t *testing.T) {
	inWorld(t, func(w *world) {
		w.env[policy.GCVariable] = "off"
		w.apply()
		w.apply(adaptive)
		w.work(5)
		if w.collector(100, 100, 460, 460); len(w.hooks) > 0 {
			w.Error("cycles are watched")
		}
	})
}

func TestAdaptiveFollowsTheHeapAndIsUndone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.env[policy.GCVariable] = "adaptive"
		undo := w.apply()
		w.collector(100, 100, 16, 460)
		w.work(5)
		w.collector(500, 800, 36, 60)
		lines := len(w.log)
		if w.work(5); len(w.log) > lines {
			w.Errorf("a steady heap is news: %q", w.log[lines:])
		}
		w.work(200)
		w.collector(100, 120, 460, 460)
		if s := w.Status(); !s.Adaptive || s.Percent.Reason != boundReasons[pace.ByCeiling] || s.Changes == 0 {
			w.Errorf("got %+v", s)
		}
		undo()
		w.work(5)
		if w.collector(100, 100, noMiB, noMiB); len(w.hooks) > 0 || w.Status().Adaptive {
			w.Error("cycles are still watched")
		}
	})
}

func TestRestartingWatchesEachCycleOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(adaptive)()
		undo := w.apply(adaptive)
		w.work(5)
		undo()
		w.work(5)
		w.apply(adaptive)
		w.work(5)
		if w.collector(500, 800, 36, 60); len(w.hooks) != 1 {
			w.Errorf("%d hooks", len(w.hooks))
		}
	})
}

func TestAdaptiveFollowsAResizeAndMemoryOutsideGo(t *testing.T) {
	inWorld(t, func(w *world) {
		w.write("cg/pod/app/memory.stat", "anon 0\n")
		w.stat = w.files["cg/pod/app/memory.stat"]
		w.apply(adaptive)
		w.work(100)
		w.collector(300, 340, 456, 460)
		w.edit(func() { w.outside = 150 * mib })
		time.Sleep(4 * time.Second)
		w.collector(150, 200, 300, 310)
		w.edit(func() { w.resize("pod/app", 0, 1024) })
		w.Refresh()
		w.work(100)
		w.collector(400, 640, 560, 771)
	})
}

func TestAFullContainerIsWatchedBetweenSteps(t *testing.T) {
	for _, delay := range []time.Duration{0, 300, 600, 900} {
		inWorld(t, func(w *world) {
			w.write("cg/pod/app/memory.stat", "anon 0\n")
			w.stat = w.files["cg/pod/app/memory.stat"]
			w.apply(adaptive)
			w.work(100)
			var before int
			w.edit(func() { before = w.readings })
			time.Sleep(2*time.Second + delay*time.Millisecond)
			w.edit(func() {
				if n := w.readings - before; n > 6 { // a step that looks at the gauge takes two
					w.Errorf("the heap was read %d times", n)
				}
				w.outside = 150 * mib
				w.ReadHeap() // which writes memory.stat
			})
			time.Sleep(260 * time.Millisecond)
			w.collector(25, 200, 100, 310)
		})
	}
}

func TestAnIdleProgramGivesMemoryBack(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(adaptive)
		w.work(50)
		time.Sleep(time.Minute)
		synctest.Wait()
		if w.collector(25, 50, 100, 300); w.freed != 1 {
			w.Errorf("memory was freed %d times", w.freed)
		}
	})
}

func TestUsersCollectorSettingsWin(t *testing.T) {
	inWorld(t, func(w *world) {
		w.env[gcPercent], w.gogc = "100", 100
		w.apply(adaptive)
		w.work(5)
		if w.collector(100, 100, 460, 460); w.Status().Percent.Reason != byUser || w.Status().Adaptive {
			w.Errorf("got %+v", w.Status())
		}
	})
	inWorld(t, func(w *world) {
		w.env[memoryLimit], w.memory = "200MiB", 200*mib
		undo := w.apply(adaptive)
		w.work(50)
		w.collector(250, 280, 200, 200)
		undo()
		w.collector(100, 100, 200, 200)
	})
	inWorld(t, func(w *world) {
		w.env[memoryLimit] = "off" // so nothing would catch a spike
		w.apply(adaptive)
		w.work(5)
		w.collector(100, 100, noMiB, noMiB)
	})
	inWorld(t, func(w *world) {
		undo := w.apply(adaptive)
		w.work(5)
		w.edit(func() { w.gogc = 77 })
		w.work(5)
		w.collector(77, 77, 460, 460)
		undo()
		w.collector(77, 77, noMiB, noMiB)
	})
}

func TestASettingThatIsPutBackIsManagedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(adaptive)
		w.work(5)
		var percent int
		w.edit(func() { percent = w.SetGCPercent(-1) })
		w.work(5)
		w.collector(-1, -1, 460, 460)
		w.edit(func() { w.SetGCPercent(percent) })
		w.work(200)
		w.collector(100, 120, 460, 460)

		var limit int64
		w.edit(func() { limit = w.SetMemoryLimit(300 * mib) })
		w.work(100)
		w.collector(160, 190, 300, 300)
		w.edit(func() { w.SetMemoryLimit(limit) })
		w.work(100)
		w.collector(300, 340, 456, 460)
	})
}

func TestPressureIsReportedInOrder(t *testing.T) {
	for _, on := range []bool{true, false} {
		inWorld(t, func(w *world) {
			var mu sync.Mutex
			var calls []bool
			undo := w.apply(func(c *Config) {
				c.Policy.Adaptive = on
				c.Pressure = func(high bool) {
					w.Status()
					mu.Lock()
					defer mu.Unlock()
					calls = append(calls, high)
					panic("shedding")
				}
			})
			for _, live := range []float64{300, 400, 370, 410, 300, 420} {
				w.work(live)
			}
			undo()
			w.logged("memory is short", 2)
			if want := []bool{true, false, true, false}; !slices.Equal(calls, want) {
				w.Errorf("got %v, want %v", calls, want)
			}
		})
	}
}

func TestACycleIsSkippedUnlessTheHeapMoved(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(adaptive)
		w.work(5)
		w.Refresh()
		for _, test := range []struct {
			live    float64
			stepped bool
		}{{6, false}, {200, true}, {190, false}, {5, true}} {
			w.edit(func() { w.readings, w.reading.Cycles, w.reading.Live = 0, w.reading.Cycles+1, test.live*mib })
			w.hooks[0]()
			synctest.Wait()
			if w.readings > 0 != test.stepped {
				w.Errorf("at %v MiB live, the heap was read %d times", test.live, w.readings)
			}
		}
	})
}

func TestAStuckLoggerHoldsNothingUp(t *testing.T) {
	inWorld(t, func(w *world) {
		stuck := make(chan struct{})
		defer close(stuck)
		w.apply(adaptive, func(c *Config) {
			c.Log = func(e Event) {
				if e.Reason == boundReasons[pace.ByTarget] {
					<-stuck
				}
			}
		})
		w.work(5)
		w.work(200)
		w.collector(100, 120, 460, 460)
	})
}
