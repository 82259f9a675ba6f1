//go:build go1.25

package govern

import (
	"runtime"
	"strings"
	"testing"

	"github.com/gotune/gotune/internal/policy"
)

// proved returns a profile from a world like that of [inWorld], with a live heap of 10 MiB.
func proved(entries ...string) *policy.Profile {
	p := &policy.Profile{Settings: map[string]string{}, Proved: policy.Conditions{Go: runtime.Version(), CPUs: 8, Memory: 512 * mib, LiveHeap: 10 * mib}}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		p.Settings[name] = value
	}
	return p
}

func TestProfileHoldsWhileItsLimitsDo(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply()
		undo := w.UseProfile(ProfileRequest{Source: "p", Profile: proved("GOGC=800", "GOMAXPROCS=3", "GOMEMLIMIT=400MiB")})
		w.work(12)
		w.is("3 pinned, 400")
		w.collector(800, 800, 400, 400)

		w.edit(func() { w.resize("pod/app", 0, 256) })
		w.Refresh()
		w.want("8 auto, 230")
		w.collector(100, 100, 230, 230)
		w.logged("not using the profile p: it was proved with a memory limit of 512 MiB (now a memory limit of 256 MiB)", 1)

		w.edit(func() { w.resize("pod/app", 0, 512) })
		w.want("3 pinned, 400")
		undo()
		w.is("8 auto, 460")
		w.collector(100, 100, 460, 460)
	})
}

func TestAnOutgrownProfileEndsForGood(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(adaptive)
		w.UseProfile(ProfileRequest{Source: "p", Profile: proved("GOGC=1600")})
		w.work(10)
		w.collector(1600, 1600, 460, 460)
		w.work(200)
		w.collector(100, 120, 460, 460)
		w.work(10)
		w.work(10)
		w.collector(450, 800, 70, 110)
		w.logged("it was proved with a live heap of 10 MiB (now 200 MiB)", 1)
		if s := w.Status(); s.Profile != "p" || s.ProfileInForce || len(s.Warnings) != 1 {
			w.Errorf("got %+v", s)
		}
	})
}

func TestAProfileThatEndsDuringAPauseIsNotPutBack(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply()
		undo := w.UseProfile(ProfileRequest{Source: "p", Profile: proved("GOGC=1600")})
		var before int
		w.edit(func() { before = w.SetGCPercent(-1) })
		undo()
		w.collector(-1, -1, 460, 460)
		w.edit(func() { w.SetGCPercent(before) })
		w.Refresh()
		w.collector(100, 100, 460, 460)
	})
}

func TestAProfileOfTheAdaptiveCollectorSuitsAnyHeap(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply()
		w.UseProfile(ProfileRequest{Source: "p", Profile: proved("GOTUNE_GC_TARGET=0.1", "WORKERS=4")})
		w.work(100)
		w.collector(120, 200, 400, 460)
		w.logged("also has WORKERS", 1)
		if s := w.Status(); !s.ProfileInForce || s.Target != 0.1 {
			w.Errorf("got %+v", s)
		}
	})
}

func TestAProfileNeverTakesTheLimitAway(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply()
		w.UseProfile(ProfileRequest{Source: "p", Profile: proved("GOGC=off", "GOMEMLIMIT=1GiB")})
		w.collector(-1, -1, 460, 460)
	})
	inWorld(t, func(w *world) {
		w.env[memoryLimit] = "off"
		w.apply()
		w.UseProfile(ProfileRequest{Source: "p", Profile: proved("GOGC=off", "GOMEMLIMIT=400MiB")})
		w.collector(100, 100, noMiB, noMiB)
		w.logged("its GOGC needs a lower GOMEMLIMIT", 1)
	})
}

