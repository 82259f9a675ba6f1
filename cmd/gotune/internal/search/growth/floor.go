package growth

import (
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/gcmodel"
)

// A Floor is a rule for GOGC that a program can carry to inputs that nobody has measured:
//
//	heap goal = max(Go's own goal, min(Bytes, the goal at Percent))
//
// With Bytes at 100 MiB and Percent at 400, a live heap of 10 MiB has a goal of 50 MiB. One of 20 to 50 MiB has
// 100 MiB, and a larger one has Go's own, which is twice its size.
type Floor struct {
	Bytes, Percent float64
	// Lowered says that the tuned GOGC would have broken the memory guard on some input, so Percent is less.
	Lowered bool
}

// NewFloor returns the floor that acts as the tuned settings do on the measured process, and keeps to the memory
// guard at every size of live heap. The process's Live is the runtime's figure. The settings must bound the heap.
func NewFloor(measured gcmodel.Process, tuned gcmodel.Settings) Floor {
	bytes := math.Ceil(measured.GoalAfter(measured.Live, tuned)/space.MiB) * space.MiB
	// A GOGC also sets the smallest heap, which a GOMEMLIMIT may have held down during the runs.
	f := Floor{Bytes: bytes, Percent: math.Floor(min(tuned.Percent, 100*bytes/gcmodel.MinHeap))}
	for !f.keepsGuard() {
		f.Percent, f.Lowered = math.Floor(f.Percent/step), true
	}
	return f
}

// keepsGuard checks the live heaps below the floor. Above it, the goal is Go's own.
func (f Floor) keepsGuard() bool {
	p, raised := gcmodel.Process{Outside: gcmodel.LeastOutside}, gcmodel.Settings{Percent: f.Percent, Limit: math.Inf(1)}
	for live := float64(space.MiB / 16); live < f.Bytes; live *= step {
		usual := p.RSS(p.GoalAfter(live, gcmodel.Defaults()))
		if p.RSS(min(f.Bytes, p.GoalAfter(live, raised))) > Guard((1-peakShortfall)*usual) {
			return false
		}
	}
	return true
}
