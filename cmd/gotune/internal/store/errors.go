package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// probeFile is locked to learn whether locks work. Its name also starts those of the files that test a write.
const probeFile = "probe"

// sqliteCode returns SQLite's primary result code for err, or zero.
func sqliteCode(err error) int {
	var failure *sqlite.Error
	if errors.As(err, &failure) {
		return failure.Code() & 0xff
	}
	return 0
}

// addHint adds to SQLite's errors the file's name, the cause and a next step.
func (s *Store) addHint(err error) error {
	if sqliteCode(err) == 0 {
		return err
	}
	err = fmt.Errorf("%s: %w", s.Path(), err)
	switch sqliteCode(err) {
	case codes.SQLITE_FULL:
		return hint.With(err, "%s", s.nextStep(syscall.ENOSPC))
	case codes.SQLITE_IOERR, codes.SQLITE_CANTOPEN:
		var cause syscall.Errno
		if errors.As(s.probeWrite(), &cause) {
			return hint.With(fmt.Errorf("%w: %w", err, cause), "%s", s.nextStep(cause))
		}
		return hint.With(err, "its folder can be written to, so check the file itself, and the system's log for a fault of the disk or the file server")
	case codes.SQLITE_NOTADB, codes.SQLITE_CORRUPT:
		return hint.With(err, "move the file aside to start a new one; sqlite3's .recover may save what is in it")
	case codes.SQLITE_BUSY:
		return hint.With(err, "another process holds the database; end or continue it, and try again")
	case codes.SQLITE_READONLY, codes.SQLITE_PERM:
		return hint.With(err, "%s", s.nextStep(fs.ErrPermission))
	}
	return err
}

// probeWrite makes a file as long as the store's longest, and a little more. The driver does not pass on the system's
// error behind one of SQLite's, so this meets it again.
func (s *Store) probeWrite() error {
	var size int64
	for _, suffix := range []string{"", walSuffix, journalSuffix} {
		if info, err := os.Stat(s.Path() + suffix); err == nil {
			size = max(size, info.Size())
		}
	}
	f, err := os.CreateTemp(s.dir, probeFile)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(make([]byte, 32<<10), size) // the most that SQLite adds at once
	return cmp.Or(err, f.Sync(), f.Close(), os.Remove(f.Name()))
}

// nextStep says what to do about the system's error for a file of the store.
func (s *Store) nextStep(err error) string {
	dir := shell.Quote(s.dir)
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return "make room on the disk that holds " + dir + "; what was stored before is safe"
	case errors.Is(err, syscall.EDQUOT):
		return "free some of your quota on the disk that holds " + dir + "; what was stored before is safe"
	case errors.Is(err, syscall.EFBIG):
		return "raise the limit on a file's size, which 'ulimit -f' shows; what was stored before is safe"
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return "raise the limit on open files, which 'ulimit -n' shows"
	case errors.Is(err, syscall.ESTALE), errors.Is(err, syscall.ENOTCONN), errors.Is(err, syscall.ETIMEDOUT), errors.Is(err, syscall.EHOSTDOWN):
		return "the file server of " + dir + " was lost; mount it again, or set GOTUNE_HOME to a folder on a local disk"
	case errors.Is(err, syscall.EIO):
		return "the disk or the file server of " + dir + " is failing; see the system's log, and set GOTUNE_HOME to a folder elsewhere"
	}
	return "set GOTUNE_HOME to a folder that you can write to"
}
