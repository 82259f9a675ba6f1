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

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// File is the database's name within the store's folder.
const File = "gotune.db"

// busyTimeout is how long a write waits for those of other processes. Each takes about a millisecond, so only a
// process that was suspended in the middle of one makes another wait that long.
var busyTimeout = 30 * time.Second

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	dir string
	fs  fileSystem
	// refusal says why the store cannot be changed, and is nil if it can.
	refusal error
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
	if s.isReadOnly() {
		s.refusal = ErrReadOnly
	} else if err := s.create(); err != nil {
		return nil, hint.With(fmt.Errorf("cannot keep experiments in %s: %w", dir, err), "%s", s.nextStep(err))
	}
	s.fs = fileSystemOf(s.Path())
	if !s.ReadOnly() {
		if err := s.fs.checkLocks(dir); err != nil {
			s.refusal = fmt.Errorf("%w, because %w", ErrReadOnly, err)
		}
	}
	path := s.Path()
	if s.ReadOnly() {
		path, err = s.copyToTemp()
	} else if s.fs.isShared() {
		err = s.leaveWAL()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.tempDir))
	}
	// With secure_delete, what is deleted or replaced is overwritten too.
	source := dataSource(path, fmt.Sprintf("_pragma=busy_timeout(%d)&_pragma=synchronous(full)&_pragma=foreign_keys(on)&_pragma=secure_delete(on)", busyTimeout.Milliseconds()))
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
	if err := s.syncLess(); err != nil {
		return nil, cmp.Or(err, s.Close())
	}
	return s, nil
}

func dataSource(path, options string) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: options}).String()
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
