// Package work tells whether a run did the same work as the baseline, so that a setting cannot win
// by doing less.
//
// For a command, write its stdout to a [Recorder]. [Recorder.Output] returns an [Output], which
// holds sizes and short hashes but none of the text. [Output.Differs] and [Output.Suspect] compare
// that with the baseline's outputs.
//
// For a service, count its [Responses], and compare them with [Responses.Differs].
package work

import (
	"bytes"
	"hash/crc32"
)

const (
	// edgeSize is how many bytes at each end of an output are compared word by word. That is where
	// programs print their settings and timings. The middle only goes through a checksum, which is
	// fast enough not to slow the program.
	edgeSize = 2 << 10
	// maxStderrLines is how many of the last lines of stderr are compared.
	maxStderrLines = 8
)

// An Output is what a command printed and wrote.
type Output struct {
	Bytes int64 `json:"bytes"`
	Lines int64 `json:"lines"`
	// Sum adds up the hashes of all lines, so their order does not count. Goroutines print in any
	// order.
	Sum uint16 `json:"sum"`
	// Edges holds the first and the last lines. Only the first few runs of a baseline need to keep
	// them.
	Edges []Line `json:"edges,omitempty"`
	// Written is the bytes that went to files, pipes and sockets, where the system counts them. Saved
	// is the part that is known to have gone to files. The files' true share lies between the two.
	Written int64 `json:"written,omitempty"`
	Saved   int64 `json:"saved,omitempty"`
	// Stderr holds the last lines of stderr.
	Stderr []Line `json:"said,omitempty"`
	// Findings counts the lines on stderr of a run that exited with an accepted status other than
	// 0. That is where go vet and compilers report.
	Findings int64 `json:"findings,omitempty"`
	// ReportsError means that it printed an error message, on stderr or at either end of stdout.
	ReportsError bool `json:"complains,omitempty"`
}

// isComplete reports whether the edges hold every line.
func (o *Output) isComplete() bool { return int64(len(o.Edges)) == o.Lines }

func (o *Output) stdout() []Line { return o.Edges }

func (o *Output) stderr() []Line { return o.Stderr }

// A Recorder sums up what is written to it, in bounded memory.
type Recorder struct {
	out Output
	// line is the checksum of the line so far, and open says that it has begun.
	line       uint32
	open       bool
	head, tail []byte
}

var table = crc32.MakeTable(crc32.Castagnoli)

// lineHash reduces a checksum to 16 bits by Knuth's multiplicative hashing. A CRC is linear, so
// without the multiplication similar changes in two lines could cancel in a sum.
func lineHash(checksum uint32) uint16 { return uint16(checksum * 2654435761 >> 16) }

// Write never fails.
func (r *Recorder) Write(p []byte) (int, error) {
	n := len(p)
	r.out.Bytes += int64(n)
	room := min(2*edgeSize-len(r.head), n)
	r.head = append(r.head, p[:room]...)
	r.tail = append(r.tail[max(len(r.tail)-edgeSize, 0):], p[max(n-edgeSize, 0):]...)
	for len(p) > 0 {
		line, rest, ended := bytes.Cut(p, []byte{'\n'})
		r.line = crc32.Update(r.line, table, line)
		r.open = true
		p = rest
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

// errorWords matches the words of a program that gives up, and not a count such as "errors: 0" or
// "0 failed".
var errorWords = lazy(`(?im)(^|level=|level":\s*"|[\[ ])(error|fatal|panic)($|[:"\]]| [a-z])|` +
	`\b(failed to|cannot|could not|unable to|giving up|aborting)\b`)

// warningLine matches the line of a program that goes on in spite of something.
var warningLine = lazy(`(?im)^.*\bwarn(?:ing)?\b.*$`)

func reportsError(text string) bool {
	return errorWords().MatchString(warningLine().ReplaceAllString(text, ""))
}

// Output returns what was recorded of a run that has ended. Stderr is the end of that stream.
func (r *Recorder) Output(expected Expected, stderr string) *Output {
	if r.open {
		r.endLine()
	}
	out, parts := r.out, [][]byte{r.head}
	if out.Bytes > 2*edgeSize { // a line that crosses the end of an edge counts as the middle
		tail := r.tail[len(r.tail)-edgeSize:]
		_, tail, _ = bytes.Cut(tail, []byte{'\n'})
		parts = [][]byte{r.head[:bytes.LastIndexByte(r.head[:edgeSize], '\n')+1], tail}
	}
	stderrLines := expected.lines(stderr[max(len(stderr)-edgeSize, 0):])
	out.Stderr = stderrLines[max(len(stderrLines)-maxStderrLines, 0):]
	out.ReportsError = reportsError(stderr)
	for i, part := range parts {
		lines := expected.lines(string(part))
		for j := range lines { // the half of each edge that faces the middle
			lines[j].Inner = len(parts) > 1 && (i == 0) == (2*j >= len(lines))
		}
		out.Edges = append(out.Edges, lines...)
		out.ReportsError = out.ReportsError || reportsError(string(part))
	}
	return &out
}
