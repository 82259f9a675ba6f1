package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Lines yields the lines of the text that [Read] would return, without their endings, and holds
// only one at a time. An error is the last thing that it yields.
func Lines(path string, most int64) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if err := scan(path, most, yield); err != nil {
			yield("", err)
		}
	}
}

func scan(path string, most int64, yield func(string, error) bool) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > most {
		return tooLarge(path, most)
	}
	limited := &io.LimitedReader{R: f, N: most + 1} // a pipe does not tell its size
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 2*int(most)+bufio.MaxScanTokenSize) // UTF-16 can grow by half
	lines.Split(newLineSplitter())
	for number := 1; lines.Scan() && limited.N > 0; number++ {
		line := lines.Text()
		if number == 1 {
			line = strings.TrimLeft(line, "\ufeff")
		}
		if err := checkText(line, number); err != nil {
			return fmt.Errorf("%s:%w", path, err)
		}
		if !yield(line, nil) {
			return nil
		}
	}
	if limited.N == 0 {
		return tooLarge(path, most)
	}
	return lines.Err()
}

// newLineSplitter cuts at each of the endings in newlines.
func newLineSplitter() bufio.SplitFunc {
	searched := 0 // a long line comes in many reads, and is searched only once
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		end := searched
		for end < len(data) && data[end] != '\n' && data[end] != '\r' {
			end++
		}
		rest := data[end:]
		if len(rest) < len("\r\r\n") && !atEOF {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		switch {
		case len(data) == 0:
			return 0, nil, nil
		case len(rest) == 0:
			return end, bytes.TrimSuffix(data, []byte("\x1a")), nil
		case bytes.HasPrefix(rest, []byte("\r\r\n")):
			return end + 3, data[:end], nil
		case bytes.HasPrefix(rest, []byte("\r\n")):
			return end + 2, data[:end], nil
		}
		return end + 1, data[:end], nil
	}
}