func TestAProfileNeverEndsAllCollection(t *testing.T) {
	for _, users := range []string{"", "300MiB"} {
		inWorld(t, func(w *world) {
			w.resize("pod/app", 0, 0)
			w.env[memoryLimit] = users
			w.memory, _ = policy.ParseMemoryLimit(users)
			p := proved("GOGC=off")
			p.Proved.Memory = 0
			w.apply()
			w.UseProfile(ProfileRequest{Source: "p", Profile: p})
			if users != "" {
				w.collector(-1, -1, 300, 300)
				return
			}
			w.collector(100, 100, noMiB, noMiB)
			w.logged("not using the profile p: its GOGC=off would never collect", 1)
		})
	}
}

func TestABurstOfFloatingGarbageDoesNotEndAProfile(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply()
		w.UseProfile(ProfileRequest{Source: "p", Profile: proved("GOGC=1600")})
		for range 3 {
			w.work(10)
			w.collector(1600, 1600, 460, 460)
			for range outgrownAfter - 1 {
				w.cycle(40)
				w.collector(100, 100, 460, 460) // in case it is no burst
			}
		}
		w.logged("not using", 0)
		w.cycle(40)
		w.work(10)
		w.collector(100, 100, 460, 460)
		w.logged("not using", 1)
	})
}

func TestWhichProfileWins(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply()
		w.UseProfile(ProfileRequest{Source: "first", Profile: proved("GOGC=200")})
		undo := w.UseProfile(ProfileRequest{Source: "variable", ReadError: "it is empty", FromEnvironment: true})
		w.UseProfile(ProfileRequest{Source: "last", Profile: proved("GOGC=300")})
		w.collector(100, 100, 460, 460)
		w.logged("not using the profile variable: it is empty", 1)
		undo()
		w.collector(300, 300, 460, 460)
	})
	inWorld(t, func(w *world) {
		w.env[gcPercent], w.gogc = "50", 50
		w.apply()
		w.UseProfile(ProfileRequest{Source: "p", Profile: proved("GOGC=800", "GOMEMLIMIT=400MiB")})
		w.collector(50, 50, 400, 400)
	})
}

func TestWatchesTheProfileThatGotuneRunApplied(t *testing.T) {
	inWorld(t, func(w *world) {
		set := []string{"GOGC=800", "GOMEMLIMIT=400MiB"}
		w.env = map[string]string{gcPercent: "800", memoryLimit: "400MiB", policy.Marker: policy.Mark(append(set, proved(set...).Mark()...), policy.Task{})}
		w.gogc, w.memory = 800, 400*mib
		w.apply()
		w.work(10)
		w.collector(800, 800, 400, 400)
		w.work(100)
		w.collector(100, 100, 460, 460)
	})
}

// Stacks count against the memory limit, and are no part of the live heap.
func TestAProfileEndsWhenStacksFillItsMemoryLimit(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply()
		w.UseProfile(ProfileRequest{Source: "p", Profile: proved("GOGC=off", "GOMEMLIMIT=64MiB")})
		w.edit(func() { w.reading.Overhead = 40 * mib })
		w.work(10)
		w.collector(-1, -1, 64, 64)
		w.edit(func() { w.reading.Overhead = 80 * mib })
		w.work(10)
		w.collector(100, 100, 460, 460)
		w.logged("not using the profile p: the live heap and the runtime's overhead take 90 MiB", 1)
	})
}

func TestAProfileOfTheAdaptiveCollectorFromGotuneRunSuitsAnyHeap(t *testing.T) {
	inWorld(t, func(w *world) {
		mark := append(proved("GOTUNE_GC_TARGET=0.1", "GOMAXPROCS=3").Mark(), "GOMAXPROCS=3")
		w.env = map[string]string{policy.TargetVariable: "0.1", maxProcs: "3", policy.Marker: policy.Mark(mark, policy.Task{})}
		w.GOMAXPROCS(3)
		w.apply()
		w.work(100)
		if s := w.Status(); !s.ProfileInForce || s.Procs.Value != 3 || s.Target != 0.1 {
			w.Errorf("got %+v", s)
		}
	})
}
