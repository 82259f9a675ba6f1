package main

import (
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/gotune/gotune/internal/govern"
)

// controller is the CPU time of gotune's steps, in nanoseconds.
var controller atomic.Int64

// meterController counts it by the thread's own clock. Real time would also count the wait for a busy processor.
func meterController() {
	govern.Process.Meter = func() func() {
		runtime.LockOSThread()
		start := threadTime()
		return func() {
			controller.Add(threadTime() - start)
			runtime.UnlockOSThread()
		}
	}
}

func threadTime() int64 {
	const threadClock = 3 // CLOCK_THREAD_CPUTIME_ID
	var now syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}
