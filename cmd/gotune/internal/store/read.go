package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

// Last stands for the newest experiment wherever an ID is asked for.
const Last = "last"

// uploadExpiry is how long an unfinished experiment counts as running after its last upload. The sender's
// heartbeat is much shorter, so a long run does not reach it.
const uploadExpiry = 2 * time.Minute

// ErrNotFound is wrapped by the error for an ID that matches no experiment, or several.
var ErrNotFound = errors.New("no experiment")

func notFound(ref string) error {
	return hint.With(fmt.Errorf("there is %w %q", ErrNotFound, ref), "'gotune list' shows the stored ones")
}

// validID reports whether id has the form of an ID: eight hexadecimal digits. IDs name folders and URLs.
func validID(id string) bool { return len(id) == 8 && strings.Trim(id, "0123456789abcdef") == "" }

// Find returns the ID that ref means: a whole one, the start of only one, or [Last].
func (s *Store) Find(ref string) (string, error) {
	query, args := "SELECT id FROM experiments WHERE id >= ?1 AND id < ?1 || 'g' ORDER BY created DESC LIMIT 6", []any{strings.ToLower(ref)}
	if ref == Last {
		query, args = "SELECT id FROM experiments ORDER BY created DESC, id LIMIT 1", nil
	}
	var ids []string
	err := s.read(func(tx *sql.Tx) error {
		var id string
		return forEachRow(tx, query, args, []any{&id}, func() error { ids = append(ids, id); return nil })
	})
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0 && ref == Last:
		return "", hint.With(fmt.Errorf("there is %w in %s yet", ErrNotFound, s.dir), "start one with 'gotune tune -- COMMAND'")
	case len(ids) == 0 || ref == "":
		return "", notFound(ref)
	case len(ids) > 1:
		return "", hint.With(fmt.Errorf("%w has the exact ID %q, and several begin with it", ErrNotFound, ref), "give more of the ID, as in %s", strings.Join(ids, ", "))
	}
	return ids[0], nil
}

// List returns every experiment's entry, newest first.
func (s *Store) List() ([]record.Entry, error) {
	entries, environment := []record.Entry{}, redact.New(os.Environ())
	err := s.read(func(tx *sql.Tx) error {
		var text sql.RawBytes
		var updated int64
		var open bool
		return forEachRow(tx, "SELECT entry, updated, "+lacksOutcome+" FROM experiments ORDER BY created DESC, id", nil, []any{&text, &updated, &open}, func() error {
			var l listEntry
			if err := json.Unmarshal(text, &l); err != nil {
				return err
			}
			entry := l.Entry
			if !l.Redacted { // its title may end halfway through a secret, so it is made afresh
				h, err := readHeader(tx, entry.ID)
				if err != nil {
					return err
				}
				fresh := environment.Clone().Experiment(h.Experiment).Entry()
				entry.Title, entry.Settings = fresh.Title, fresh.Settings
			}
			if open && s.live(entry.ID, entry.Uploaded, updated) {
				entry.State = record.Running
			}
			entries = append(entries, entry)
			return nil
		})
	})
	return entries, err
}

// lacksOutcome is an SQL condition for an experiment that has neither an outcome nor a failure: it is running, or was
// killed. It parses the header only of those listed as stopped, which keeps List fast.
const lacksOutcome = `CASE WHEN instr(entry, '"state":"stopped"') THEN json_type(header, '$.outcome') IS NULL ELSE 0 END`

// live reports whether an experiment that has no outcome is running now.
func (s *Store) live(id string, uploaded bool, updated int64) bool {
	if uploaded {
		return time.Since(time.Unix(0, updated)) < uploadExpiry
	}
	return s.claimed(id)
}

// Load returns the experiment that ref means, as [Store.Find] reads it, with all its runs.
func (s *Store) Load(ref string) (*record.Experiment, error) {
	id, err := s.Find(ref)
	if err != nil {
		return nil, err
	}
	part, err := s.Part(id, 0, -1)
	return part.Experiment, err
}

// A Part is one revision of an experiment, with only some of its runs.
type Part struct {
	Experiment *record.Experiment `json:"experiment"`
	// Revision rises with every change, and Total counts the runs that this one has in all.
	Revision int64 `json:"revision"`
	Total    int   `json:"total"`
}

// Part returns an experiment with its runs from the index first on, until their JSON reaches size bytes.
// A negative size sets no bound.
func (s *Store) Part(id string, first, size int) (Part, error) {
	h, part, err := s.readPart(id, first, size)
	if err != nil {
		return Part{}, err
	}
	part.Experiment = h.redacted()
	return part, nil
}

// readPart is [Store.Part], but returns the experiment in its header. If that was stored unredacted, only the
// programs' output is masked.
func (s *Store) readPart(id string, first, size int) (h header, part Part, err error) {
	err = s.read(func(tx *sql.Tx) error {
		var text []byte
		var updated int64
		var uploaded bool
		err := tx.QueryRow("SELECT header, uploaded, updated, revision, runs FROM experiments WHERE id = ?", id).
			Scan(&text, &uploaded, &updated, &part.Revision, &part.Total)
		if errors.Is(err, sql.ErrNoRows) {
			return notFound(id)
		} else if err != nil {
			return err
		}
		if h, err = parseHeader(id, text); err != nil {
			return err
		}
		h.Uploaded, h.Live = uploaded, h.Outcome == nil && s.live(id, uploaded, updated)
		h.Runs, err = readRuns(tx, id, first, size)
		if h.Gaps == nil {
			maskOldOutput(h.Experiment)
		}
		return err
	})
	return h, part, err
}

func readRuns(tx *sql.Tx, id string, first, size int) (runs []record.Run, err error) {
	full := errors.New("full")
	var text sql.RawBytes
	taken := 0
	err = forEachRow(tx, "SELECT run FROM runs WHERE experiment = ? AND position >= ? ORDER BY position", []any{id, first}, []any{&text}, func() error {
		if size >= 0 && taken >= size {
			return full
		}
		taken += len(text)
		runs = append(runs, record.Run{})
		return json.Unmarshal(text, &runs[len(runs)-1])
	})
	if errors.Is(err, full) {
		err = nil
	}
	return runs, err
}

// Fingerprint returns a string that changes whenever one of these experiments does. With no IDs it covers
// them all. It reads no runs.
func (s *Store) Fingerprint(ids ...string) (string, error) {
	query, args := "SELECT id, revision, runs, uploaded, updated, "+lacksOutcome+" FROM experiments", []any{}
	if len(ids) > 0 {
		query += " WHERE id IN (?" + strings.Repeat(", ?", len(ids)-1) + ")"
		for _, id := range ids {
			args = append(args, id)
		}
	}
	hash := fnv.New64a()
	err := s.read(func(tx *sql.Tx) error {
		var id string
		var revision, runs, updated int64
		var uploaded, open bool
		return forEachRow(tx, query, args, []any{&id, &revision, &runs, &uploaded, &updated, &open}, func() error {
			_, err := fmt.Fprintln(hash, id, revision, runs, open && s.live(id, uploaded, updated))
			return err
		})
	})
	return fmt.Sprintf("%016x", hash.Sum64()), err
}
