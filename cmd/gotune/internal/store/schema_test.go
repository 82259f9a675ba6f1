package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
)

// versionOne returns a folder with a copy of testdata/v1.db. That file is never made again: it also holds the JSON
// of its day, so that renaming a field of package record fails here.
func versionOne(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "v1.db"))
	check(t, err)
	if version := data[63]; version != 1 { // the last byte of user_version in SQLite's header
		t.Fatalf("the fixture has version %d", version)
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, File), data, 0o600))
	return dir
}

func schema(t *testing.T, s *Store) (text string) {
	t.Helper()
	check(t, s.reader.QueryRow(`SELECT (SELECT * FROM pragma_user_version) || group_concat(t.name || '.' || c.name || ' ' || c.type ORDER BY t.name, c.cid)
		FROM sqlite_schema t, pragma_table_info(t.name) c`).Scan(&text))
	return text
}

func TestVersionOne(t *testing.T) {
	s := open(t, versionOne(t))
	if got, want := schema(t, s), schema(t, open(t, t.TempDir())); got != want {
		t.Errorf("migrated to %s\nwant %s", got, want)
	}
	e, err := s.Load("3fa9")
	check(t, err)
	o, run := e.Outcome, e.Runs[6]
	got := fmt.Sprintln(e.State(), e.Uploaded, len(e.Runs), e.Plan.Seed, e.Plan.Target.Command, e.Plan.Limits.CPUs, e.Plan.Limits.Memory, e.Host.Name, e.Program.GoVersion,
		e.Program.Hash[:4], o.Verdict, o.Candidate.Entries(), o.Ratio.High < 0.75, run.Stage, run.Settings.Entries(), run.Result.Status, run.Result.PeakRSS, run.Result.GC.Cycles)
	if want := "finished false 33 7 [./indexer data/] 1.5 536870912 ci-7 go1.26.8 9b1d improved [GOGC=400] true search [GOGC=400] ok 115343360 20\n"; got != want {
		t.Errorf(" got %swant %s", got, want)
	}

	stopped, err := s.Load(Last)
	if check(t, err); stopped.State() != record.Stopped || len(stopped.Runs) != 9 {
		t.Fatalf("the newest is %+v", stopped.Entry())
	}
	stopped.Runs = append(stopped.Runs, e.Runs[9])
	keep(t, s, stopped)
	holds(t, s, stopped)
	check(t, s.QueueUpload(e.ID, "https://example.com"))
}

func withMigrations(t *testing.T, more ...string) (undo func()) {
	was := migrations
	migrations, undo = append(slices.Clone(was), more...), func() { migrations = was }
	t.Cleanup(undo)
	return undo
}

func TestNewerVersionIsRefused(t *testing.T) {
	dir, known := t.TempDir(), len(migrations)
	older := open(t, dir)
	keep(t, older, sample.Until(sample.Improved(), 3))
	undo := withMigrations(t, "ALTER TABLE experiments ADD COLUMN colour TEXT")
	newer := open(t, dir)
	undo()

	_, err := Open(dir)
	says(t, err, older.Path(), fmt.Sprintf("schema version %d", known+1), fmt.Sprintf("up to %d", known), "upgrade gotune")
	// One that was running when the schema changed under it stops writing too.
	c := claim(t, older, sample.ID)
	says(t, c.Save(sample.Improved()), "from a newer gotune")
	check(t, c.Release())
	holds(t, newer, sample.Until(sample.Improved(), 3))
}

func TestFailedMigrationChangesNothing(t *testing.T) {
	dir := versionOne(t)
	undo := withMigrations(t, "DELETE FROM runs", "no such statement")
	_, err := Open(dir)
	says(t, err, "syntax error")
	undo()
	if e, err := open(t, dir).Load("3fa9"); err != nil || len(e.Runs) != 33 {
		t.Errorf("runs were lost: %v", err)
	}
}

func TestNegativeVersionIsRefused(t *testing.T) {
	dir := t.TempDir()
	_, err := open(t, dir).writer.Exec("PRAGMA user_version = -1")
	check(t, err)
	_, err = Open(dir)
	says(t, err, "schema version -1")
}
