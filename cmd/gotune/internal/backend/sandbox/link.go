//go:build unix

package sandbox

import (
	"encoding/gob"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A request goes from the sandbox to a supervisor. One field is set.
type request struct {
	// Job comes with three open files: the program's stdin, stdout and stderr. A fourth is its [Seat].
	Job *job
	// Signal goes to the running process and its descendants, if there still is one.
	Signal syscall.Signal
	// Parent is what the supervisor must clean up if the sandbox goes away without a Quit.
	Parent *parentCgroup
	// Scratch is a folder that it must remove in that case. It comes with an open file, which is kept open.
	Scratch string
	Quit    bool
}

// A job is a process to start.
type job struct {
	// Path is empty for a dry run, which does all but the exec.
	Path      string
	Args, Env []string
	Dir       string
	// Join lists the cgroup.procs files to enter before the exec.
	Join []string
	// Affinity is the mask of CPUs to run on, if it must be set.
	Affinity []byte
	MaxRSS   int64
	Timeout  time.Duration
	Observe  bool
	// First says that the job's seat has the first turn.
	First bool
}

// A launch is a supervisor's first answer to a job. If that has a Pid, an [Exit] follows.
type launch struct {
	Pid int
	// OOMKills is the whole system's count before the start.
	OOMKills int64
	// Step says what failed, and is empty if that was the exec itself.
	Step  string
	Errno syscall.Errno
}

// A link carries messages and open files between the sandbox and a supervisor. They are in gob,
// because arguments and environments need not be the valid UTF-8 that JSON wants.
type link struct {
	socket *os.File
	// sending lets any goroutine send. Only one may receive.
	sending sync.Mutex
	enc     *gob.Encoder
	dec     *gob.Decoder
	// outgoing is sent with the next write, and incoming holds what has come with the reads.
	outgoing, incoming []int
	// written counts the bytes that were sent with no files.
	written int64
}

func newLink(socket *os.File) *link {
	l := &link{socket: socket}
	l.enc, l.dec = gob.NewEncoder(l), gob.NewDecoder(l)
	return l
}

// socketPair returns the two ends of a link.
func socketPair() (near, far *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot make them close-on-exec in one step
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "supervisor"), os.NewFile(uintptr(fds[1]), "sandbox"), nil
}

func (l *link) send(message any, files ...*os.File) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	for _, f := range files {
		l.outgoing = append(l.outgoing, int(f.Fd()))
	}
	return l.enc.Encode(message)
}

func (l *link) receive(message any) error { return l.dec.Decode(message) }

// files returns the descriptors that have come. The decoder reads ahead, so they may come before
// their message.
func (l *link) files() (fds []int) {
	fds, l.incoming = l.incoming, nil
	return fds
}

// readable reports whether there is a message to read, or the other end is gone.
func (l *link) readable() bool {
	n, _ := uninterrupted(func() (int, error) {
		return unix.Poll([]unix.PollFd{{Fd: int32(l.socket.Fd()), Events: unix.POLLIN}}, 0)
	})
	return n > 0
}

func (l *link) Write(p []byte) (int, error) {
	if len(l.outgoing) == 0 {
		l.written += int64(len(p))
		return l.socket.Write(p)
	}
	rights := unix.UnixRights(l.outgoing...)
	l.outgoing = nil
	if _, err := uninterrupted(func() (int,
		error) {
		return unix.SendmsgN(int(l.socket.Fd()), p[:1], rights, nil, 0)
	}); err != nil {
		return 0, err
	}
	n, err := l.socket.Write(p[1:])
	return n + 1, err
}

func (l *link) Read(p []byte) (int, error) {
	control, size := make([]byte, 128), 0
	n, err := uninterrupted(func() (n int, err error) {
		n, size, _, _, err = unix.Recvmsg(int(l.socket.Fd()), p, control, 0)
		return n, err
	})
	if err != nil {
		return 0, err
	}
	if n == 0 {
		return 0, io.EOF
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	for _, m := range messages {
		fds, _ := unix.ParseUnixRights(&m) // no other kind is sent
		for _, fd := range fds {
			unix.CloseOnExec(fd)
		}
		l.incoming = append(l.incoming, fds...)
	}
	return n, err
}

// uninterrupted repeats a system call that a signal cut short.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
