//go:build unix

package sandbox

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	smallPipe = 64 << 10
	largePipe = 1 << 20
	// After a read of less than smallRead, the reader of a large pipe sleeps for readPause. A
	// program that writes line by line then wakes it once a pause and not once a line, and would
	// need a gigabyte a second to fill the pipe meanwhile.
	smallRead = 16 << 10
	readPause = time.Millisecond
)

// A stream copies one of a process's outputs to a writer.
type stream struct {
	pipe *os.File
	done chan struct{}
}

// openStream returns a running stream, and the end of its pipe that the process writes to.
func openStream(w io.Writer) (*stream, *os.File, error) {
	r, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	s, capacity := &stream{r, make(chan struct{})}, enlarge(theirs.Fd())
	go s.copy(w, capacity)
	return s, theirs, nil
}

func (s *stream) copy(w io.Writer, capacity int) {
	defer close(s.done)
	buf := make([]byte, smallPipe)
	for {
		n, err := s.pipe.Read(buf)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			s.drain(w, buf, capacity)
		}
		if err != nil {
			return
		}
		_, _ = w.Write(buf[:n]) // the program must not be held up by a writer's trouble
		if n < smallRead && capacity >= largePipe {
			time.Sleep(readPause)
		}
	}
}

// drain takes what is in the pipe now, without waiting for an end that may never come: a process
// out of our reach may hold it open, and even go on writing.
func (s *stream) drain(w io.Writer, buf []byte, capacity int) {
	raw, err := s.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { // fails only for a closed file
		for capacity > 0 {
			n, _ := uninterrupted(func() (int, error) { return unix.Read(int(fd), buf) })
			if n <= 0 {
				return
			}
			_, _ = w.Write(buf[:n])
			capacity -= n
		}
	})
}

// finish returns once all that the process wrote has been copied.
func (s *stream) finish() {
	_ = s.pipe.SetReadDeadline(time.Now()) // pipes have deadlines
	<-s.done
	s.pipe.Close()
}
