//go:build unix && (!linux || portable)

// The files that end in _portable serve macOS and the BSDs. The build tag "portable" lets Linux
// test them.

package sandbox

import (
	"errors"
	"syscall"
	"time"
)

// adoptsOrphans says that a supervisor becomes the parent of every descendant whose own parent is
// gone.
const adoptsOrphans = false

func becomeSupervisor() {}

var epoch = time.Now()

func monotonic() time.Duration { return time.Since(epoch) }

// spawn starts the job with fds as its stdin, stdout and stderr, and returns once the program has
// been executed.
func spawn(j *job, fds []int) (launch, origin) {
	attr := syscall.ProcAttr{Dir: j.Dir, Env: j.Env, Sys: &syscall.SysProcAttr{Setpgid: true}}
	for _, fd := range fds {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	began := origin{clock: monotonic()}
	pid, err := syscall.ForkExec(j.Path, j.Args, &attr)
	l := launch{Pid: pid}
	errors.As(err, &l.Errno)
	return l, began
}
