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

// keeperFlag is the only argument of a keeper. Its link is its stdin.
const keeperFlag = "--sandbox-keeper"

// Taking over here, and not in main, lets any program that links the package serve as its own keeper, tests too.
// It also puts the keeper on the main thread, whose death is the one that a child is told of.
func init() {
	if len(os.Args) == 2 && os.Args[1] == keeperFlag {
		keep(newLink(os.Stdin))
		syscall.Exit(0) // os.Exit would wait a second under the race detector
	}
}

// A delivery is an order with the descriptors that came with it.
type delivery struct {
	order
	fds []int
}

// keep serves orders until it is told to quit, or the sandbox is gone.
func keep(l *link) {
	becomeKeeper()
	orders := make(chan delivery)
	go func() {
		defer close(orders)
		for {
			var d delivery
			if l.receive(&d.order) != nil {
				return
			}
			if d.Job != nil {
				d.fds = l.files()
			}
			orders <- d
		}
	}()
	// A signal that is meant for all of gotune's processes must not end this one before its work is done. It goes
	// when gotune does. Ignoring the signals would pass that on to the programs.
	for _, sig := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT} {
		if !signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}

	// A send fails only when the sandbox is gone, which the end of the orders tells as well.
	_ = l.send(launch{Pid: os.Getpid()})
	var claimed site
	for o := range orders {
		switch {
		case o.Quit:
			return
		case o.Site != nil:
			claimed = *o.Site
		case o.Job != nil:
			w, oomKills := watch{job: o.Job, writtenBefore: writtenByChildren()}, systemOOMKills()
			w.launch, w.began = spawn(o.Job, o.fds)
			w.OOMKills = oomKills
			for _, fd := range o.fds {
				unix.Close(fd)
			}
			if w.Pid == 0 {
				_ = l.send(w.launch)
				continue
			}
			deaths := make(chan death, 1)
			go reap(w.Pid, deaths)
			_ = l.send(w.launch)
			_ = l.send(w.run(deaths, orders))
		}
	}
	_ = claimed.release() // nobody is left to tell
}

// A death is the end of a child, born or adopted.
type death struct {
	pid    int
	status unix.WaitStatus
	usage  unix.Rusage
	at     time.Duration
}

// reap reports each death, and closes the channel when no child is left.
func reap(pid int, deaths chan<- death) {
	defer close(deaths)
	if adoptsOrphans {
		pid = -1 // any child
	}
	for {
		var d death
		var err error
		if d.pid, err = uninterrupted(func() (int, error) { return unix.Wait4(pid, &d.status, 0, &d.usage) }); err != nil {
			return
		}
		d.at = monotonic()
		deaths <- d
	}
}

func (d death) cpu() time.Duration { return time.Duration(d.usage.Utime.Nano() + d.usage.Stime.Nano()) }

// peak returns the largest RSS of the process, or of a descendant that it waited for.
func (d death) peak() int64 {
	if runtime.GOOS == "darwin" {
		return int64(d.usage.Maxrss) //nolint:unconvert // it is narrower on 32-bit systems
	}
	return int64(d.usage.Maxrss) << 10 //nolint:unconvert // as above
}
