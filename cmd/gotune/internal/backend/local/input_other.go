//go:build !linux

package local

import (
	"bufio"
	"os"
)

// A pipeSource is a pipe or a socket. These systems cannot look into one, so its first bytes are
// read and held.
type pipeSource struct {
	*bufio.Reader
	// came is closed once the first bytes, or the end, have come.
	came chan struct{}
}

func newPipeSource(f *os.File) source {
	s := pipeSource{bufio.NewReaderSize(f, headSize), make(chan struct{})}
	go func() {
		defer close(s.came)
		_, _ = s.Peek(1) // an error leaves nothing buffered, which is the end
	}()
	return s
}

func (s pipeSource) Read(p []byte) (int, error) {
	<-s.came
	return s.Reader.Read(p)
}

func (s pipeSource) peek() (head []byte, ended bool) {
	if !isClosed(s.came) {
		return nil, false
	}
	head, _ = s.Peek(s.Buffered()) // it is all there
	return head, len(head) == 0
}

// unread cannot tell, so every run counts as one that reads its input.
func unread(*os.File) int { return 0 }

// WholeFile returns "", since these systems do not tell the path of an open file.
func WholeFile(*os.File) string { return "" }
