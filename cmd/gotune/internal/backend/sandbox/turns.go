//go:build unix

package sandbox

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// turn is how long one of two processes runs before the other does. Shorter turns share the
	// machine's noise more evenly, and lose more to cold caches and to stopping.
	turn = 5 * time.Millisecond
	// longestHold is the most that a process is kept stopped while the other one waits, or is slow
	// to stop.
	longestHold = 250 * time.Millisecond
)

// A Seat is one of two places in which processes take turns: see [Config.Seat].
//
// The two supervisors pass a byte back and forth, and each runs its process only while it has that.
// gotune has no part in it, so the turns go on while gotune is suspended. A supervisor that loses
// the other one carries on alone.
type Seat struct {
	socket *os.File
	first  bool
}

// NewSeats returns two seats. Close each once its process has started, or if none will.
func NewSeats() (first, second *Seat, err error) {
	a, b, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	return &Seat{a, true}, &Seat{b, false}, nil
}

// Close gives up the caller's hold on the seat. It may be called again.
func (s *Seat) Close() { s.socket.Close() }

// A token is the byte that passes the turn. It names the processor on which that ended, modulo 256.
type token byte

// turns is a supervisor's side of a [Seat].
type turns struct {
	socket int
	// given receives when the other side's turn is over, and is closed once that side has ended.
	given chan token
	// cpu is the processor on which the last turn ended.
	cpu int
	// own is the sum of the finished turns, and since the start of the present one, if stopped is false.
	own, since time.Duration
	stopped    bool
}

// joinTurns returns when it is the caller's turn to start its process. The second side opens, so
// that the first one starts only when both are there.
func joinTurns(socket int, first bool) *turns {
	t := &turns{socket: socket, given: make(chan token, 1)}
	go func() {
		defer close(t.given)
		for read := make([]byte, 1); ; t.given <- token(read[0]) {
			if n, _ := uninterrupted(func() (int, error) { return unix.Read(socket, read) }); n <= 0 {
				return
			}
		}
	}()
	if !first {
		t.pass()
	}
	<-t.given
	return t
}

// pass ends the turn. It fails only if the other side has ended, which given tells as well.
func (t *turns) pass() { _, _ = unix.Write(t.socket, []byte{byte(t.cpu)}) }

// leave lets the other side go on alone.
func (t *turns) leave() {
	_ = unix.Shutdown(t.socket, unix.SHUT_RDWR)
	for range t.given { // the reader must end before its socket is closed
	}
	unix.Close(t.socket)
}

// next returns the channel that starts the next turn, or nil during one. A nil t never has one.
func (t *turns) next() <-chan token {
	if t == nil || !t.stopped {
		return nil
	}
	return t.given
}

// stop stops a process group and ends its turn.
func (t *turns) stop(group int, o *observer) {
	at := monotonic()
	t.cpu = o.stopRunning()
	_ = unix.Kill(-group, unix.SIGSTOP) // the group may be gone
	// A process cannot be stopped while it exits, and freeing its memory may take many turns.
	for o.anyRuns() && monotonic()-at < longestHold {
		pause := unix.NsecToTimeval(100_000)
		_, _ = unix.Select(0, nil, nil, nil, &pause) // time.Sleep can take a whole millisecond
	}
	if o.hasExited() {
		return
	}
	t.own, t.stopped = t.own+at-t.since, true
	t.pass()
}

// resume begins a turn. Once the other side has ended, that is at once: the process still pays for
// being stopped, and so gains nothing by finishing last.
//
// A thread wakes on the processor that it last had, if that is free. Each side would so keep to one of
// its own, and meet only that one's noise. So the supervisor stands in the way, until both share one.
func (t *turns) resume(group int, theirs token, present bool) {
	defer moveSelf(t.cpu, present && theirs != token(t.cpu))()
	t.since, t.stopped = monotonic(), false
	_ = unix.Kill(-group, unix.SIGCONT)
}

// elapsed returns the sum of the turns up to a time of the clock.
func (t *turns) elapsed(now time.Duration) time.Duration {
	if t.stopped {
		return t.own
	}
	return t.own + max(now-t.since, 0)
}
