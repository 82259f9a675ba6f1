// Package gctrace reads what GODEBUG=gctrace=1 prints, and predicts from it how a program's heap behaves under
// other settings.
package gctrace

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

const mib = 1 << 20

// A Cycle is one collection. Times are in seconds and sizes in bytes; the trace truncates sizes to whole MiB.
type Cycle struct {
	Number int     `json:"n"`
	At     float64 `json:"at"`
	// Clock is the real time from the cycle's start to its end, and Pause the part with the world stopped.
	Clock float64 `json:"clock"`
	Pause float64 `json:"pause"`
	// CPU is the processor time taken from the program, and Idle that spent on processors with nothing else to do.
	CPU  float64 `json:"cpu"`
	Idle float64 `json:"idle"`
	// Assist is the part of CPU in which goroutines that allocate were made to mark.
	Assist float64 `json:"assist"`
	// Start and End are the heap's size around the cycle, and Live what survived it.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	Live  int64 `json:"live"`
	Goal  int64 `json:"goal"`
	// Roots is the scannable stacks and globals, which count toward the next goal. Go before 1.18 does not print it.
	Roots int64 `json:"roots"`
	// Globals is the part of Roots that is not stacks.
	Globals int64 `json:"globals"`
	Procs   int   `json:"procs"`
	Forced  bool  `json:"forced,omitempty"`
}

// floating returns what was allocated while the cycle ran. The runtime counts all of it as live.
func (c Cycle) floating() int64 { return min(max(c.End-c.Start, 0), c.Live) }

// kept returns the heap that was reachable when the cycle started. The trace cannot tell less than a MiB.
func (c Cycle) kept() int64 { return max(c.Live-c.floating()+truncated, mib) }

const number = `(\d{1,12}(?:\.\d{1,9})?)`

var cycleLine = regexp.MustCompile(`gc (\d{1,12}) @` + number + `s \d+%(?: [(\[][^)\]]*[)\]])*: ` +
	number + `\+` + number + `\+` + number + ` ms clock, ` +
	number + `\+` + number + `/` + number + `/` + number + `\+` + number + ` ms cpu, ` +
	`(\d{1,9})->(\d{1,9})->(\d{1,9}) MB, (\d{1,15}) MB goal, (?:(\d{1,9}) MB stacks, (\d{1,9}) MB globals, )?(\d{1,6}) P( \(forced\))?`)

// cycleStart also matches a line that the program's own output, or its exit, cut short.
var cycleStart = regexp.MustCompile(`^gc \d+ @`)

// ParseLine finds a cycle anywhere in line, and returns the rest of the line beside it.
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
		CPU: (field(6) + field(7) + field(8) + field(10)) / 1e3, Idle: field(9) / 1e3, Assist: field(7) / 1e3,
		Start: size(11), End: size(12), Live: size(13), Goal: size(14), Roots: size(15) + size(16), Globals: size(16),
		Procs: int(field(17)), Forced: m[2*18] >= 0,
	}
	return c, append(line[:m[0]:m[0]], line[m[1]:]...), true
}

// Enable returns the user's GODEBUG with the trace switched on. The last entry for a key wins, so it goes last.
func Enable(godebug string) string {
	return strings.TrimPrefix(godebug+",gctrace=1", ",")
}
