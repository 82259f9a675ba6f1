package simulate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// A Program is a made-up Go program. It is worked out cycle by cycle, and has costs that the search's own model
// knows nothing of: contention, hyperthreads, pauses that grow with GOMAXPROCS, and a cache.
type Program struct {
	CPUs int
	// Work is the processor seconds that it takes on one thread, with no collector.
	Work float64
	// Serial and Crosstalk are the two coefficients of Gunther's Universal Scalability Law.
	Serial, Crosstalk float64
	// Sibling is what a second thread on a core adds, as a share of the first. Waiting is the share of its time
	// that a thread is blocked, which threads beyond the CPUs can use.
	Sibling, Waiting float64
	// Allocated, Live and Outside are in MiB. The live heap grows over the first Ramp of the run.
	Allocated, Live, Outside, Ramp float64
	// Mark is the processor seconds to mark a MiB, and Fault those to touch a fresh one.
	Mark, Fault float64
	// Pause is the seconds to stop and start each processor, in each cycle.
	Pause float64
	// Cache is the slowdown once the heap is far larger than CacheSize MiB.
	Cache, CacheSize float64
}

// DrawProgram returns a program for a machine of that many threads.
func DrawProgram(cpus int, seed uint64) Program {
	r := rand.New(rand.NewPCG(seed, 2))
	p := Program{
		CPUs: cpus, Work: logUniform(r, 5, 40), Serial: logUniform(r, 0.002, 0.15), Crosstalk: logUniform(r, 2e-6, 1e-3),
		Sibling: 0.1 + 0.6*r.Float64(), Waiting: 0.3 * math.Pow(r.Float64(), 2),
		Live: logUniform(r, 1, 600), Outside: logUniform(r, 5, 60), Ramp: logUniform(r, 0.02, 1),
		Mark: logUniform(r, 0.3e-3, 3e-3), Fault: logUniform(r, 0.1e-3, 1e-3), Pause: logUniform(r, 2e-6, 30e-6),
		Cache: 0.12 * r.Float64(), CacheSize: logUniform(r, 16, 128),
	}
	p.Allocated = max(p.Work*logUniform(r, 30, 600), 3*p.Live)
	return p
}

// Run works out one run. The limit is GOMEMLIMIT in MiB.
func (p Program) Run(percent, procs, limit float64, traced bool) Truth {
	cpus := float64(p.CPUs)
	running := min(procs*(1-p.Waiting), cpus)
	cores := min(running, cpus/2) + p.Sibling*max(running-cpus/2, 0)
	speed := cores / (1 + p.Serial*max(running-1, 0) + p.Crosstalk*procs*(procs-1))
	markers := 1 / (0.03 + 0.97/min(procs, cpus))

	var lines []string
	var seconds, live, peak float64
	for done := 0.0; done < p.Allocated; {
		goal := max(min(max(live+(live+0.3)*percent/100, 4*percent/100), 0.95*limit-3), 1.02*live+0.1)
		step := min(goal-live, p.Allocated-done)
		heap := live + step
		seconds += p.Work * step / p.Allocated / speed * (1 + p.Cache*heap/(heap+p.CacheSize))
		seconds += max(heap-peak, 0) * p.Fault / math.Sqrt(min(procs, cpus))
		if done, peak = done+step, max(peak, heap); done >= p.Allocated {
			break
		}
		live = min(p.Live*min(done/p.Allocated/p.Ramp, 1), heap)
		mark, pause := (live+0.5)*p.Mark, p.Pause*procs*max(procs/cpus, 1)
		// Marking on processors that the program could not have used costs it nothing.
		idle := max(1-speed/cores, 0) * 0.75
		clock := mark/markers + 0.2e-3
		if traced {
			lines = append(lines, fmt.Sprintf("gc %d @%.3fs 0%%: %.3f+%.3f+0 ms clock, %.3f+0/%.3f/%.3f+0 ms cpu, %d->%d->%d MB, %d MB goal, 0 MB stacks, 0 MB globals, %.0f P",
				len(lines)+1, seconds, 1e3*pause, 1e3*clock, 1e3*pause*procs, 1e3*mark*(1-idle), 1e3*mark*idle, int(0.95*heap), int(heap), int(live), int(goal), procs))
		}
		seconds += pause + clock*(1-idle)
	}
	return Truth{seconds, (p.Outside + 1.06*peak + 0.1*procs) * space.MiB, summarize(lines)}
}

// Truth returns the function that runs p under settings, with Go's defaults for those left out.
func (p Program) Truth() func(space.Settings) Truth {
	known := map[string]Truth{}
	return func(s space.Settings) Truth {
		number := func(name string, kind space.Kind, unset float64) float64 {
			if n, ok := (space.Knob{Name: name, Kind: kind}).Number(s[name]); ok {
				return n
			}
			return unset
		}
		if _, ok := known[s.Key()]; !ok {
			known[s.Key()] = p.Run(number(space.GOGC, space.Integer, 100), number(space.GOMAXPROCS, space.Integer, float64(p.CPUs)),
				number(space.GOMEMLIMIT, space.Size, math.Inf(1))/space.MiB, true)
		}
		return known[s.Key()]
	}
}

// Server returns a drawn program on 48 threads: 20 values of GOGC by 96 of GOMAXPROCS, with 3% noise. The cap on
// RSS is gotune's default guard.
func Server(seed uint64) *Problem {
	const cpus = 48
	const percents = "25,50,75,100,150,200,300,400,600,800,1200,1600,2400,3200,4800,6400,9600,12800,19200,25600"
	program := DrawProgram(cpus, seed)
	base := program.Run(100, cpus, math.Inf(1), false).RSS
	p := &Problem{
		Knobs: mustParse("GOGC="+percents, "100", "GOMAXPROCS=1..96:log", strconv.Itoa(cpus)), CPUs: cpus,
		Cap: max(2*base, base+256*space.MiB), Best: math.Inf(1), Truth: program.Truth(), Noise: Noise(0.03, 0.4, seed),
	}
	for text := range strings.SplitSeq(percents, ",") {
		percent, _ := p.Knobs[0].Number(text)
		for procs := range 2 * cpus {
			p.note(program.Run(percent, float64(procs+1), math.Inf(1), false))
		}
	}
	return p
}
