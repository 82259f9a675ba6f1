package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
)

func TestReadOnlyStore(t *testing.T) {
	// Its store stays open, so the experiment is in the log alone.
	live := open(t, t.TempDir())
	keep(t, live, sample.Improved())
	closed := open(t, t.TempDir())
	keep(t, closed, sample.Improved())
	check(t, closed.Close())
	for name, c := range map[string]struct {
		from         *Store
		suffixes     []string
		folder, file os.FileMode
	}{
		"folder":         {closed, []string{""}, 0o500, 0o600},
		"file":           {closed, []string{""}, 0o700, 0o400},
		"log":            {live, []string{"", walSuffix}, 0o500, 0o400},
		"log with index": {live, []string{"", walSuffix, shmSuffix}, 0o500, 0o400},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, suffix := range c.suffixes {
				path := filepath.Join(dir, File+suffix)
				check(t, errors.Join(copyFile(path, c.from.Path()+suffix), os.Chmod(path, c.file)))
			}
			check(t, os.Chmod(dir, c.folder))
			t.Cleanup(func() { check(t, os.Chmod(dir, 0o700)) })
			s := open(t, dir)
			holds(t, s, sample.Improved())
			_, errNew := s.New()
			_, errReceive := s.Receive(Part{Experiment: sample.Improved(), Revision: 1, Total: len(sample.Improved().Runs)})
			for _, err := range []error{errNew, errReceive, s.Remove(sample.ID)} {
				if !errors.Is(err, ErrReadOnly) {
					t.Errorf("a change gave %v", err)
				}
			}
			check(t, s.Close())
			files, _ := os.ReadDir(dir)
			if _, err := os.Stat(s.tempDir); len(files) != len(c.suffixes) || err == nil {
				t.Errorf("the store has %v, and looking for its copy gives %v", files, err)
			}
		})
	}
}

func TestReadOnlyStoreOfAnOlderSchema(t *testing.T) {
	dir := versionOne(t)
	check(t, os.Chmod(filepath.Join(dir, File), 0o400))
	if entries, err := open(t, dir).List(); err != nil || len(entries) != 2 {
		t.Errorf("got %d entries (%v)", len(entries), err)
	}
}
