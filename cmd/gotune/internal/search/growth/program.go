// Package growth predicts a program's memory on a larger input from its runs on a small one, and
// checks whether a setting is still safe there.
//
//  1. [Fit] turns runs into a [Program].
//  2. [Program.Under] gives a [Scenario]: that program under one setting.
//  3. [NewChecker] takes a [Rule], which holds the baseline's scenario and the bounds.
//  4. [Checker.Check] says how close a candidate's scenario comes to breaking the rule.
//
// An input can grow in two ways. The program may run for longer on the same live heap, which is a
// growth of 1 here, or its live heap may grow too. Both are judged by the heap's steady-state peak,
// which a short run may never reach. Sizes are in bytes.
package growth

import (
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// A Go process is taken to be idle, like a parent that waits for its children, if it holds less
	// than idleSize and another is at least idleRatio times as large.
	idleSize  = 2 * space.MiB
	idleRatio = 8

	// maxCodeSize is the most RSS that is put down to a program's code.
	maxCodeSize = 48 * space.MiB
	// The heap explains a process's memory up to heapSlack·heap + runtimeExtra. Beyond that, the
	// process has other memory, which may grow with the input.
	heapSlack    = 1.25
	runtimeExtra = 6 * space.MiB

	// defaultFloating is the assumed [gcmodel.Process.Floating] of a heap without a trace, as a
	// share of it.
	defaultFloating = 0.4
)

// A Run is a finished trial with the runtime's settings for it.
type Run struct {
	Settings gcmodel.Settings
	Procs    float64
	Result   trial.Result
	// WithCode says that the sizes of its processes include their code, as on macOS.
	WithCode bool
	// Reference marks the runs that the memory outside the heap is read from: the baseline's.
	Reference bool
}

// A Program is what runs have shown of a program's memory.
type Program struct {
	// Process is the largest Go process, but its Outside is that of all processes.
	gcmodel.Process
	// Shares has the size of each Go process that has a heap at the same time, as a share of the
	// largest one's.
	Shares []float64
	// Traced is false if the live heap is only an upper bound, taken from the RSS.
	Traced bool
	// Other is the part of Outside that the program allocated for itself, as with cgo or mmap. It
	// may grow with the input.
	Other float64
	// rate is the bytes that a process allocates in a second.
	rate float64
}

// Fit returns the program that the runs show.
func Fit(runs []Run) Program {
	all := traces(runs, func(Run) bool { return true })
	p := Program{Process: gctrace.Process(all), Shares: shares(runs), Traced: len(all) > 0}
	p.Outside = p.outside(runs)
	p.Live = max(p.Live, p.finalLive(runs))
	p.Floating = p.floating(all)
	var rates []float64
	for _, gc := range all {
		rates = append(rates, gc.AllocationRate())
	}
	p.rate = stats.Median(rates)

	hidden, other := p.unexplained(runs)
	p.Other = min(other, p.Outside)
	if hidden > 0 {
		p.Live += hidden
		p.Floating += defaultFloating * hidden
		p.Traced = false
		p.Outside = max(p.Outside-gcmodel.HeapOverhead*p.heaps()*hidden, gcmodel.LeastOutside)
	}
	return p
}

// unexplained returns the memory that no trace accounts for. If part of the trace may be missing,
// that memory is hidden: live heap, for each process. Otherwise it is other: memory outside Go, for
// all processes together.
func (p Program) unexplained(runs []Run) (hidden, other float64) {
	if !p.Traced {
		return max(p.Outside-gcmodel.LeastOutside, space.MiB) / gcmodel.HeapOverhead / p.heaps(), 0
	}
	var rests, sizes []float64
	untraced := true // every run has a process that must have collected, but wrote no trace
	for _, r := range references(runs) {
		gc := r.Result.GC
		if gc == nil {
			continue
		}
		heap := gcmodel.HeapOverhead*p.maxHeap(r) + 2*p.Roots
		own := (r.Result.MeasuredRSS() - maxCodeSize) / p.heaps()
		if len(r.Result.Processes) > 0 && !r.WithCode {
			own = float64(r.Result.Processes[0])
		}
		if own <= heapSlack*heap+runtimeExtra {
			rests = append(rests, 0)
		} else {
			rests = append(rests, own-heap)
		}
		collected := slices.DeleteFunc(slices.Clone(r.Result.Processes), func(size int64) bool {
			return float64(size) < gcmodel.Headroom(0, 0, r.Settings.Percent)+space.MiB
		})
		untraced = untraced && len(collected) > gc.Processes && !r.WithCode
		sizes = append(sizes, own)
	}
	switch rest := stats.Median(rests); {
	case untraced && len(sizes) > 0: // as when a parent gives its children no stderr
		return max(stats.Median(sizes)/gcmodel.HeapOverhead-p.Live, space.MiB), 0
	case rest > 0 && tracesStopEarly(runs):
		return rest / gcmodel.HeapOverhead, 0
	default:
		return 0, rest * p.heaps()
	}
}

// references returns the runs that memory beside the heap is read from: the baseline's, if any of
// those finished.
func references(runs []Run) []Run {
	finished := slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return r.Result.Status != trial.OK })
	marked := slices.DeleteFunc(slices.Clone(finished), func(r Run) bool { return !r.Reference })
	if len(marked) > 0 {
		return marked
	}
	return finished
}

