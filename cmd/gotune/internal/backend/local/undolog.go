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

// UndoLog are what gotune has yet to undo. Each is on the disk before the change that it undoes, so that neither
// kill -9 nor a power cut loses it. They hold values alone: the shell lines are the target's.
type UndoLog struct {
	mu sync.Mutex
	// path is empty for undoLog that are kept in memory alone.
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

// OpenUndoLog returns the undoLog that are kept in dir. It makes their file if there is none.
func OpenUndoLog(dir string) (*UndoLog, error) {
	d := &UndoLog{path: filepath.Join(dir, UndoLogFile)}
	data, err := os.ReadFile(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return d, d.update(func(*pending) {})
	}
	if err = cmp.Or(err, json.Unmarshal(data, &d.pending)); err != nil {
		return nil, hint.With(fmt.Errorf("cannot read what is left to undo: %w", err), "check that each knob has its usual value, and remove %s", d.path)
	}
	return d, nil
}

func (d *UndoLog) now() pending {
	d.mu.Lock()
	defer d.mu.Unlock()
	o := d.pending
	o.Knobs = slices.Clone(o.Knobs)
	return o
}

// Describe names each debt, in the order that they are to be onSuccess in.
func (d *UndoLog) Describe() (all []string) {
	o := d.now()
	if o.Cleanup {
		all = append(all, "run the clean-up command")
	}
	all = append(all, d.Knobs()...)
	if o.Teardown {
		all = append(all, "run the tear-down command")
	}
	return all
}

// Knobs is [UndoLog.Describe] for the knobs alone.
func (d *UndoLog) Knobs() (all []string) {
	for _, k := range slices.Backward(d.now().Knobs) {
		all = append(all, fmt.Sprintf("set %s back to %q", k.Knob, k.Value))
	}
	return all
}

// HasKnob reports whether the named knob has yet to be set back.
func (d *UndoLog) HasKnob(knob string) bool {
	return slices.ContainsFunc(d.now().Knobs, func(k original) bool { return k.Knob == knob })
}

// NoteTeardown notes whether the tear-down command has yet to run.
func (d *UndoLog) NoteTeardown(owes bool) error {
	return d.update(func(o *pending) { o.Teardown = owes })
}

// Adopt takes over another experiment's debt for the named knob, if it has one.
func (d *UndoLog) Adopt(from *UndoLog, knob string) error {
	for _, k := range from.now().Knobs {
		if k.Knob == knob {
			if err := d.noteKnob(k); err != nil {
				return err
			}
		}
	}
	return from.forgetKnob(knob)
}

// noteKnob keeps the earlier value if there is one, since a later one may be a trial's.
func (d *UndoLog) noteKnob(k original) error {
	if d.HasKnob(k.Knob) {
		return nil
	}
	return d.update(func(o *pending) { o.Knobs = append(o.Knobs, k) })
}

func (d *UndoLog) forgetKnob(knob string) error {
	return d.update(func(o *pending) {
		o.Knobs = slices.DeleteFunc(o.Knobs, func(k original) bool { return k.Knob == knob })
	})
}

func (d *UndoLog) update(change func(*pending)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.pending)
	if d.path == "" {
		return nil
	}
	data, _ := json.Marshal(d.pending) // strings cannot fail
	if err := replaceFile(d.path, data); err != nil {
		return hint.With(fmt.Errorf("cannot note what is left to undo: %w", err), "make room there, or set GOTUNE_HOME to a folder that you can write to")
	}
	return nil
}

// replaceFile gives a private file its new content, whole or not at all, and returns once that is on the disk.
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
