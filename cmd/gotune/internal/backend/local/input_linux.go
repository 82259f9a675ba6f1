package local

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// A pipeSource is a pipe or a socket, which Linux lets one look into without taking anything out.
type pipeSource struct{ *os.File }

func newPipeSource(f *os.File) source { return pipeSource{f} }

func (s pipeSource) peek() (head []byte, ended bool) {
	var n int
	head = make([]byte, headSize)
	err := control(s.File, func(fd int) (err error) {
		if n, _, err = unix.Recvfrom(fd, head, unix.MSG_PEEK|unix.MSG_DONTWAIT); errors.Is(err,
			unix.ENOTSOCK) {
			n, err = peekPipe(fd, head)
		}
		return err
	})
	if err != nil {
		return nil, !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR)
	}
	return head[:n], n == 0
}

func peekPipe(fd int, head []byte) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	defer unix.Close(ends[0])
	defer unix.Close(ends[1])
	if n, err := unix.Tee(fd, ends[1], len(head), unix.SPLICE_F_NONBLOCK); n <= 0 {
		return 0, err
	}
	return unix.Read(ends[0], head)
}

// unread returns how many bytes a pipe holds, or 0 if that cannot be told.
func unread(pipe *os.File) (n int) {
	_ = control(pipe, func(fd int) (err error) {
		n, err = unix.IoctlGetInt(fd, unix.TIOCINQ)
		return err
	})
	return n
}

// control calls use with f's descriptor. Unlike Fd, it leaves the mode alone, which other processes
// share.
func control(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Control(func(fd uintptr) { failure = use(int(fd)) })
	return errors.Join(err, failure)
}

// WholeFile returns the path of the file that stdin is at the start of, or "" if it is anything
// else.
func WholeFile(stdin *os.File) (path string) {
	_ = control(stdin, func(fd int) (err error) { // with no link there is no path
		path, err = os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
		return err
	})
	open, err1 := stdin.Stat()
	named, err2 := os.Stat(path)
	offset, err3 := stdin.Seek(0, io.SeekCurrent)
	if errors.Join(err1, err2, err3) != nil || !open.Mode().IsRegular() || open.Size() == 0 ||
		offset != 0 || !os.SameFile(open, named) {
		return ""
	}
	return path
}