// maxHeap returns the largest heap that a traced run can have had. It may have gone on filling
// after its last cycle.
func (p Program) maxHeap(r Run) float64 {
	return max(float64(r.Result.GC.Heap), p.GoalAfter(float64(r.Result.GC.Live), r.Settings))
}

func traces(runs []Run, wanted func(Run) bool) (summaries []*gctrace.Summary) {
	for _, r := range runs {
		if r.Result.GC != nil && wanted(r) {
			summaries = append(summaries, r.Result.GC)
		}
	}
	return summaries
}

// floating returns what p allocates during a cycle, at the pace that some traces show.
func (p Program) floating(summaries []*gctrace.Summary) float64 {
	seen := gctrace.Process(summaries)
	return seen.Floating * gcmodel.CycleWork(p.Live, p.Roots) / gcmodel.CycleWork(seen.Live, seen.Roots)
}

// heaps returns the total heap of all processes, as a multiple of the largest one's.
func (p Program) heaps() (sum float64) {
	for _, share := range p.Shares {
		sum += share
	}
	return sum
}

// shares returns [Program.Shares] from the run that had the most. Processes of about the same size
// count as equal, since over a longer input their peaks will meet.
func shares(runs []Run) []float64 {
	most := Program{Shares: []float64{1}}
	for _, r := range runs {
		var p Program
		for _, size := range r.Result.Processes {
			switch largest := r.Result.Processes[0]; {
			case 2*size >= largest:
				p.Shares = append(p.Shares, 1)
			case size >= idleSize || size*idleRatio > largest:
				p.Shares = append(p.Shares, float64(size)/float64(largest))
			}
		}
		if gc := r.Result.GC; gc != nil && len(r.Result.Processes) == 0 { // it was too short to be sampled
			p.Shares = slices.Repeat([]float64{1}, gc.Processes)
		}
		if p.heaps() > most.heaps() {
			most = p
		}
	}
	return most.Shares
}

// outside returns the RSS outside the heap: what the reference runs had beyond their largest
// possible heap.
func (p Program) outside(runs []Run) float64 {
	var rest []float64
	for _, r := range references(runs) {
		if r.Result.GC != nil {
			rest = append(rest, r.Result.MeasuredRSS()-gcmodel.HeapOverhead*p.heaps()*p.maxHeap(r))
		} else if !p.Traced {
			rest = append(rest, r.Result.MeasuredRSS())
		}
	}
	// That is too low for a run that ended before its heap had filled, so other runs may raise it.
	return max(stats.Median(rest), min(p.besideFullHeap(runs), maxCodeSize), gcmodel.LeastOutside)
}

// besideFullHeap returns the least RSS that any run had beside the largest heap in its trace.
func (p Program) besideFullHeap(runs []Run) float64 {
	var rest []float64
	for _, r := range runs {
		if gc := r.Result.GC; gc != nil && r.Result.Status == trial.OK {
			rest = append(rest, r.Result.MeasuredRSS()-gcmodel.HeapOverhead*p.heaps()*float64(gc.Heap))
		}
	}
	if len(rest) == 0 {
		return 0
	}
	return slices.Min(rest)
}

// finalLive returns how large the live heap may have become after the last cycle. Each run bounds
// that by its heap's growth and by its RSS, and the tightest bound counts. It ignores services,
// whose runs end at an arbitrary time.
func (p Program) finalLive(runs []Run) float64 {
	var bounds []float64
	for _, r := range runs {
		if gc := r.Result.GC; gc != nil && r.Result.Status == trial.OK && r.Result.Window == nil {
			byRSS := (r.Result.MeasuredRSS() - p.Outside) / gcmodel.HeapOverhead
			bounds = append(bounds, min(float64(gc.NextReachable), byRSS))
		}
	}
	if len(bounds) == 0 {
		return 0
	}
	return slices.Min(bounds)
}

// tracesStopEarly reports whether every trace ends several cycles before its run does, as when a
// program points its stderr at a log once it has started.
func tracesStopEarly(runs []Run) bool {
	const cycles, minShare = 3, 0.2
	return !slices.ContainsFunc(runs, func(r Run) bool {
		gc, wall := r.Result.GC, r.Result.Wall.Seconds()
		if gc == nil || len(gc.Path) == 0 {
			return false
		}
		last := gc.Path[len(gc.Path)-1].At
		return wall-last < max(minShare*wall, min(cycles*last/float64(max(gc.Cycles, 1)), wall/2))
	})
}

// process returns the Go process with that share, once the live heap has grown by a factor.
func (p Program) process(share, growth float64) gcmodel.Process {
	one := p.Grown(share * growth)
	// Floating garbage grows with a cycle's work, which has a fixed part, and not with the live
	// heap.
	one.Floating = p.Floating * gcmodel.CycleWork(one.Live, one.Roots) / gcmodel.CycleWork(p.Live, p.Roots)
	return one
}

// Resembles reports whether p and q differ by no more than two sets of runs of one program may.
func (p Program) Resembles(q Program) bool {
	const share, extra = 0.15, 2 * space.MiB
	near := func(a, b float64) bool { return math.Abs(a-b) <= share*max(a, b)+extra }
	return near(p.Live*p.heaps(), q.Live*q.heaps()) && near(p.RSS(p.Live), q.RSS(q.Live))
}
