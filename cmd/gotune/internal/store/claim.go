package store

import (
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/folder"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

// A Claim is an exclusive lock on an experiment, through which it is saved. It is a file lock, so the kernel
// releases it however the process ends.
type Claim struct {
	// Secrets are masked by [Claim.Save], along with those that it finds in the experiment. They start as the
	// secrets in the environment.
	Secrets *redact.Set

	store *Store
	id    string
	lock  *os.File
}

// New claims an ID that no experiment has. Nothing is stored under it before the first [Claim.Save].
func (s *Store) New() (*Claim, error) {
	if err := s.checkWritable(); err != nil {
		return nil, err
	}
	s.removeAbandonedBuilds()
	for {
		id := fmt.Sprintf("%08x", rand.Uint32())
		if taken, err := s.has(id); err != nil {
			return nil, err
		} else if !taken {
			return s.Claim(id)
		}
	}
}

func (s *Store) has(id string) (found bool, err error) {
	err = s.writer.QueryRow("SELECT EXISTS (SELECT 1 FROM experiments WHERE id = ?)", id).Scan(&found)
	return found, s.addHint(err)
}

// removeAbandonedBuilds removes the builds of processes that were killed before they stored anything.
// It ignores errors, and so tries again the next time.
func (s *Store) removeAbandonedBuilds() {
	folders, _ := os.ReadDir(s.workDir(""))
	for _, dir := range folders {
		if found, err := s.has(dir.Name()); err != nil || found || s.claimed(dir.Name()) {
			continue
		}
		if c, err := s.Claim(dir.Name()); err == nil {
			_ = c.Release()
		}
	}
}

// Claim claims the experiment with that whole ID, and fails if another process has it.
func (s *Store) Claim(id string) (*Claim, error) {
	if !validID(id) {
		return nil, notFound(id)
	}
	if err := s.checkWritable(); err != nil {
		return nil, err
	}
	// A process that only asks whether the experiment is live holds the lock for a moment too.
	const tries, pause = 20, 10 * time.Millisecond
	for range tries {
		if err := os.MkdirAll(s.workDir(id), 0o700); err != nil {
			return nil, hint.With(err, "%s", s.nextStep(err))
		}
		f, err := os.OpenFile(s.lockFile(id), os.O_RDWR|os.O_CREATE, 0o600)
		if errors.Is(err, os.ErrNotExist) {
			continue // the last holder has just cleared the folder away
		} else if err != nil {
			return nil, hint.With(err, "%s", s.nextStep(err))
		}
		if tryLock(f, true) && isStillAtItsPath(f) {
			return &Claim{Secrets: redact.New(os.Environ()), store: s, id: id, lock: f}, nil
		}
		f.Close()
		time.Sleep(pause)
	}
	return nil, hint.With(fmt.Errorf("experiment %s is running in another process", id), "watch it with 'gotune show %s', or stop that process first", id)
}

func isStillAtItsPath(f *os.File) bool {
	held, err1 := f.Stat()
	named, err2 := os.Stat(f.Name())
	return err1 == nil && err2 == nil && os.SameFile(held, named)
}

const workFolder = "work"

func (s *Store) workDir(id string) string  { return filepath.Join(s.dir, workFolder, id) }
func (s *Store) lockFile(id string) string { return filepath.Join(s.workDir(id), "lock") }

// claimed reports whether some process has a claim on the experiment.
func (s *Store) claimed(id string) bool { return isLocked(s.lockFile(id)) }

func isLocked(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return !tryLock(f, false)
}

// ID returns the experiment's ID.
func (c *Claim) ID() string { return c.id }

// SharedDir returns a folder for builds that all experiments share.
func (s *Store) SharedDir() string { return s.dir }

// WithFile returns the IDs of the experiments whose [Claim.Dir] holds a file of that name.
func (s *Store) WithFile(name string) (ids []string) {
	folders, _ := os.ReadDir(s.workDir("")) // with no folder there are none
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(s.buildDir(folder.Name()), name)); err == nil {
			ids = append(ids, folder.Name())
		}
	}
	return ids
}

func (s *Store) buildDir(id string) string { return filepath.Join(s.workDir(id), "build") }

// Dir returns a folder for what the experiment builds. It is kept for a resume.
func (c *Claim) Dir() string { return c.store.buildDir(c.id) }

// Load returns the experiment to resume, and the secrets to ask for first. It may hold secrets, so do not show it.
func (c *Claim) Load() (*record.Experiment, redact.Withheld, error) {
	h, _, err := c.store.readPart(c.id, 0, -1)
	if err != nil {
		return nil, nil, err
	}
	return h.Experiment, h.gaps(), nil
}

// Save commits e, with those of its runs that are not stored yet. It stores all of that or nothing.
func (c *Claim) Save(e *record.Experiment) error {
	return c.store.updateRow(c.id, func(tx *sql.Tx, row row) error {
		if row.runs > len(e.Runs) {
			return fmt.Errorf("experiment %s has %d runs, and cannot be saved with %d", c.id, row.runs, len(e.Runs))
		}
		update := *e
		update.Runs, update.Uploaded = e.Runs[row.runs:], false
		return put(tx, update, row, row.revision+1, c.Secrets)
	})
}

// Release ends the claim. The folder for builds stays only if the experiment is stored and not finished.
func (c *Claim) Release() error {
	var state string
	err := c.store.writer.QueryRow("SELECT entry ->> 'state' FROM experiments WHERE id = ?", c.id).Scan(&state)
	if errors.Is(err, sql.ErrNoRows) || record.State(state) == record.Finished {
		// NFS keeps a removed file in its folder for as long as it is open, so the folder goes last.
		err = errors.Join(folder.Remove(c.Dir()), os.RemoveAll(c.lock.Name()), c.lock.Close())
		_ = os.Remove(c.store.workDir(c.id)) // another process may be looking at the lock, or have made a new one
		return err
	}
	return c.lock.Close()
}

// Remove deletes an experiment with all that belongs to it, unless it is running here.
func (s *Store) Remove(id string) error {
	c, err := s.Claim(id)
	if err != nil {
		return err
	}
	return errors.Join(s.updateRow(id, func(tx *sql.Tx, _ row) error {
		_, err := tx.Exec("DELETE FROM experiments WHERE id = ?", id)
		return err
	}), c.Release())
}
