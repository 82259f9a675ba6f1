//go:build !portable

package sandbox

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// showsThreads reports whether an observer sees anything.
func showsThreads() bool { return procIsOurs() }

// An observer gathers the [Activity] of a process and its descendants from /proc.
type observer struct {
	Activity
	leader int
	// pids are the processes as they were last listed.
	pids []int
	// busy is the thread that was last seen to run. It is the likeliest to run now.
	busy thread
	// stopped are the processes that stopRunning has stopped.
	stopped []int
	// looked is the clock at the last look.
	looked time.Duration
}

type thread struct{ pid, id int }

func newObserver(pid int, began time.Duration) *observer {
	return &observer{leader: pid, pids: []int{pid}, busy: thread{pid, pid}, looked: began}
}

func (t thread) stat() stat {
	s, _ := readStatIn("/proc/" + strconv.Itoa(t.pid) + "/task/" + strconv.Itoa(t.id))
	return s
}

// runs reports whether the thread is on a processor, or is waiting for one.
func (t thread) runs() bool { return t.stat().state == 'R' }

// threads yields those of all the processes.
func (o *observer) threads(yield func(thread) bool) {
	for _, pid := range o.pids {
		for _, id := range numbersIn("/proc/" + strconv.Itoa(pid) + "/task") {
			if !yield(thread{pid, id}) {
				return
			}
		}
	}
}

func (o *observer) anyRuns() bool {
	if o.busy.runs() {
		return true
	}
	for t := range o.threads {
		if t.runs() {
			o.busy = t
			return true
		}
	}
	return false
}

// look reports whether the program waits, and if so adds the time since the last look to Waited.
func (o *observer) look() (waiting bool) {
	if !o.anyRuns() {
		// The work may be in a new process, or have passed to a thread that had been read already.
		descendants.list()
		o.follow(&descendants)
		waiting = !o.anyRuns() && !o.hasExited()
	}
	now := monotonic()
	if waiting {
		o.Waited += now - o.looked
	}
	o.looked = now
	return waiting
}

// follow takes the processes from a tree that has just been listed.
func (o *observer) follow(t *tree) {
	o.pids = o.pids[:0]
	for pid, ours := range t.ours {
		if !ours {
			continue
		}
		o.pids = append(o.pids, pid)
		if group, err := unix.Getpgid(pid); err == nil && group != o.leader {
			o.LeftGroup = true
		}
	}
}

func (o *observer) hasExited() bool {
	s, found := readStat(o.leader)
	return showsThreads() && (!found || s.state == 'Z' && s.threads <= 1 || s.state == 'X')
}

// stopRunning sends SIGSTOP to each thread that runs. Sent to a process, it goes to the main thread,
// and the others run on until that one has got a processor. It returns the busy thread's processor.
func (o *observer) stopRunning() (cpu int) {
	cpu = o.busy.stat().cpu
	for t := range o.threads {
		if t.runs() {
			_ = unix.Tgkill(t.pid, t.id, unix.SIGSTOP) // it may be gone
			o.stopped = append(o.stopped, t.pid)
		}
	}
	return cpu
}

// continueStopped undoes stopRunning for the processes that have left the group, and so get none of its signals.
func (o *observer) continueStopped() {
	for _, pid := range o.stopped {
		if group, err := unix.Getpgid(pid); err == nil && group != o.leader {
			_ = unix.Kill(pid, unix.SIGCONT) // it may be gone
		}
	}
	o.stopped = o.stopped[:0]
}

// moveSelf keeps the calling thread on a processor, or else off it, until undo is called. Where that
// cannot be, as with only one, the thread stays where it is.
func moveSelf(cpu int, onto bool) (undo func()) {
	var allowed, wanted unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || !allowed.IsSet(cpu) {
		return func() {}
	}
	if onto {
		wanted.Set(cpu)
	} else {
		wanted = allowed
		wanted.Clear(cpu)
	}
	runtime.LockOSThread()
	_ = unix.SchedSetaffinity(0, &wanted)
	return func() {
		_ = unix.SchedSetaffinity(0, &allowed) // the next program inherits this
		runtime.UnlockOSThread()
	}
}

// lookAtFiles notes the sockets, and the files that are open for writing.
func (o *observer) lookAtFiles() {
	for _, pid := range o.pids {
		files, sockets := openForWriting(pid)
		o.Files, o.Sockets = o.Files || files, o.Sockets || sockets
	}
}

// openForWriting reports whether a process has any files, and any sockets, that it can write to.
func openForWriting(pid int) (files, sockets bool) {
	folder := "/proc/" + strconv.Itoa(pid) + "/fd/"
	for _, fd := range numbersIn(folder) {
		link := folder + strconv.Itoa(fd)
		info, err := os.Lstat(link) // the link's mode is that of the open file
		if err != nil || info.Mode()&0o200 == 0 {
			continue
		}
		name, _ := os.Readlink(link)
		sockets = sockets || strings.HasPrefix(name, "socket:")
		files = files || strings.HasPrefix(name, "/") && name != os.DevNull
	}
	return files, sockets
}
