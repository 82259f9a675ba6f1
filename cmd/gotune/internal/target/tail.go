package target

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

const (
	// A Tail shows this much: enough for an error with its context, and little enough to store with
	// every run.
	tailLines = 20
	tailWidth = 400
	// tailBytes is how much it holds to choose those lines from.
	tailBytes = 64 << 10
)

// A Tail keeps the end of what is written to it. The zero value is ready for use.
type Tail struct{ text []byte }

// Bytes returns all that is held, which may begin in the middle of a line.
func (t *Tail) Bytes() []byte { return t.text }

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	if len(t.text)+len(p) > 4*tailBytes {
		t.text = append(t.text[:0], t.text[max(len(t.text)-tailBytes, 0):]...)
	}
	if len(p) > 2*tailBytes {
		t.text = append(t.text[:0], p[len(p)-tailBytes:]...)
	} else {
		t.text = append(t.text, p...)
	}
	return len(p), nil
}

// crashLine is how the report of a Go program's crash begins. The stacks that follow can run to
// hundreds of lines.
var crashLine = regexp.MustCompile(`^(panic: |fatal error: |runtime: out of memory|SIG[A-Z]+: )`)

// String returns the last lines, as valid UTF-8. If a Go program crashed, they begin with the
// cause.
func (t *Tail) String() string {
	lines := strings.Split(string(bytes.TrimRight(t.text[max(len(t.text)-tailBytes, 0):], " \r\n")), "\n")
	from := max(len(lines)-tailLines, 0)
	for i, line := range lines[:from] {
		if crashLine.MatchString(line) {
			lines = append(lines[:i+tailLines:i+tailLines], fmt.Sprintf("(and %d more lines)", from-i))
			from = i
			break
		}
	}
	lines = lines[from:]
	for i, line := range lines {
		line = strings.TrimSuffix(line, "\r")
		if len(line) > tailWidth {
			line = line[:tailWidth/2] + " … " + line[len(line)-tailWidth/2:]
		}
		lines[i] = line
	}
	return strings.ToValidUTF8(strings.Join(lines, "\n"), "\uFFFD")
}
