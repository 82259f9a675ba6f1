package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// parseExpvar reads the variable memstats of /debug/vars. The others, such as the command line, may
// hold secrets, and are not kept.
func parseExpvar(text string) (reading, error) {
	var vars struct{ Memstats runtime.MemStats }
	if err := json.Unmarshal([]byte(text), &vars); err != nil {
		return reading{}, hint.With(fmt.Errorf("this is not the whole JSON of expvar: %w", err), whatToGive)
	}
	m := &vars.Memstats
	if m.NextGC == 0 {
		return reading{}, hint.With(errors.New("this is JSON, but without expvar's memstats"), whatToGive)
	}
	return reading{
		age: impliedAge(m),
		values: map[advice.Quantity]float64{
			advice.Goal: float64(m.NextGC), advice.Heap: float64(m.HeapAlloc), advice.Objects: float64(m.HeapObjects),
			advice.Stacks: float64(m.StackInuse), advice.GoMemory: float64(m.Sys) - float64(m.HeapReleased),
			advice.Cycles: float64(m.NumGC), advice.ForcedCycles: float64(m.NumForcedGC),
			advice.Allocated: float64(m.TotalAlloc), advice.Allocations: float64(m.Mallocs),
			advice.Pause: float64(m.PauseTotalNs) / 1e9, advice.GCFraction: m.GCCPUFraction,
			lastCycle: float64(m.LastGC) / 1e9,
		},
	}, nil
}

// impliedAge returns how long all cycles would have taken at the pace of the last 256, whose ends
// are on record. expvar does not tell when the process started, and a counter over this age is its
// recent rate.
func impliedAge(m *runtime.MemStats) float64 {
	size := uint32(len(m.PauseEnd))
	kept := min(m.NumGC, size)
	if kept < 2 {
		return 0
	}
	oldest, newest := m.PauseEnd[(m.NumGC-kept)%size], m.PauseEnd[(m.NumGC-1)%size]
	if oldest == 0 || newest <= oldest {
		return 0
	}
	return float64(newest-oldest) / 1e9 * float64(m.NumGC) / float64(kept-1)
}
