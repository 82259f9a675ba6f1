//go:build !portable

package sandbox

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file forks without os/exec, for the sake of one number. The peak RSS that wait4 reports is
// the only exact one, and Linux carries it across an exec. A child of os/exec borrows its parent's
// memory until then, so it is said to have peaked at no less than the parent. A child that owns its
// memory can drop all of it, reset the peak, and only then execute the program. It can also enter
// cgroups first, and start the clock after that.
//
// No Go runtime works in such a child. It runs the one function below, which reads its system calls
// from a table.

// A plan is the child's work and its report. It lies in shared memory, and holds no Go pointers.
type plan struct {
	// spans is the memory to drop, and calls is what to do after that.
	spans              [256]span
	calls              [32]call
	numSpans, numCalls int
	// mask is the signal mask from before the fork.
	mask uint64

	// The child fills these in.
	clock, cpu unix.Timespec
	failed     int
	errno      syscall.Errno
}

type span struct{ low, high uintptr }

type call struct {
	trap     uintptr
	args     [4]uintptr
	required bool
}

// stackRoom is the size of the piece of its stack that the child keeps: a whole page of any size.
const stackRoom = 64 << 10

// fork starts a child that carries out p. The calling goroutine must be locked to its thread.
//
// It must not grow the stack, allocate, or read a global variable, and may call nothing that does.
//
//go:nosplit
//go:norace
//go:nocheckptr
func fork(p *plan) (int, syscall.Errno) {
	// Go's signal handlers would not survive in the child.
	all := ^uint64(0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK,
		uintptr(unsafe.Pointer(&all)), uintptr(unsafe.Pointer(&p.mask)), unsafe.Sizeof(all), 0, 0)
	first, second := uintptr(unix.SIGCHLD), uintptr(0)
	if runtime.GOARCH == "s390x" {
		first, second = second, first
	}
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, first, second, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK,
			uintptr(unsafe.Pointer(&p.mask)), 0, unsafe.Sizeof(all), 0, 0)
		return int(pid), errno
	}

	here := uintptr(unsafe.Pointer(&all))
	stack := span{(here - 1024) &^ (stackRoom - 1), (here + 1024 + stackRoom) &^ (stackRoom - 1)}
	for i := range p.numSpans {
		s := p.spans[i]
		if s.low < stack.low {
			_, _, _ = syscall.RawSyscall6(unix.SYS_MADVISE, s.low, min(s.high, stack.low)-s.low,
				unix.MADV_DONTNEED, 0, 0, 0)
		}
		if low := max(s.low, stack.high); low < s.high {
			_, _, _ = syscall.RawSyscall6(unix.SYS_MADVISE, low, s.high-low, unix.MADV_DONTNEED, 0, 0, 0)
		}
	}
	for i := range p.numCalls {
		c := &p.calls[i]
		if _, _, errno = syscall.RawSyscall6(c.trap, c.args[0], c.args[1], c.args[2], c.args[3], 0,
			0); errno != 0 && c.required {
			p.failed, p.errno = i, errno
			break
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
}
