package store

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

// ErrConflict is the error for an upload whose ID belongs to another experiment.
var ErrConflict = errors.New("another experiment has this ID")

const (
	// MaxRuns bounds an uploaded experiment, so that its report fits in memory.
	MaxRuns = 50000
	// maxObjects bounds a part's JSON objects. An empty one is two bytes to send and hundreds to hold.
	maxObjects = 200000
)

// ParsePart reads and checks the JSON of a part that came from elsewhere.
func ParsePart(data []byte) (p Part, err error) {
	if bytes.Count(data, []byte("{")) > maxObjects {
		return p, fmt.Errorf("a part has at most %d objects; send fewer runs at a time", maxObjects)
	}
	if err := json.Unmarshal(data, &p); err != nil {
		return p, fmt.Errorf("the body is not an experiment in JSON: %w", err)
	}
	return p, p.check()
}

// Receive stores a part that came from another store, and returns how many runs the experiment then has here,
// which is where the next part should start. Parts may come twice, late or out of order: a run is kept only if it
// is the next, and the rest only if it is not older than what is here. What is received is marked as uploaded.
func (s *Store) Receive(p Part) (has int, err error) {
	if err := cmp.Or(p.check(), s.checkWritable()); err != nil {
		return 0, err
	}
	e := *p.Experiment
	err = s.updateRow(e.ID, func(tx *sql.Tx, row row) error {
		has = row.runs
		switch {
		case row.revision > 0 && row.created != e.Created.UnixNano():
			return ErrConflict
		case row.revision > 0 && !row.uploaded:
			// The sender shares this store, or has a copy of it. A command that can be resumed is never replaced.
			if p.Revision > row.revision {
				return ErrConflict
			}
			return nil
		case p.Revision < row.revision:
			return nil
		}
		runs := e.Runs[:0:0]
		if len(e.Runs) > 0 && e.Runs[0].Index <= has {
			runs = e.Runs[min(has-e.Runs[0].Index, len(e.Runs)):]
		}
		has += len(runs)
		if has < p.Total {
			e.Outcome, e.Failure = nil, "" // no verdict is shown without the runs that it rests on
		}
		e.Runs, e.Uploaded = runs, true
		return put(tx, e, row, p.Revision, redact.New(nil)) // the server's environment is not the experiment's
	})
	return has, err
}

func (p Part) check() error {
	e := p.Experiment
	switch {
	case e == nil:
		return errors.New("the upload holds no experiment")
	case !validID(e.ID):
		return errors.New("an ID is eight hexadecimal digits")
	case e.Created.Year() < 2000:
		return errors.New("the experiment has no plausible time of creation")
	case time.Until(e.Created) > 24*time.Hour: // it would stay the newest, and so be what "last" means
		return errors.New("the experiment begins in the future; check the sender's clock")
	case p.Revision < 1:
		return errors.New("revisions count from 1")
	case p.Total < 0 || p.Total > MaxRuns:
		return fmt.Errorf("an experiment has at most %d runs", MaxRuns)
	}
	for i, r := range e.Runs {
		if r.Index < 0 || r.Index >= p.Total || r.Index != e.Runs[0].Index+i {
			return errors.New("the runs' indexes must follow each other, and stay below the total")
		}
	}
	return nil
}
