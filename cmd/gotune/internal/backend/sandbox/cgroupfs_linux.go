//go:build !portable

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// makeCgroup makes a cgroup, and returns the lock which says that its owner lives.
func makeCgroup(dir string) (*os.File, error) {
	for {
		if err := unix.Mkdir(dir, 0o755); err != nil {
			return nil, fmt.Errorf("cannot make a cgroup in %s: %w", filepath.Dir(dir), err)
		}
		lock, err := lockDir(dir, 0)
		if err == nil {
			if _, err = os.Stat(dir); err == nil {
				return lock, nil
			}
			lock.Close()
		}
		// Until it was locked, another gotune could take it for a leftover.
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, errors.Join(err, os.Remove(dir))
		}
	}
}

func lockDir(dir string, flags int) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if _, err := uninterrupted(func() (int,
		error) {
		return 0, unix.Flock(int(f.Fd()), unix.LOCK_EX|flags)
	}); err != nil {
		f.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	return f, nil
}

// removeCgroup removes a cgroup of gotune's and any that a program made below it, killing what is
// still in them.
func removeCgroup(dir string) error {
	const wait = 5 * time.Second // for killed processes to go
	for end := time.Now().Add(wait); ; time.Sleep(time.Millisecond) {
		err := unix.Rmdir(dir)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if !errors.Is(err, unix.EBUSY) || time.Now().After(end) {
			return fmt.Errorf("cannot remove the cgroup %s: %w", dir, err)
		}
		// A threaded cgroup lists only threads. Killing one kills its process. Those of other PID
		// namespaces read 0.
		for _, word := range slices.Concat(readWords(dir, "cgroup.procs"),
			readWords(dir, "cgroup.threads")) {
			if pid, _ := strconv.Atoi(word); pid > 0 {
				_ = unix.Kill(pid, unix.SIGKILL) // the next rmdir tells
			}
		}
		for _, name := range children(dir) {
			if err := removeCgroup(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
}

func children(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // one that is gone has none
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names
}

// readWords returns nil only for a file that cannot be read.
func readWords(dir, file string) []string {
	text, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return nil
	}
	return strings.Fields(string(text))
}

// writeFile does not create: in a cgroup, that would turn "no such file" into "permission denied".
func writeFile(dir, file, text string) error {
	f, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(text)
	return err
}
