package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

// A header is an experiment without its runs, as it is stored.
type header struct {
	*record.Experiment
	// Gaps is nil for an experiment that was stored as it was, secrets and all. Such a one is redacted as it is read.
	Gaps redact.Withheld `json:"gaps"`
}

// A line is an experiment's entry, as it is stored.
type line struct {
	record.Entry
	// Redacted says that the header has its Gaps.
	Redacted bool `json:"redacted"`
}

func parseHeader(id string, text []byte) (header, error) {
	h := header{Experiment: &record.Experiment{}}
	if err := json.Unmarshal(text, &h); err != nil {
		return h, fmt.Errorf("experiment %s is damaged: %w", id, err)
	}
	return h, nil
}

func readHeader(tx *sql.Tx, id string) (header, error) {
	var text []byte
	if err := tx.QueryRow("SELECT header FROM experiments WHERE id = ?", id).Scan(&text); err != nil {
		return header{}, err
	}
	return parseHeader(id, text)
}

// unmaskedWarning is in the warning that an earlier gotune gave of a secret, and that masking makes false.
const unmaskedWarning = "is stored, reported and uploaded as it is"

// maskOldOutput masks whatever may be a secret in what programs printed, for an experiment that was stored as it was.
// Nothing tells which variables its runs had, so their values can be known only by their look.
func maskOldOutput(e *record.Experiment) {
	for i := range e.Runs {
		e.Runs[i].Result.Output = redact.MaskRandomWords(e.Runs[i].Result.Output)
	}
	if reason, output, quotes := strings.Cut(e.Failure, "\n"); quotes {
		e.Failure = reason + "\n" + redact.MaskRandomWords(output)
	}
	isFalse := func(warning string) bool { return strings.Contains(warning, unmaskedWarning) }
	e.Warnings = slices.DeleteFunc(e.Warnings, isFalse)
	if e.Outcome != nil {
		e.Outcome.Warnings = slices.DeleteFunc(e.Outcome.Warnings, isFalse)
	}
}

// readable returns the experiment as it may be shown.
func (h header) readable() *record.Experiment {
	if h.Gaps != nil {
		return h.Experiment
	}
	return redact.New(os.Environ()).Experiment(h.Experiment)
}

// gaps returns what the experiment lacks to go on. One that was stored as it was lacks only its service's secrets.
func (h header) gaps() redact.Withheld {
	s := h.Plan.Target.Service
	if h.Gaps != nil || s == nil {
		return h.Gaps
	}
	gaps := redact.Withheld{}
	for _, text := range append([]string{s.URL, s.Ready, s.Body, s.Load}, s.Headers...) {
		if strings.Contains(text, redact.Mask) {
			gaps[text] = nil
		}
	}
	return gaps
}

// redactRuns rewrites the runs of an experiment that was stored as it was. It must be done before the header is
// replaced, which is all that tells their secrets.
func redactRuns(tx *sql.Tx, id string, secrets *redact.Set) error {
	h, err := readHeader(tx, id)
	if err != nil {
		return err
	}
	if h.Runs, err = readRuns(tx, id, 0, -1); err != nil {
		return err
	}
	maskOldOutput(h.Experiment)
	if _, err := tx.Exec("DELETE FROM runs WHERE experiment = ?", id); err != nil {
		return err
	}
	return insertRuns(tx, id, 0, secrets.Experiment(h.Experiment).Runs)
}

// change runs f in a transaction on an experiment's row. If the experiment had been stored as it was, the database is
// then rebuilt, since its free pages and its log hold earlier revisions.
func (s *Store) change(id string, f func(*sql.Tx, row) error) error {
	var before, after row
	err := s.write(func(tx *sql.Tx) (err error) {
		if before, err = readRow(tx, id); err != nil {
			return err
		}
		if err = f(tx, before); err == nil && before.hasSecrets() {
			after, err = readRow(tx, id)
		}
		return err
	})
	if err == nil && before.hasSecrets() && !after.hasSecrets() {
		_, _ = s.writer.Exec("VACUUM; PRAGMA wal_checkpoint(truncate)") // the change stands even with no room for this
	}
	return err
}
