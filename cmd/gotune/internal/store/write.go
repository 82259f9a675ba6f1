package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

// A row is what writers need to know of a stored experiment. Its revision is zero if there is none.
type row struct {
	created, revision  int64
	runs               int
	uploaded, redacted bool
}

// isUnredacted reports whether the experiment exists, and an earlier gotune stored it with its secrets.
func (r row) isUnredacted() bool { return r.revision > 0 && !r.redacted }

func readRow(tx *sql.Tx, id string) (r row, err error) {
	err = tx.QueryRow("SELECT created, revision, runs, uploaded, entry ->> 'redacted' IS 1 FROM experiments WHERE id = ?", id).
		Scan(&r.created, &r.revision, &r.runs, &r.uploaded, &r.redacted)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return r, err
}

// put replaces e's row, and appends e.Runs to the stored runs. Everything that is stored of an experiment passes
// through here, and has its secrets masked on the way.
func put(tx *sql.Tx, e record.Experiment, old row, revision int64, secrets *redact.Set) error {
	if old.isUnredacted() {
		if err := redactRuns(tx, e.ID, secrets); err != nil {
			return err
		}
	}
	e = *secrets.Experiment(&e)
	runs := e.Runs
	e.Runs, e.Live = nil, false
	head, err := json.Marshal(header{&e, secrets.Withheld()})
	if err != nil {
		return err
	}
	listed := listEntry{Entry: e.Entry(), Redacted: true}
	listed.Runs = old.runs + len(runs)
	entry, err := json.Marshal(listed)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`INSERT INTO experiments (id, created, updated, revision, runs, entry, header, uploaded) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
		ON CONFLICT DO UPDATE SET updated = ?3, revision = ?4, runs = ?5, entry = ?6, header = ?7`,
		e.ID, e.Created.UnixNano(), time.Now().UnixNano(), revision, listed.Runs, string(entry), string(head), e.Uploaded); err != nil {
		return err
	}
	return insertRuns(tx, e.ID, old.runs, runs)
}

func insertRuns(tx *sql.Tx, id string, first int, runs []record.Run) error {
	for i, r := range runs {
		text, err := json.Marshal(r)
		if err != nil {
			return err
		}
		if _, err := tx.Exec("INSERT INTO runs VALUES (?, ?, ?)", id, first+i, string(text)); err != nil {
			return err
		}
	}
	return nil
}
