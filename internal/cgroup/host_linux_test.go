package cgroup

import (
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"unsafe"
)

// The first thread is the main goroutine's alone, so that no test runs on it.
func init() { runtime.LockOSThread() }

// firstThreadAffinity gets or sets the CPUs of the process's first thread, as the system call says.
func firstThreadAffinity(call uintptr, mask *[1024]byte) syscall.Errno {
	_, _, errno := syscall.RawSyscall(call, uintptr(os.Getpid()), uintptr(len(mask)), uintptr(unsafe.Pointer(mask)))
	return errno
}

func TestOneThreadDoesNotPinTheProcess(t *testing.T) {
	var all, one [1024]byte
	if firstThreadAffinity(syscall.SYS_SCHED_GETAFFINITY, &all) != 0 || runtime.NumCPU() < 2 {
		t.Skip("needs two CPUs")
	}
	i := slices.IndexFunc(all[:], func(bits byte) bool { return bits != 0 })
	one[i] = all[i] & -all[i] // its lowest bit
	if errno := firstThreadAffinity(syscall.SYS_SCHED_SETAFFINITY, &one); errno != 0 {
		t.Skip(errno)
	}
	pinned, got := threadCPUs(os.Getpid()), OwnCPUs()
	if errno := firstThreadAffinity(syscall.SYS_SCHED_SETAFFINITY, &all); errno != 0 {
		t.Fatal(errno)
	}
	if pinned != 1 || got != runtime.NumCPU() {
		t.Errorf("with the first thread on %d CPUs, got %d of %d", pinned, got, runtime.NumCPU())
	}
}
