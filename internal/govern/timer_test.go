//go:build go1.25

// Package synctest needs the timers of Go 1.23, which this module's go line would turn off.
//go:debug asynctimerchan=0

package govern

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

func TestSurvivesAFunctionThatEndsItsGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		exit := func() { calls++; runtime.Goexit() }
		a := &pressureNotifier{call: func(bool) { exit() }}
		n := &eventLog{config: &Config{Log: func(Event) { exit() }}}
		for _, on := range []bool{true, false} {
			a.set(on)
			synctest.Wait()
			n.add(Event{})
			go n.flush()
			synctest.Wait()
		}
		if calls != 4 {
			t.Errorf("got %d calls, want 4", calls)
		}
	})
}

func TestTimer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("there is nothing to follow")
	}
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		after := func(d time.Duration, cpus float64, state string) {
			t.Helper()
			w.mu.Lock()
			w.resize("pod", cpus, 0)
			w.mu.Unlock()
			time.Sleep(d)
			synctest.Wait()
			w.is(state)
		}
		undo := w.apply(func(c *Config) { c.Interval = DefaultInterval })
		after(DefaultInterval, 3, "3 pinned, off")
		after(DefaultInterval, 4, "4 pinned, off")
		undo()
		after(time.Hour, 5, "8 auto, off")

		undo = w.apply()
		after(time.Hour, 6, "5 pinned, off")
		undo()
		w.env[intervalVariable] = "1s"
		defer w.apply()()
		after(time.Second, 7, "7 pinned, off")
	})
}
