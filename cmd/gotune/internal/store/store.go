// Package store keeps experiments in one SQLite database that any number of gotune processes can share.
//
// [Open] the store in [Home]. To run an experiment, take a [Claim] with [Store.New] or [Store.Claim], call [Claim.Save]
// after each run, and end with [Claim.Release]. Any process may [Store.List] and [Store.Load] meanwhile. Experiments
// and runs are kept as the JSON of package record, so a new field there needs no migration. Secrets are masked on the
// way in. An experiment that an earlier gotune stored unmasked is masked on the way out, except by [Claim.Load].
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// File is the database's name within the store's folder.
const File = "gotune.db"

// busyTimeout is how long a write waits for those of other processes. Each takes about a millisecond, so only a
// process that was suspended in the middle of one makes another wait that long.
const busyTimeout = 30 * time.Second

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	dir string
	// tempDir is the folder of the copy that a read-only store is read through.
	tempDir string
	// Writes queue for one connection, which is fairer and quicker than SQLite's sleeping and trying again.
	reader, writer *sql.DB
}

// Home returns the store's folder: $GOTUNE_HOME, or else gotune in the user's state folder.
func Home() (string, error) {
	if dir := os.Getenv("GOTUNE_HOME"); dir != "" {
		return dir, nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "gotune"), nil
	}
	dir, err := os.UserConfigDir()
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		dir, err = os.UserHomeDir()
		dir = filepath.Join(dir, ".local", "state")
	}
	if err != nil {
		return "", hint.With(fmt.Errorf("there is no folder to keep experiments in: %w", err), "name one in GOTUNE_HOME")
	}
	return filepath.Join(dir, "gotune"), nil
}

// Open opens the store in dir, which it creates or migrates if needed.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir}
	path := s.Path()
	if s.isReadOnly() {
		if path, err = s.copyToTemp(); err != nil {
			return nil, errors.Join(err, os.RemoveAll(s.tempDir))
		}
	} else if err := s.create(); err != nil {
		return nil, hint.With(fmt.Errorf("cannot keep experiments in %s: %w", dir, err), "set GOTUNE_HOME to a folder that you can write to")
	}
	// With a write-ahead log, a commit is one write and no sync: it survives the death of the process, and a power
	// cut costs the last few commits but never the database. What is deleted or replaced is overwritten too.
	options := fmt.Sprintf("_pragma=busy_timeout(%d)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)&_pragma=secure_delete(on)", busyTimeout.Milliseconds())
	source := (&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options}).String()
	if s.writer, err = sql.Open("sqlite", source+"&_txlock=immediate"); err != nil {
		return nil, err
	}
	if s.reader, err = sql.Open("sqlite", source); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	s.writer.SetMaxOpenConns(1)
	s.reader.SetMaxOpenConns(4)
	if err := s.migrate(); err != nil {
		return nil, cmp.Or(err, s.Close())
	}
	return s, nil
}

// create makes the folder and an empty file that only the user can read: commands and their output are private.
func (s *Store) create() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	// Closing a file that exists would drop the locks that this process holds on it through another Store.
	f, err := os.OpenFile(s.Path(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}

// Path returns the database's file.
func (s *Store) Path() string { return filepath.Join(s.dir, File) }

// Close closes the database.
func (s *Store) Close() error {
	return errors.Join(s.reader.Close(), s.writer.Close(), os.RemoveAll(s.tempDir))
}

// write runs f in a transaction. It takes no context, since a run that has ended is saved even after an interrupt.
func (s *Store) write(f func(*sql.Tx) error) error {
	return s.addHint(transact(s.writer, func(tx *sql.Tx) error {
		// An experiment can outlast an upgrade of gotune, and must not write to a schema that it does not know.
		if _, err := s.version(tx); err != nil {
			return err
		}
		return f(tx)
	}))
}

// read runs f on one snapshot of the database.
func (s *Store) read(f func(*sql.Tx) error) error { return s.addHint(transact(s.reader, f)) }

func transact(db *sql.DB, f func(*sql.Tx) error) error {
	tx, err := db.BeginTx(context.Background(), nil)
	if err != nil {
		return err
	}
	if err := f(tx); err != nil {
		_ = tx.Rollback() // SQLite has done so itself after the errors that could make this fail
		return err
	}
	return tx.Commit()
}

// forEachRow calls f for every row of a query, once the row has been scanned into columns.
func forEachRow(tx *sql.Tx, query string, args, columns []any, f func() error) error {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := f(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// sqliteCode returns SQLite's primary result code for err, or zero.
func sqliteCode(err error) int {
	var failure *sqlite.Error
	if errors.As(err, &failure) {
		return failure.Code() & 0xff
	}
	return 0
}

// addHint adds to SQLite's errors the file's name and a next step.
func (s *Store) addHint(err error) error {
	if sqliteCode(err) == 0 {
		return err
	}
	err = fmt.Errorf("%s: %w", s.Path(), err)
	switch sqliteCode(err) {
	case codes.SQLITE_FULL, codes.SQLITE_IOERR:
		return hint.With(err, "make room on the disk that holds %s; what was stored before is safe", shell.Quote(s.dir))
	case codes.SQLITE_NOTADB, codes.SQLITE_CORRUPT:
		return hint.With(err, "move the file aside to start a new one; sqlite3's .recover may save what is in it")
	case codes.SQLITE_BUSY:
		return hint.With(err, "another process holds the database; end or continue it, and try again")
	case codes.SQLITE_CANTOPEN, codes.SQLITE_READONLY, codes.SQLITE_PERM:
		return hint.With(err, "set GOTUNE_HOME to a folder that you can write to")
	}
	return err
}
