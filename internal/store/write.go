package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/gotune/gotune/internal/record"
)

// A row is what writers need to know of a stored experiment. Its revision is zero if there is none.
type row struct {
	created, revision int64
	runs              int
	uploaded          bool
}

func readRow(tx *sql.Tx, id string) (r row, err error) {
	err = tx.QueryRow("SELECT created, revision, runs, uploaded FROM experiments WHERE id = ?", id).Scan(&r.created, &r.revision, &r.runs, &r.uploaded)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return r, err
}

// put writes e without its own runs, and adds these to the ones that it has in the database.
func put(tx *sql.Tx, e *record.Experiment, revision int64, has int, runs []record.Run, uploaded bool) error {
	bare := *e
	bare.Runs, bare.Live, bare.Uploaded = nil, false, uploaded
	header, err := json.Marshal(&bare)
	if err != nil {
		return err
	}
	line := bare.Entry()
	line.Runs = has + len(runs)
	entry, err := json.Marshal(line)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`INSERT INTO experiments (id, created, updated, revision, runs, entry, header, uploaded) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
		ON CONFLICT DO UPDATE SET updated = ?3, revision = ?4, runs = ?5, entry = ?6, header = ?7`,
		e.ID, e.Created.UnixNano(), time.Now().UnixNano(), revision, line.Runs, string(entry), string(header), uploaded); err != nil {
		return err
	}
	for i, r := range runs {
		text, err := json.Marshal(r)
		if err != nil {
			return err
		}
		if _, err := tx.Exec("INSERT INTO runs VALUES (?, ?, ?)", e.ID, has+i, string(text)); err != nil {
			return err
		}
	}
	return nil
}
