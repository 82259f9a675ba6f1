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
	// Gaps lists the texts whose secrets were masked, which resume must ask for. It is nil if an earlier gotune stored
	// the experiment unredacted. Such an experiment is redacted as it is read.
	Gaps redact.Withheld `json:"gaps"`
}

// A listEntry is an experiment's entry in the list, as it is stored.
type listEntry struct {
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

// obsoleteWarning is part of a warning about secrets that earlier versions stored, and that masking makes untrue.
// They stored only its text, so the text is all that identifies it.
const obsoleteWarning = "is stored, reported and uploaded as it is"

// maskOldOutput masks whatever may be a secret in what programs printed, in an experiment that was stored unredacted.
// Its runs' environment is unknown, so this masks every word that looks random.
func maskOldOutput(e *record.Experiment) {
	for i := range e.Runs {
		e.Runs[i].Result.Output = redact.MaskRandomWords(e.Runs[i].Result.Output)
	}
	if reason, output, quotes := strings.Cut(e.Failure, "\n"); quotes {
		e.Failure = reason + "\n" + redact.MaskRandomWords(output)
	}
	isObsolete := func(warning string) bool { return strings.Contains(warning, obsoleteWarning) }
	e.Warnings = slices.DeleteFunc(e.Warnings, isObsolete)
	if e.Outcome != nil {
		e.Outcome.Warnings = slices.DeleteFunc(e.Outcome.Warnings, isObsolete)
	}
}

// redacted returns the experiment as it may be shown.
func (h header) redacted() *record.Experiment {
	if h.Gaps != nil {
		return h.Experiment
	}
	return redact.New(os.Environ()).Experiment(h.Experiment)
}

// gaps returns the secrets that resume must ask for. An experiment that was stored unredacted lacks only its service's secrets.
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

// redactRuns rewrites the runs of an experiment that was stored unredacted. Call it before the header is
// replaced, because only the old header says what the secrets are.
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

// updateRow runs f in a transaction on an experiment's row. If the experiment was unredacted until then, it
// rebuilds the database, because free pages and the log still hold the secrets.
func (s *Store) updateRow(id string, f func(*sql.Tx, row) error) error {
	var before, after row
	err := s.write(func(tx *sql.Tx) (err error) {
		if before, err = readRow(tx, id); err != nil {
			return err
		}
		if err = f(tx, before); err == nil && before.isUnredacted() {
			after, err = readRow(tx, id)
		}
		return err
	})
	if err == nil && before.isUnredacted() && !after.isUnredacted() {
		_, _ = s.writer.Exec("VACUUM; PRAGMA wal_checkpoint(truncate)") // the change stands even with no room for this
	}
	return err
}
