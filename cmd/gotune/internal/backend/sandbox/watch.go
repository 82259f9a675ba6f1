//go:build unix

package sandbox

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// The pause between samples of RSS is the time that the process would need to reach its limit
	// at fastestGrowth bytes a second, within these bounds. Shorter pauses catch a runaway sooner,
	// and take more CPU from the run.
	shortestPause = 5 * time.Millisecond
	longestPause  = 25 * time.Millisecond
	fastestGrowth = 4 << 30
	// pausePerCost stretches the pause where a sample is costly, so that sampling takes no more
	// than about 5% of one CPU.
	pausePerCost = 20

	// killTimeout is how long a killed process may take to go. Freeing many gigabytes takes
	// seconds; one that is stuck in the kernel, or belongs to another user, never goes.
	killTimeout = 20 * time.Second

	// Descendants that outlive the process with a file open for writing get up to writersGrace to
	// finish, unless they are idle for writersIdle, as a daemon with a log is. Every run may pay that.
	writersGrace, writersIdle = 10 * time.Second, time.Second
)

// An origin is the clock, the process's CPU time and the bytes that it has written at its exec. What
// it took to get there is not the program's.
type origin struct {
	clock, cpu time.Duration
	written    int64
}

// A watch is a supervisor's view of one running process.
type watch struct {
	*job
	launch
	began    origin
	exit     Exit
	killed   bool
	lastCost time.Duration
	// writtenBefore is what the supervisor and its earlier children wrote.
	writtenBefore Writes
	// turns is nil unless the process takes turns, and observer unless it does or is observed.
	turns    *turns
	observer *observer
}

// descendants finds the supervisor's descendants. It lasts from run to run, to remember which
// processes are not.
var descendants = tree{root: unix.Getpid()}

// run waits for the process, kills what it left behind, and returns how it ended.
func (w *watch) run(exits <-chan childExit, requests <-chan receivedRequest) Exit {
	descendants.group = w.Pid
	var timeout, giveUp <-chan time.Time
	if w.turns != nil {
		w.turns.since = w.began.clock
	} else if w.Timeout > 0 {
		timeout = time.After(w.Timeout)
	}
	look := time.NewTimer(turn)
	defer look.Stop()
	if w.Observe || w.turns != nil {
		w.observer = newObserver(w.Pid, w.began.clock)
	} else {
		look.Stop()
	}
	sample := time.NewTimer(w.pause(0))
	defer sample.Stop()
	for {
		if w.killed && giveUp == nil {
			giveUp = time.After(killTimeout)
		}
		select {
		case d := <-exits:
			w.count(d)
			if d.pid == w.Pid {
				w.awaitWriters(exits, requests)
				w.killLeftovers(exits)
				return w.finish(d)
			}
		case <-sample.C:
			sample.Reset(w.sample())
		case <-look.C:
			if w.look(); w.turns.next() == nil {
				look.Reset(turn)
			}
		case theirs, present := <-w.turns.next():
			w.turns.resume(w.Pid, theirs, present)
			w.observer.looked = w.turns.since
			w.observer.continueStopped()
			look.Reset(turn)
		case <-timeout:
			w.timeOut()
		case o, open := <-requests:
			if !open {
				requests, o.Signal = nil, unix.SIGKILL
			}
			w.signal(o.Signal)
		case <-giveUp:
			w.exit.Survivors = 1
			return w.finish(childExit{status: unix.WaitStatus(unix.SIGKILL), at: monotonic()})
		}
	}
}

// look observes the process, and ends its turn if it is at work. One that waits keeps its turn,
// since a sleep or a read would go on while it is stopped, and so would not be counted.
func (w *watch) look() {
	waiting := w.observer.look()
	switch {
	case w.turns == nil:
		w.observer.lookAtFiles()
	case w.Timeout > 0 && w.turns.elapsed(monotonic()) >= w.Timeout:
		w.timeOut()
	case !waiting || monotonic()-w.turns.since > longestHold:
		w.turns.stop(w.Pid, w.observer)
	}
}

func (w *watch) timeOut() {
	w.exit.TimedOut = w.exit.TimedOut || !w.killed
	w.signal(unix.SIGKILL)
}

func (w *watch) signal(sig syscall.Signal) {
	w.killed = w.killed || sig == unix.SIGKILL
	descendants.signal(sig)
}

