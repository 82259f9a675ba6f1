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
)

// An origin is the clock and the process's CPU time at its exec. What it took to get there is not
// the program's.
type origin struct{ clock, cpu time.Duration }

// A watch is a supervisor's view of one running process.
type watch struct {
	*job
	launch
	began    origin
	exit     Exit
	killed   bool
	lastCost time.Duration
	// writtenBefore is what the supervisor's earlier children wrote.
	writtenBefore Writes
}

// descendants finds the supervisor's descendants. It lasts from run to run, to remember which
// processes are not.
var descendants = tree{root: unix.Getpid()}

// run waits for the process, kills what it left behind, and returns how it ended.
func (w *watch) run(exits <-chan childExit, requests <-chan receivedRequest) Exit {
	descendants.group = w.Pid
	var timeout, giveUp <-chan time.Time
	if w.Timeout > 0 {
		timeout = time.After(w.Timeout)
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
				w.killLeftovers(exits)
				return w.finish(d)
			}
		case <-sample.C:
			sample.Reset(w.sample())
		case <-timeout:
			w.exit.TimedOut = !w.killed
			w.signal(unix.SIGKILL)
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

func (w *watch) signal(sig syscall.Signal) {
	w.killed = w.killed || sig == unix.SIGKILL
	descendants.signal(sig)
}

// sample reads the RSS, acts on it, and returns the pause before the next reading.
func (w *watch) sample() time.Duration {
	start := time.Now()
	rss, programs := descendants.memory()
	w.exit.Go.add(programs)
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
	e.Written = Writes{All: written.All - w.writtenBefore.All, Disk: written.Disk - w.writtenBefore.Disk}
	e.Code = d.status.ExitStatus()
	if d.status.Signaled() {
		e.Signal = d.status.Signal()
	}
	e.Wall = d.at - w.began.clock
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
