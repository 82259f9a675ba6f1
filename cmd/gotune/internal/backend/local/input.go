package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	// firstWait is how long a pipe is given to show its first byte, or its end, before the first
	// run starts.
	firstWait = 250 * time.Millisecond
	// pollInterval is the pause between two polls of a pipe.
	pollInterval = 20 * time.Millisecond
	// headSize is how much of a pipe is offered to a run. Any pipe holds that much.
	headSize = 4 << 10
)

// A source is gotune's own stdin.
type source interface {
	io.Reader
	// peek returns the first bytes if they have come, without waiting. They stay there to be read.
	peek() (head []byte, ended bool)
}

// A Feeder is a runner that gives each run what was piped into gotune.
//
// That pipe may not be meant for the program at all: it may hold the lines of a while-read loop, or
// the rest of a script, or be one that CI leaves open. So nothing is taken from it until a run
// reads its stdin. Each run is offered a copy of the first bytes. Once one reads them, all of the
// input goes into the spool, and that run is made again, since its time has the producer's in it.
// From then on each run reads the spool through a pipe of its own.
type Feeder struct {
	*Runner
	Spool *Spool
	// Spooled is called once the spool is full, and Silent if a run has waited in vain for the
	// first byte. Missed is called if a run has ended well that began before the first byte, which
	// it may have looked for.
	Spooled, Silent, Missed func()

	// from is nil once it is settled what the runs get.
	from                   source
	looked, silent, missed bool
	// piped says that gotune's stdin is a pipe, so that a run with no input gets an empty one.
	piped bool
}

// Offer has the feeder offer stdin to the runs, unless it is a terminal or another device.
func (f *Feeder) Offer(stdin *os.File) {
	f.from = openSource(stdin)
	_, f.piped = f.from.(pipeSource)
}

// Run is [Runner.Run] with the input. It is not safe for concurrent use.
func (f *Feeder) Run(ctx context.Context, spec trial.Spec) (trial.Result, error) {
	if f.from != nil {
		if result, counts, err := f.offer(ctx, spec); counts || err != nil {
			return result, err
		}
	}
	return f.feed(ctx, spec, nil)
}

// feed makes a run with the input that is known so far.
func (f *Feeder) feed(ctx context.Context, spec trial.Spec, seat *sandbox.Seat) (trial.Result, error) {
	switch {
	case f.Spool.Name() != "":
		spec.Target.Stdin = f.Spool.Path
	case f.piped:
		spec.Target.Stdin = os.DevNull
	default:
		return f.run(ctx, spec, false, seat)
	}
	return f.run(ctx, spec, true, seat)
}

// openInput opens a file, or if piped is set, returns a pipe through which it comes. The first
// bytes are in the pipe already, for a program that looks and does not wait.
func openInput(path string, piped bool) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil || !piped {
		return file, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if _, err := io.CopyN(w, file, headSize); errors.Is(err, io.EOF) {
		file.Close()
		w.Close()
		return r, nil
	} else if err != nil {
		return nil, errors.Join(err, file.Close(), w.Close(), r.Close())
	}
	go func() {
		defer file.Close()
		defer w.Close()
		_, _ = io.Copy(w, file) // the run need not read it all
	}()
	return r, nil
}

// await returns the first bytes of a source, or none if it has ended or they have not come within
// that time.
func await(from source, timeout time.Duration, stop <-chan struct{}) (head []byte, ended bool) {
	for deadline := time.Now().Add(timeout); ; {
		head, ended = from.peek()
		if len(head) > 0 || ended || !time.Now().Before(deadline) {
			return head, ended
		}
		select {
		case <-stop:
			return nil, false
		case <-time.After(pollInterval):
		}
	}
}

// Waiting reports whether stdin has input within that time, and whether more may yet come. It is
// for runs that cannot be given any.
func Waiting(ctx context.Context, stdin *os.File, timeout time.Duration) (has, open bool) {
	from := openSource(stdin)
	if from == nil {
		return false, false
	}
	head, ended := await(from, timeout, ctx.Done())
	return len(head) > 0, !ended
}

// offer makes a run whose stdin is a pipe with the first bytes in it. The result counts if the run
// had no use for them.
func (f *Feeder) offer(ctx context.Context, spec trial.Spec) (result trial.Result, counts bool, err error) {
	head, ended := f.from.peek()
	if !f.looked {
		head, ended = await(f.from, firstWait, ctx.Done())
		f.looked = true
	}
	if ended {
		f.from = nil
	}
	if len(head) == 0 && (ended || f.silent) {
		return result, false, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return result, false, err
	}
	defer r.Close()
	defer w.Close()
	late := len(head) == 0
	if _, err := w.Write(head); err != nil {
		return result, false, err
	}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	spec.Target.Stdin = fmt.Sprint("/dev/fd/", r.Fd())
	var failure error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, failure = f.Runner.Run(running, spec)
	}()

	if late {
		head, ended = await(f.from, f.Spool.Quiet, done)
	}
	if len(head) == 0 {
		counts = isClosed(done) && result.Status == trial.OK // one that failed may have given up waiting
		w.Close()
		if <-done; !counts && !ended && failure == nil {
			f.silent = true
			f.Silent()
		}
		if counts && !ended {
			f.miss()
		}
		return result, counts, failure
	}
	if late {
		_, err = w.Write(head)
	}
	if err == nil && !isRead(r, len(head), done) {
		if late {
			f.miss()
		}
		return result, true, failure
	}
	if err == nil {
		err = f.take(ctx, w, len(head))
	}
	if err != nil {
		cancel() // the end of its pipe would tell the run that a part of the input is all
	}
	if <-done; err != nil {
		return result, false, err
	}
	return result, false, failure
}

// miss notes that a run counts although it began before any input had come.
func (f *Feeder) miss() {
	if !f.missed {
		f.missed = true
		f.Missed()
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// isRead waits until a run has read some of the bytes in its pipe, or has ended.
func isRead(pipe *os.File, written int, done <-chan struct{}) bool {
	for unread(pipe) == written {
		select {
		case <-done:
			return unread(pipe) != written
		case <-time.After(pollInterval):
		}
	}
	return true
}

// take fills the spool, and sends what follows the first bytes to the run that has read those.
func (f *Feeder) take(ctx context.Context, run *os.File, sent int) error {
	if f.silent || f.missed {
		return hint.With(errors.New("the input came on stdin only after runs had been made without it"), "start again with --stdin -, which waits for all of it")
	}
	if err := f.Spool.fill(ctx, f.from); err != nil {
		return err
	}
	f.from = nil
	f.Spooled()
	rest, err := os.Open(f.Spool.Path)
	if err != nil {
		return err
	}
	go func() {
		defer rest.Close()
		defer run.Close()
		_, _ = io.Copy(run, io.NewSectionReader(rest, int64(sent), f.Spool.Most)) // the run need not read it all
	}()
	return nil
}

// openSource returns nil for a terminal or another device.
func openSource(stdin *os.File) source {
	info, err := stdin.Stat()
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		if offset, err := stdin.Seek(0, io.SeekCurrent); err == nil {
			return fileSource{io.NewSectionReader(stdin, offset, max(info.Size()-offset, 0))}
		}
	case info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0:
		return newPipeSource(stdin)
	}
	return nil
}

// A fileSource is the rest of a file. Reading it leaves the shell's place in the file as it is.
type fileSource struct{ *io.SectionReader }

func (s fileSource) peek() (head []byte, ended bool) {
	head = make([]byte, headSize)
	n, _ := s.ReadAt(head, 0) // what cannot be read is no input
	return head[:n], n == 0
}
