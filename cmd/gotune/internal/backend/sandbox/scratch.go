//go:build unix

package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gotune/gotune/cmd/gotune/internal/base/folder"
)

// A Scratch is a folder that does not outlast this process. If that is killed, a supervisor removes it.
type Scratch struct {
	// Dir is its absolute path.
	Dir     string
	remover *supervisor
}

// NewScratch makes dir an empty folder. It waits for the supervisor of an earlier one, which holds
// the lock beside the folder until it has done.
func NewScratch(dir string) (*Scratch, error) {
	dir, err := filepath.Abs(dir)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(dir+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if _, err := uninterrupted(func() (int, error) { return 0, unix.Flock(int(lock.Fd()), unix.LOCK_EX) }); err != nil {
		return nil, os.NewSyscallError("flock", err)
	}
	remover, err := startSupervisor(nil)
	if err != nil {
		return nil, err
	}
	s := &Scratch{Dir: dir, remover: remover}
	if err := errors.Join(remover.link.send(request{Scratch: dir}, lock), folder.Remove(dir), os.Mkdir(dir, 0o700)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close removes the folder.
func (s *Scratch) Close() error {
	defer s.remover.stop()
	return folder.Remove(s.Dir)
}

// removeScratch is the supervisor's part. Other supervisors are ending the processes that write to
// the folder just now, so it looks again once they have had time for that.
func removeScratch(dir string) {
	_ = folder.Remove(dir)
	time.Sleep(time.Second / 2)
	_ = folder.Remove(dir) // nobody is left to tell
}
