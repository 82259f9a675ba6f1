//go:build unix

package sandbox

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// supervisorFlag is the only argument of a supervisor. Its link is its stdin.
const supervisorFlag = "--sandbox-keeper"

// Taking over here, and not in main, lets any program that links the package serve as its own
// supervisor, tests too. It also puts the supervisor on the main thread, whose death is the one
// that a child is told of.
func init() {
	if len(os.Args) == 2 && os.Args[1] == supervisorFlag {
		supervise(newLink(os.Stdin))
		syscall.Exit(0) // os.Exit would wait a second under the race detector
	}
}

// A receivedRequest is a request with the descriptors that came with it.
type receivedRequest struct {
	request
	fds []int
}

// supervise serves requests until it is told to quit, or the sandbox is gone.
func supervise(l *link) {
	becomeSupervisor()
	requests := make(chan receivedRequest)
	go func() {
		defer close(requests)
		for {
			var d receivedRequest
			if l.receive(&d.request) != nil {
				return
			}
			if d.Job != nil {
				d.fds = l.files()
			}
			requests <- d
		}
	}()
	// A signal that is meant for all of gotune's processes must not end this one before its work is
	// done. It goes when gotune does. Ignoring the signals would pass that on to the programs.
	for _, sig := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT} {
		if !signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}

	// A send fails only when the sandbox is gone, which the end of the requests tells as well.
	_ = l.send(launch{Pid: os.Getpid()})
	var claimed parentCgroup
	var scratch string
	for o := range requests {
		switch {
		case o.Quit:
			return
		case o.Parent != nil:
			claimed = *o.Parent
		case o.Scratch != "":
			scratch = o.Scratch
		case o.Job != nil:
			serve(l, o, requests)
		}
	}
	_ = claimed.release() // nobody is left to tell
	if scratch != "" {
		removeScratch(scratch)
	}
}

// serve starts a job, sees it to its end, and reports both.
func serve(l *link, r receivedRequest, requests <-chan receivedRequest) {
	const streams = 3
	w, fds := watch{job: r.Job}, r.fds
	if len(fds) > streams {
		w.turns, fds = joinTurns(fds[streams], r.Job.First), fds[:streams]
		defer w.turns.leave()
	}
	sent, oomKills := l.written, systemOOMKills()
	w.writtenBefore = writtenByChildren()
	w.launch, w.began = spawn(r.Job, fds)
	w.OOMKills = oomKills
	for _, fd := range fds {
		unix.Close(fd)
	}
	if w.Pid == 0 {
		_ = l.send(w.launch)
		return
	}
	exits := make(chan childExit, 1)
	go reap(w.Pid, exits)
	_ = l.send(w.launch)
	w.writtenBefore.All += l.written - sent + w.began.written
	_ = l.send(w.run(exits, requests))
}

// A childExit is the exit of a child, or of an adopted orphan.
type childExit struct {
	pid    int
	status unix.WaitStatus
	usage  unix.Rusage
	at     time.Duration
}

// reap reports each exit, and closes the channel when no child is left.
func reap(pid int, exits chan<- childExit) {
	defer close(exits)
	if adoptsOrphans {
		pid = -1 // any child
	}
	for {
		var d childExit
		var err error
		if d.pid, err = uninterrupted(func() (int,
			error) {
			return unix.Wait4(pid, &d.status, 0, &d.usage)
		}); err != nil {
			return
		}
		d.at = monotonic()
		exits <- d
	}
}

func (d childExit) cpu() time.Duration {
	return time.Duration(d.usage.Utime.Nano() + d.usage.Stime.Nano())
}

// peak returns the largest RSS of the process, or of a descendant that it waited for.
func (d childExit) peak() int64 {
	if runtime.GOOS == "darwin" {
		return int64(d.usage.Maxrss) //nolint:unconvert // it is narrower on 32-bit systems
	}
	return int64(d.usage.Maxrss) << 10 //nolint:unconvert // as above
}
