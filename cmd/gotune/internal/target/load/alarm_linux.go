package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An alarm sleeps to the microsecond. On Linux, an idle Go process rounds time.Sleep up to a whole
// millisecond, which would send requests late and in bursts. A timer that the poller watches as a
// file wakes it on time.
type alarm struct {
	fd   int
	file *os.File // nil where there is no such timer
}

func newAlarm() alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return alarm{}
	}
	return alarm{fd, os.NewFile(uintptr(fd), "alarm")}
}

func (a alarm) sleep(d time.Duration) {
	if d <= 0 {
		return
	}
	if a.file != nil && unix.TimerfdSettime(a.fd, 0,
		&unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) == nil {
		var expirations [8]byte
		if _, err := a.file.Read(expirations[:]); err == nil {
			return
		}
	}
	time.Sleep(d)
}

func (a alarm) close() {
	if a.file != nil {
		a.file.Close()
	}
}
