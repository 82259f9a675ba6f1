// Package work tells whether a run did the same work as the baseline's, so that a setting cannot win by doing less.
//
// A [Recorder] takes a command's stdout and leaves an [Output]: sizes and short hashes, and none of the text. A
// service's responses leave [Responses]. Each has a method Differs, which holds it against the baseline's runs.
package work

import (
	"bytes"
	"hash/crc32"
	"regexp"
)

const (
	// edge is how many bytes at each end of an output are looked at word by word. That is where programs print their
	// settings and timings. The middle only has to stream through a checksum, which keeps up with any program.
	edge = 2 << 10
	// mostSaid is how many lines of stderr are looked at. A summary comes last.
	mostSaid = 8
)

// An Output is what a command printed and wrote.
type Output struct {
	Bytes int64 `json:"bytes"`
	Lines int64 `json:"lines"`
	// Sum adds up the hashes of all lines, so their order does not count. Goroutines print in any order.
	Sum uint16 `json:"sum"`
	// Edges holds the first and the last lines. Only the first few runs of a baseline need to keep them.
	Edges []Line `json:"edges,omitempty"`
	// Written is the bytes that went to files and sockets, where the system counts them.
	Written int64 `json:"written,omitempty"`
	// Stderr holds the last lines of stderr.
	Stderr []Line `json:"said,omitempty"`
	// ReportsError says that it spoke of an error, on stderr or at either end of stdout.
	ReportsError bool `json:"complains,omitempty"`
}

// whole reports whether the edges hold every line.
func (o *Output) whole() bool { return int64(len(o.Edges)) == o.Lines }

// A Recorder sums up what is written to it, in bounded memory.
type Recorder struct {
	out Output
	// line is the checksum of the line so far, and open says that it has begun.
	line       uint32
	open       bool
	head, tail []byte
}

var table = crc32.MakeTable(crc32.Castagnoli)

// lineHash folds a checksum. Multiplying spreads lines that differ alike, whose checksums would cancel in a sum.
func lineHash(checksum uint32) uint16 { return uint16(checksum * 2654435761 >> 16) }

// Write never fails.
func (r *Recorder) Write(p []byte) (int, error) {
	n := len(p)
	r.out.Bytes += int64(n)
	room := min(2*edge-len(r.head), n)
	r.head = append(r.head, p[:room]...)
	r.tail = append(r.tail[max(len(r.tail)-edge, 0):], p[max(n-edge, 0):]...)
	for len(p) > 0 {
		line, rest, ended := bytes.Cut(p, []byte{'\n'})
		r.line, r.open, p = crc32.Update(r.line, table, line), true, rest
		if ended {
			r.endLine()
		}
	}
	return n, nil
}

func (r *Recorder) endLine() {
	r.out.Lines++
	r.out.Sum += lineHash(r.line)
	r.line, r.open = 0, false
}

// complaint matches the words of a program that gives up, and not a count such as "errors: 0" or "0 failed".
var complaint = regexp.MustCompile(`(?im)(^|level=|level":\s*"|[\[ ])(error|fatal|panic)($|[:"\]]| [a-z])|\b(failed to|cannot|could not|unable to|giving up|aborting)\b`)

// Output returns what was recorded of a run that has ended. Stderr is the end of that stream.
func (r *Recorder) Output(expected Expected, stderr string) *Output {
	if r.open {
		r.endLine()
	}
	out, parts := r.out, [][]byte{r.head}
	if out.Bytes > 2*edge { // the lines that the edges cut are left to the middle
		tail := r.tail[len(r.tail)-edge:]
		_, tail, _ = bytes.Cut(tail, []byte{'\n'})
		parts = [][]byte{r.head[:bytes.LastIndexByte(r.head[:edge], '\n')+1], tail}
	}
	said := expected.lines(stderr[max(len(stderr)-edge, 0):])
	out.Stderr, out.ReportsError = said[max(len(said)-mostSaid, 0):], complaint.MatchString(stderr)
	for i, part := range parts {
		lines := expected.lines(string(part))
		for j := range lines { // the half of each edge that faces the middle
			lines[j].Inner = len(parts) > 1 && (i == 0) == (2*j >= len(lines))
		}
		out.Edges = append(out.Edges, lines...)
		out.ReportsError = out.ReportsError || complaint.Match(part)
	}
	return &out
}
