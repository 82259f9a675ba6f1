package pace

import (
	"math"
	"math/rand/v2"

	"github.com/gotune/gotune/internal/gcmodel"
)

// A load is what a program does at one moment. Sizes are in MiB.
type load struct {
	live, outside float64
	cpus          float64 // that the program's own work takes
	container     float64
}

// A sim is a program on a runtime that paces its cycles as Go's does. A cycle takes no time, and its cost and the live
// heap that it finds are noisy.
type sim struct {
	goals  Goals
	load   func(t float64) load
	demand float64 // MiB allocated in a CPU second
	noise  float64
	// floating is the most of its headroom that a cycle counts as live. Most cycles count far less.
	floating float64
	late     float64 // seconds from the end of a cycle to the reading
	first    float64 // CPU seconds that the first cycle takes over its usual cost
	seed     uint64
}

// A moment is the simulated process after one reading.
type moment struct {
	Reading
	Decision Decision
	goal     float64 // in MiB
	peak     float64 // the most in the container since the reading before, in MiB
	cpu      float64 // all CPU time so far
}

type history []moment

const (
	simOverhead = 6 * mib
	simRoots    = mib / 4
)

func (s sim) run(seconds float64) history {
	const dt = 1e-3
	random := rand.New(rand.NewPCG(s.seed, 7))
	if s.goals.Target == 0 {
		s.goals.Target = 0.03
	}
	if s.demand == 0 {
		s.demand = 400
	}
	r := Reading{Percent: 100, Limit: math.MaxInt64, Roots: simRoots, Overhead: simOverhead}
	var (
		state                  State
		past                   history
		heap, held, due, worst float64
		d                      Decision
		last                   Reading // the one that d is for
		glanced                float64
	)
	goal := func() float64 {
		return max(min(r.Live+headroomAt(r, r.Percent), gcmodel.LimitGoal(float64(r.Limit), simOverhead)), r.Live)
	}
	collect := func(l load) {
		if r.Cycles++; r.Cycles == 1 {
			r.GCTime += s.first
		}
		marked := min(heap, l.live*mib*(1+s.noise/4*random.Float64()))
		r.GCTime += 0.4e-3 * marked / mib * math.Exp(s.noise*random.NormFloat64())
		if r.Live = marked; s.floating > 0 {
			r.Live += s.floating * math.Pow(random.Float64(), 3) * (heap - marked)
		}
		if heap = r.Live; r.Time >= last.Time+d.SkipFor || math.Abs(r.Live-last.Live) > d.SkipWithin {
			due = min(due, r.Time+s.late)
		}
	}
	program := 0.0
	for ; r.Time < seconds; r.Time += dt {
		l := s.load(r.Time)
		allocated := l.cpus * dt * s.demand * mib
		program += l.cpus * dt
		r.Allocated += allocated
		heap += allocated
		// The scavenger is slow, except past the memory limit while the program allocates.
		if held = max(heap, held); held > 1.1*goal() && allocated > 0 {
			held = max(heap, min(held-20*mib*dt, float64(r.Limit)-simOverhead))
		}
		worst = max(worst, (held+simOverhead)/mib+l.outside)
		if allocated > 0 && heap >= goal() {
			collect(l)
			r.ProgramTime = program
		}
		if d.PollEvery > 0 && r.Time >= glanced+d.PollEvery {
			if glanced = r.Time; held+simOverhead+l.outside*mib > last.Total+last.Outside+d.PollRise {
				due = r.Time
			}
		}
		if r.Time < due {
			continue
		}
		g := s.goals
		g.Container, g.Shared, g.Own = l.container*mib, 0.9*l.container*mib, 0.9*l.container*mib
		r.Total, r.Outside = held+simOverhead, l.outside*mib
		state, d = Step(state, g, r)
		r.Percent, r.Limit, due = d.Percent, d.Limit, r.Time+d.Wait
		last, glanced = r, r.Time
		past = append(past, moment{r, d, goal() / mib, worst, program + r.GCTime})
		if worst = 0; d.Collect {
			collect(l)
			held, r.ProgramTime = heap, program
		}
	}
	return past
}

func (h history) between(from, to float64) (part history) {
	for _, m := range h {
		if m.Time >= from && m.Time < to {
			part = append(part, m)
		}
	}
	return part
}

func (h history) last() moment { return h[len(h)-1] }

// share returns the collector's share of the CPU time, with the cost that the runtime does not report.
func (h history) share() float64 {
	a, b := h[0], h.last()
	unseen := gcmodel.UnseenCost * float64(b.Cycles-a.Cycles)
	return (b.GCTime - a.GCTime + unseen) / (b.cpu - a.cpu + unseen)
}

func (h history) peak() (most float64) {
	for _, m := range h {
		most = max(most, m.peak)
	}
	return most
}

// swing returns the highest heap goal over the lowest.
func (h history) swing() float64 {
	low, high := math.Inf(1), 0.0
	for _, m := range h {
		low, high = min(low, m.goal), max(high, m.goal)
	}
	return high / low
}

// changes counts the readings at which something differs from the reading before.
func changes[T comparable](h history, of func(Decision) T) (n int) {
	for i := 1; i < len(h); i++ {
		if of(h[i].Decision) != of(h[i-1].Decision) {
			n++
		}
	}
	return n
}

func (h history) forced() (n int) {
	for _, m := range h {
		if m.Decision.Collect {
			n++
		}
	}
	return n
}

func steady(l load) func(float64) load { return func(float64) load { return l } }

// switching is one load until a time, and then another.
func switching(before load, at float64, after load) func(float64) load {
	return func(t float64) load {
		if t < at {
			return before
		}
		return after
	}
}

// ramp goes from a to b between two times.
func ramp(t, from, to, a, b float64) float64 { return a + (b-a)*min(max((t-from)/(to-from), 0), 1) }