// sample reads the RSS, acts on it, and returns the pause before the next reading.
func (w *watch) sample() time.Duration {
	start := time.Now()
	rss, programs := descendants.memory()
	w.exit.Go.add(programs)
	if w.observer != nil {
		w.observer.follow(&descendants)
	}
	cost := time.Since(start)
	w.exit.RSS = max(w.exit.RSS, rss)
	if w.MaxRSS > 0 && rss > w.MaxRSS {
		w.signal(unix.SIGKILL)
	}
	// One slow sample says only that the supervisor lost the CPU for a moment.
	usual := min(cost, w.lastCost)
	w.lastCost = cost
	return max(w.pause(rss), min(pausePerCost*usual, time.Second))
}

func (w *watch) pause(rss int64) time.Duration {
	if w.MaxRSS == 0 {
		return longestPause
	}
	seconds := min(float64(w.MaxRSS-rss)/fastestGrowth, longestPause.Seconds())
	return max(time.Duration(seconds*float64(time.Second)), shortestPause)
}

func (w *watch) count(d childExit) {
	w.exit.CPU += d.cpu()
	w.exit.System += time.Duration(d.usage.Stime.Nano())
	w.exit.RSS = max(w.exit.RSS, d.peak())
	if w.observer != nil {
		w.observer.Switches += int64(d.usage.Nvcsw) //nolint:unconvert // it is narrower on 32-bit systems
	}
}

// awaitWriters lets the descendants finish a file that they are writing, such as the end of a
// pipeline in the background. Killed at once, they would leave it cut off.
func (w *watch) awaitWriters(exits <-chan childExit, requests <-chan receivedRequest) {
	began := time.Now()
	worked, cpu := began, time.Duration(0)
	for !w.killed && w.turns == nil && descendants.writesFiles() {
		w.exit.Outlived = true
		if now := descendants.usage().CPU; now != cpu {
			worked, cpu = time.Now(), now
		}
		if time.Since(worked) > writersIdle || time.Since(began) > writersGrace {
			return
		}
		select {
		case d, open := <-exits:
			if !open {
				return
			}
			w.count(d)
		case <-time.After(w.sample()):
		case <-requests:
			return
		}
	}
}

// killLeftovers ends all that is left once the process itself is gone. It kills again and again,
// since a descendant may fork between the listing and the signal.
func (w *watch) killLeftovers(exits <-chan childExit) {
	if unix.Kill(-w.Pid, unix.SIGKILL) == nil && !adoptsOrphans {
		w.exit.Leftovers = 1
		descendants.await()
	}
	again, giveUp := time.NewTicker(2*time.Millisecond), time.After(killTimeout)
	defer again.Stop()
	for {
		select {
		case d, open := <-exits:
			if !open {
				return
			}
			w.count(d)
			if d.status.Signal() == unix.SIGKILL {
				w.exit.Leftovers++
			}
		case <-again.C:
			descendants.signal(unix.SIGKILL)
		case <-giveUp:
			w.exit.Survivors = 1
			return
		}
	}
}

// finish completes the Exit, once the process itself has ended.
func (w *watch) finish(d childExit) Exit {
	e := w.exit
	written := writtenByChildren()
	e.Written = Writes{All: max(written.All-w.writtenBefore.All, 0), Disk: written.Disk - w.writtenBefore.Disk}
	e.Code = d.status.ExitStatus()
	if d.status.Signaled() {
		e.Signal = d.status.Signal()
	}
	e.Wall = d.at - w.began.clock
	if w.turns != nil {
		e.Wall = w.turns.elapsed(d.at)
	}
	if w.observer != nil && showsThreads() {
		e.Activity = &w.observer.Activity
	}
	e.CPU = max(e.CPU-w.began.cpu, 0)
	e.System = min(max(e.System-w.began.cpu, 0), e.CPU) // the way to the exec is all system calls
	e.OverRSS = w.MaxRSS > 0 && e.RSS > w.MaxRSS
	// The kernel does not tell a parent why it killed. A shell passes its child's SIGKILL on as
	// status 137.
	if !w.killed && (e.Signal == unix.SIGKILL || e.Code == 128+int(unix.SIGKILL)) &&
		systemOOMKills() > w.OOMKills {
		e.OOMKills = 1
	}
	return e
}
