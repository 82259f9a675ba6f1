package cgroup

import (
	"io/fs"
	"os"
	"slices"
	"syscall"
	"unsafe"
)

// Host returns the root of the running system's files. Off Linux it is empty, so that no limit is found.
func Host() fs.FS { return host{} }

// host differs from os.DirFS in taking names that are not UTF-8, as a cgroup's may be, and in its cheap ReadFile.
type host struct{}

func (host) Open(name string) (fs.File, error) {
	f, err := os.Open("/" + name)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (host) ReadLink(name string) (string, error) { return os.Readlink("/" + name) }

// ReadFile takes four system calls for a small file. Package os takes ten, as it offers each file to the poller.
func (host) ReadFile(name string) ([]byte, error) {
	fd, err := retry(func() (int, error) { return syscall.Open("/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	defer syscall.Close(fd)
	var page [4096]byte
	data := page[:0]
	for {
		data = slices.Grow(data, 512)
		n, err := retry(func() (int, error) { return syscall.Read(fd, data[len(data):cap(data)]) })
		if err != nil {
			return nil, &fs.PathError{Op: "read", Path: name, Err: err}
		}
		if n == 0 {
			return slices.Clone(data), nil
		}
		data = data[:len(data)+n]
	}
}

func retry(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); err != syscall.EINTR { //nolint:errorlint // system calls return bare numbers
			return n, err
		}
	}
}

// OwnCPUs returns how many CPUs the calling process may run on now, or 0 if that cannot be told.
// [runtime.NumCPU] keeps the number from the start of the process.
//
// Affinity belongs to a thread, and a program may pin one, often its first. So both that and the caller's are asked.
func OwnCPUs() int { return max(threadCPUs(syscall.Getpid()), threadCPUs(0)) }

func threadCPUs(thread int) int {
	var mask [1024]byte // the kernel's largest configuration has 8192 CPUs
	size, _, errno := syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY,
		uintptr(thread), uintptr(len(mask)), uintptr(unsafe.Pointer(&mask)))
	if errno != 0 {
		return 0
	}
	count := 0
	for _, bits := range mask[:size] {
		for ; bits != 0; bits &= bits - 1 {
			count++
		}
	}
	return count
}
