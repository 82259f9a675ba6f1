// Package gctrace reads what GODEBUG=gctrace=1 prints, and predicts from it how a program's heap
// behaves under other settings.
//
//  1. Start the program with the GODEBUG from [Enable], and a [Collector] as its stderr.
//  2. [Collector.Summary] returns the run's [Summary], which is small enough to store.
//  3. [NewHeap] builds a model from the summaries of several runs. [Heap.Forecast] then predicts the
//     collections and the peak heap under any GOGC and GOMEMLIMIT.
//
// [Process] turns summaries into the steady-state model of package gcmodel, and [Summary.Trend]
// tells whether a server's live heap is still growing. The trace's format is in the runtime's
// documentation.
package gctrace

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

const mib = 1 << 20

// A Cycle is one collection. Times are in seconds and sizes in bytes. The trace truncates sizes to
// whole MiB.
type Cycle struct {
	Number int
	At     float64 // its start, since the process started
	Clock  float64 // real time from its start to its end
	Pause  float64 // the part of Clock with the world stopped
	CPU    float64 // processor time taken from the program
	Assist float64 // the part of CPU in which allocating goroutines had to mark
	Idle   float64 // processor time spent on otherwise idle processors

	Start, End int64 // the heap's size before and after marking
	Live       int64 // what survived
	Goal       int64
	Roots      int64 // scannable stacks and globals, which count toward the next goal; 0 before Go 1.18
	Globals    int64 // the part of Roots that is not stacks

	Procs  int
	Forced bool // by runtime.GC
}

// floating returns what was allocated while the cycle ran. The runtime counts all of it as live.
func (c Cycle) floating() int64 { return min(max(c.End-c.Start, 0), c.Live) }

// reachable returns the heap that was reachable when the cycle started. It is at least the trace's
// resolution.
func (c Cycle) reachable() int64 { return max(c.Live-c.floating()+meanTruncation, mib) }

const number = `(\d{1,12}(?:\.\d{1,9})?)`

var cycleLine = regexp.MustCompile(`gc (\d{1,12}) @` + number + `s \d+%(?: [(\[][^)\]]*[)\]])*: ` +
	number + `\+` + number + `\+` + number + ` ms clock, ` +
	number + `\+` + number + `/` + number + `/` + number + `\+` + number + ` ms cpu, ` +
	`(\d{1,9})->(\d{1,9})->(\d{1,9}) MB, (\d{1,15}) MB goal, ` +
	`(?:(\d{1,9}) MB stacks, (\d{1,9}) MB globals, )?(\d{1,6}) P( \(forced\))?`)

// cycleStart also matches a line that the program's own output, or its exit, cut short.
var cycleStart = regexp.MustCompile(`^gc \d+ @`)

// ParseLine finds a cycle anywhere in line. It also returns the line without it, since the
// program's own output may share the line.
func ParseLine(line []byte) (c Cycle, rest []byte, ok bool) {
	if !bytes.Contains(line, []byte(" ms clock, ")) {
		return c, line, false
	}
	m := cycleLine.FindSubmatchIndex(line)
	if m == nil {
		return c, line, false
	}
	field := func(i int) float64 {
		if m[2*i] < 0 {
			return 0
		}
		v, _ := strconv.ParseFloat(string(line[m[2*i]:m[2*i+1]]), 64) // the pattern admits only numbers
		return v
	}
	// With the collector off, the goal is printed as nearly 2^64 bytes.
	size := func(i int) int64 { return int64(min(field(i), 1<<40)) * mib }
	c = Cycle{
		Number: int(field(1)), At: field(2),
		Clock: (field(3) + field(4) + field(5)) / 1e3, Pause: (field(3) + field(5)) / 1e3,
		CPU:  (field(6) + field(7) + field(8) + field(10)) / 1e3,
		Idle: field(9) / 1e3, Assist: field(7) / 1e3,
		Start: size(11), End: size(12), Live: size(13), Goal: size(14),
		Roots: size(15) + size(16), Globals: size(16),
		Procs: int(field(17)), Forced: m[2*18] >= 0,
	}
	return c, append(line[:m[0]:m[0]], line[m[1]:]...), true
}

// Enable returns the user's GODEBUG with the trace switched on. The last entry for a key wins, so
// it goes last.
func Enable(godebug string) string {
	return strings.TrimPrefix(godebug+",gctrace=1", ",")
}
