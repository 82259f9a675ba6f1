package local

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// UndoLogFile is the name of the file that holds an experiment's [UndoLog].
const UndoLogFile = "undo.json"

// An UndoLog lists what gotune has yet to undo. Each entry is on the disk before the change that
// it undoes, so that neither kill -9 nor a power cut loses it. It holds only values: the shell
// lines are the target's. The zero value is a log that is kept in memory.
type UndoLog struct {
	mu sync.Mutex
	// path is empty for a log that is kept only in memory.
	path    string
	pending pending
}

type pending struct {
	// Knobs are those that a script has set, in that order.
	Knobs []original `json:"knobs,omitempty"`
	// Cleanup is for the run that had these Ports.
	Cleanup  bool        `json:"cleanup,omitempty"`
	Ports    trial.Ports `json:"ports,omitempty"`
	Teardown bool        `json:"teardown,omitempty"`
}

// An original is the value that a knob must go back to.
type original struct {
	Knob  string `json:"knob"`
	Value string `json:"value"`
}

// OpenUndoLog returns the log that is kept in dir. It makes the file if there is none.
func OpenUndoLog(dir string) (*UndoLog, error) {
	l := &UndoLog{path: filepath.Join(dir, UndoLogFile)}
	data, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, l.update(func(*pending) {})
	}
	if err = cmp.Or(err, json.Unmarshal(data, &l.pending)); err != nil {
		return nil, hint.With(fmt.Errorf("cannot read what is left to undo: %w", err),
			"check that each knob has its usual value, and remove %s", l.path)
	}
	return l, nil
}

func (l *UndoLog) now() pending {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.pending
	p.Knobs = slices.Clone(p.Knobs)
	return p
}

// Describe says what is left to undo, in the order in which that would be done.
func (l *UndoLog) Describe() (all []string) {
	p := l.now()
	if p.Cleanup {
		all = append(all, "run the clean-up command")
	}
	all = append(all, l.Knobs()...)
	if p.Teardown {
		all = append(all, "run the tear-down command")
	}
	return all
}

// Knobs is [UndoLog.Describe] for the knobs alone.
func (l *UndoLog) Knobs() (all []string) {
	for _, k := range slices.Backward(l.now().Knobs) {
		all = append(all, fmt.Sprintf("set %s back to %q", k.Knob, k.Value))
	}
	return all
}

// HasKnob reports whether the named knob has yet to be set back.
func (l *UndoLog) HasKnob(knob string) bool {
	return slices.ContainsFunc(l.now().Knobs, func(k original) bool { return k.Knob == knob })
}

// NoteTeardown notes whether the tear-down command has yet to run.
func (l *UndoLog) NoteTeardown(due bool) error {
	return l.update(func(p *pending) { p.Teardown = due })
}

// Adopt moves the named knob's entry from another experiment's log to this one, if there is one.
func (l *UndoLog) Adopt(from *UndoLog, knob string) error {
	for _, k := range from.now().Knobs {
		if k.Knob == knob {
			if err := l.noteKnob(k); err != nil {
				return err
			}
		}
	}
	return from.forgetKnob(knob)
}

// noteKnob keeps the earlier value if there is one, since a later one may be a trial's.
func (l *UndoLog) noteKnob(k original) error {
	if l.HasKnob(k.Knob) {
		return nil
	}
	return l.update(func(p *pending) { p.Knobs = append(p.Knobs, k) })
}

func (l *UndoLog) forgetKnob(knob string) error {
	return l.update(func(p *pending) {
		p.Knobs = slices.DeleteFunc(p.Knobs, func(k original) bool { return k.Knob == knob })
	})
}

func (l *UndoLog) update(change func(*pending)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.pending)
	if l.path == "" {
		return nil
	}
	data, _ := json.Marshal(l.pending) // strings cannot fail
	if err := replaceFile(l.path, data); err != nil {
		return hint.With(fmt.Errorf("cannot note what is left to undo: %w", err),
			"make room there, or set GOTUNE_HOME to a folder that you can write to")
	}
	return nil
}

// replaceFile gives a private file its new content, whole or not at all, and returns once that is
// on the disk.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = dir.Sync() // some file systems cannot, and order their writes instead
	return dir.Close()
}
