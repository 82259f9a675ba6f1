package store

import (
	"database/sql"
	"errors"
	"time"

	codes "modernc.org/sqlite/lib"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// A new store on a local disk has a write-ahead log. The log's index is shared memory, which two kernels cannot share,
// so on a shared file system a store has a rollback journal, which needs only locks; see https://sqlite.org/wal.html.
// The database remembers which it has. It never goes back to the log, since this machine may be the file server.

// enableWAL switches the write-ahead log on.
func (s *Store) enableWAL() error {
	return whileBusy(func() error {
		_, err := s.writer.Exec("PRAGMA journal_mode = wal")
		return err
	})
}

// leaveWAL moves what the log holds into the database, and switches it off. In exclusive mode SQLite reads the log
// with no shared memory, and only once every other process has closed it. Call it before any other use of the database.
func (s *Store) leaveWAL() error {
	err := whileBusy(func() error {
		db, err := sql.Open("sqlite", dataSource(s.Path(), "_pragma=locking_mode(exclusive)"))
		if err != nil {
			return err
		}
		_, err = db.Exec("PRAGMA journal_mode = delete")
		return errors.Join(err, db.Close())
	})
	if sqliteCode(err) == codes.SQLITE_BUSY {
		return hint.With(s.addHint(err), "on %s the store must give up its write-ahead log, which an older gotune, "+
			"or one on the file server, keeps open while it runs", s.fs.kind)
	}
	return s.addHint(err)
}

// syncLess makes a commit to a write-ahead log one write and no sync. It survives the death of the process, and a
// power cut costs the last few commits but never the database. A rollback journal needs every sync for that.
func (s *Store) syncLess() error {
	var mode string
	err := s.writer.QueryRow("PRAGMA journal_mode").Scan(&mode)
	if mode == "wal" {
		_, err = s.writer.Exec("PRAGMA synchronous = normal")
	}
	return s.addHint(err)
}

// whileBusy retries a change of journal, because SQLite's busy timeout does not apply to the lock that it takes.
func whileBusy(change func() error) error {
	for deadline := time.Now().Add(busyTimeout); ; time.Sleep(5 * time.Millisecond) {
		if err := change(); sqliteCode(err) != codes.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
	}
}
