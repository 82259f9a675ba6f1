package gctrace

import (
	"bytes"
	"io"
	"slices"
)

// maxLine bounds the memory that a program's endless line can take. A trace line is under 200
// bytes.
const maxLine = 16 << 10

// A Collector takes a program's stderr, sums up the trace in it and passes the rest on. Its memory
// is bounded.
type Collector struct {
	rest    io.Writer
	line    []byte
	summary Summary
	// streams holds the latest cycle of each process that is writing a trace.
	streams   []stream
	markStats markStats
}

// A stream is the end of one process's trace.
type stream struct {
	Cycle
	// reachableBefore is the reachable heap of the cycle before, or zero if there was none.
	reachableBefore int64
}

// next returns the reachable heap of the following cycle, if it grows by the same factor again.
func (s stream) next() int64 {
	const maxFactor = 4 // a start-up can show any factor
	factor := float64(s.reachable()+mib) / float64(s.reachableBefore+mib)
	return int64(float64(s.reachable()) * min(max(factor, 1), maxFactor))
}

// NewCollector returns a Collector that writes what is not trace to rest.
func NewCollector(rest io.Writer) *Collector { return &Collector{rest: rest} }

// Write never fails: the program must not see a broken pipe because of the trace.
func (c *Collector) Write(p []byte) (int, error) {
	n := len(p)
	if len(c.line) == 0 && bytes.HasSuffix(p, []byte("\n")) && !bytes.Contains(p, []byte("gc ")) {
		_, _ = c.rest.Write(p)
		return n, nil
	}
	for len(p) > 0 {
		end := bytes.IndexByte(p, '\n') + 1
		if end == 0 {
			end = len(p)
		}
		end = min(end, maxLine-len(c.line))
		c.line, p = append(c.line, p[:end]...), p[end:]
		if len(c.line) == maxLine || c.line[len(c.line)-1] == '\n' {
			c.flush()
		}
	}
	return n, nil
}

func (c *Collector) flush() {
	cycle, rest, ok := ParseLine(c.line)
	if ok {
		c.add(cycle)
	}
	if (!ok || len(bytes.TrimSpace(rest)) > 0) && !cycleStart.Match(rest) {
		_, _ = c.rest.Write(rest)
	}
	c.line = c.line[:0]
}

// add assigns a cycle to the process whose last cycle it most closely follows. A program's children
// share its stderr, and their lines do not say which process they are from.
func (c *Collector) add(cycle Cycle) {
	const maxStreams = 64
	c.markStats.add(cycle)
	nearest := -1
	for i, last := range c.streams {
		follows := last.Number < cycle.Number && last.At <= cycle.At
		if follows && (nearest < 0 || last.Number >= c.streams[nearest].Number) {
			nearest = i
		}
	}
	if nearest >= 0 {
		last := c.streams[nearest].Cycle
		c.summary.add(last, cycle)
		c.streams[nearest] = stream{cycle, last.reachable()}
		return
	}
	c.summary.Processes++
	c.summary.add(Cycle{}, cycle)
	c.streams = append(c.streams[max(len(c.streams)-maxStreams, 0):], stream{Cycle: cycle})
}

// Summary returns what the trace has shown so far, or nil if there was none. It takes an unfinished
// last line as finished, so call it once the program has ended.
func (c *Collector) Summary() *Summary {
	c.flush()
	if c.summary.Processes == 0 {
		return nil
	}
	s := c.summary
	s.Path = slices.Clone(s.Path)
	s.lastPercent = [2]float64{}
	s.NextReachable = s.Reachable
	s.Floating = c.markStats.floating()
	for _, stream := range c.streams {
		s.NextReachable = max(s.NextReachable, stream.next())
	}
	return &s
}
