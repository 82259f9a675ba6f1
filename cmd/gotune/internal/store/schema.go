package store

import (
	"database/sql"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// migrations[n] takes a database from version n to n+1. Add to the end, and never change one.
var migrations = []string{
	`CREATE TABLE experiments (
		id       TEXT PRIMARY KEY,
		created  INTEGER NOT NULL, -- Unix nanoseconds
		updated  INTEGER NOT NULL,
		revision INTEGER NOT NULL, -- rises with every save
		runs     INTEGER NOT NULL,
		entry    TEXT NOT NULL,    -- record.Entry
		header   TEXT NOT NULL     -- record.Experiment without its runs
	) STRICT;
	CREATE INDEX experiments_by_age ON experiments (created);
	CREATE TABLE runs (
		experiment TEXT NOT NULL REFERENCES experiments ON DELETE CASCADE,
		position   INTEGER NOT NULL,
		run        TEXT NOT NULL,  -- record.Run
		PRIMARY KEY (experiment, position)
	) STRICT;`,

	`ALTER TABLE experiments ADD COLUMN uploaded INTEGER NOT NULL DEFAULT 0;
	CREATE TABLE deliveries (
		experiment TEXT NOT NULL REFERENCES experiments ON DELETE CASCADE,
		server     TEXT NOT NULL,
		revision   INTEGER NOT NULL DEFAULT 0, -- the last that the server is known to have whole
		PRIMARY KEY (experiment, server)
	) STRICT;`,
}

// migrate brings the schema up to date. Several processes may try at once.
func (s *Store) migrate() error {
	version, err := s.version(s.writer)
	if err != nil || version == len(migrations) {
		return s.addHint(err)
	}
	if version == 0 && !s.fs.isShared() {
		if err := s.enableWAL(); err != nil {
			return s.addHint(err)
		}
	}
	return s.write(func(tx *sql.Tx) error {
		version, err := s.version(tx)
		if err != nil {
			return err
		}
		for _, step := range migrations[version:] {
			if _, err := tx.Exec(step); err != nil {
				return err
			}
		}
		_, err = tx.Exec(fmt.Sprintf("PRAGMA user_version = %d", len(migrations)))
		return err
	})
}

// A querier is a database or a transaction.
type querier interface {
	QueryRow(query string, args ...any) *sql.Row
}

// version returns the schema's version, and refuses one that this gotune does not know.
func (s *Store) version(db querier) (version int, err error) {
	if err := db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return 0, err
	}
	if version < 0 || version > len(migrations) {
		err = fmt.Errorf("%s has schema version %d, from a newer gotune; this one knows versions up to %d", s.Path(), version, len(migrations))
	}
	return version, hint.With(err, "upgrade gotune, or set GOTUNE_HOME to another folder")
}
