package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// A store that cannot be written to is read through a private copy. SQLite itself reads a write-ahead log only where
// it can write an index beside it, and an older schema could not be migrated in place.

// ErrReadOnly is wrapped by the error for a change to a store that can only be read.
var ErrReadOnly = errors.New("the store is read-only")

const (
	walSuffix     = "-wal"
	shmSuffix     = "-shm"
	journalSuffix = "-journal"
)

// isReadOnly reports whether there is a database, and it or what SQLite needs beside it cannot be changed.
func (s *Store) isReadOnly() bool {
	if _, err := os.Stat(s.Path()); err != nil {
		return false
	}
	for _, path := range []string{s.dir, s.Path(), s.Path() + walSuffix, s.Path() + shmSuffix} {
		// Root could write anyway, but whoever took the permission away wants the files as they are.
		if info, err := os.Stat(path); err == nil && (info.Mode()&0o222 == 0 || isProtected(path)) {
			return true
		}
	}
	return false
}

// ReadOnly reports whether the store can only be read. It then stays as it was when it was opened.
func (s *Store) ReadOnly() bool { return s.refusal != nil }

func (s *Store) checkWritable() error {
	if !s.ReadOnly() {
		return nil
	}
	return hint.With(fmt.Errorf("%s: %w", s.dir, s.refusal),
		"set GOTUNE_HOME to a folder that you can write to, on a local disk; for a copy of this one: cp -R %s NEW && chmod -R u+w NEW", shell.Quote(s.dir))
}

// copyToTemp copies the database and its log or journal to a folder of their own, and returns the copy's path.
func (s *Store) copyToTemp() (path string, err error) {
	if s.tempDir, err = os.MkdirTemp("", "gotune-store-"); err != nil {
		return "", hint.With(fmt.Errorf("a read-only store is read through a copy: %w", err), "set TMPDIR to a folder that you can write to")
	}
	path = filepath.Join(s.tempDir, File)
	// Its owner may be writing to it. A log that grows meanwhile is harmless, but one that is moved into the database
	// leaves the two copies out of step.
	const tries = 10
	for range tries {
		before, err := os.Stat(s.Path())
		if err == nil {
			err = errors.Join(copyFile(path, s.Path()), copyFile(path+walSuffix, s.Path()+walSuffix),
				copyFile(path+journalSuffix, s.Path()+journalSuffix))
		}
		if err != nil {
			return "", hint.With(fmt.Errorf("cannot read the store: %w", err), "check that you may read its files, and that TMPDIR has room for a copy")
		}
		if after, err := os.Stat(s.Path()); err == nil && after.ModTime().Equal(before.ModTime()) && after.Size() == before.Size() {
			return path, nil
		}
	}
	return "", hint.With(fmt.Errorf("%s keeps changing while it is read", s.Path()), "try again, or have its owner run 'gotune serve'")
}

// copyFile leaves to empty if from does not exist.
func copyFile(to, from string) error {
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	in, err := os.Open(from)
	if err == nil {
		defer in.Close()
		_, err = io.Copy(out, in)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, out.Close())
}
