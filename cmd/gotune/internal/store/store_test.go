package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func claim(t *testing.T, s *Store, id string) *Claim {
	t.Helper()
	c, err := s.Claim(id)
	check(t, err)
	return c
}

func keep(t *testing.T, s *Store, e *record.Experiment) {
	t.Helper()
	c := claim(t, s, e.ID)
	check(t, errors.Join(c.Save(e), c.Release()))
}

// holds fails unless the store has exactly that experiment.
func holds(t *testing.T, s *Store, want *record.Experiment) {
	t.Helper()
	got, err := s.Load(want.ID)
	check(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %d runs in %+v\nwant %d in %+v", len(got.Runs), got.Entry(), len(want.Runs), want.Entry())
	}
}

// says fails unless the error or its next steps hold all the words.
func says(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if text := fmt.Sprint(err, hint.Steps(err)); !strings.Contains(text, word) {
			t.Errorf("%q does not say %q", text, word)
		}
	}
}

func TestEachRunIsCommitted(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?c#d%20é")
	writer, reader, e := open(t, dir), open(t, dir), sample.Improved()
	c := claim(t, writer, e.ID)
	for n := 1; n <= len(e.Runs); n++ {
		then := sample.Until(e, n)
		check(t, c.Save(then))
		then.Live = true
		holds(t, reader, then)
	}
	says(t, c.Save(sample.Until(e, 3)), "cannot be saved with 3")
	check(t, errors.Join(c.Save(e), c.Release()))
	holds(t, reader, e)
	if entries, err := reader.List(); err != nil || !reflect.DeepEqual(entries, []record.Entry{e.Entry()}) {
		t.Errorf("listed %+v, %v", entries, err)
	}
	for _, path := range []string{dir, writer.Path(), writer.Path() + "-wal"} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("others can read %s: %v", path, err)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	for _, text := range append(sample.Texts(), `'); DROP TABLE runs; --`, `"state":"stopped"`, "a\x00b") {
		s := open(t, t.TempDir())
		keep(t, s, sample.Hostile(text))
		holds(t, s, sample.Hostile(text))
		if _, err := s.Find(text); !errors.Is(err, ErrNotFound) {
			t.Errorf("Find(%q): %v", text, err)
		}
	}
}

func TestFind(t *testing.T) {
	s := open(t, t.TempDir())
	_, err := s.Find(Last)
	says(t, err, "no experiment", "gotune tune")
	for i, id := range []string{"3fa9c21e", "b07c0000", "3fb00000"} {
		e := sample.Until(sample.Improved(), 1)
		e.ID, e.Created = id, e.Created.Add(time.Duration(i)*time.Hour)
		keep(t, s, e)
	}
	for ref, want := range map[string]string{"3fa9c21e": "3fa9c21e", "3FA": "3fa9c21e", "b": "b07c0000", Last: "3fb00000", "": "", "%": "", "3f_": "", "3fa9c21e0": ""} {
		if got, err := s.Find(ref); got != want || errors.Is(err, ErrNotFound) != (want == "") {
			t.Errorf("Find(%q) = %q, %v; want %q", ref, got, err, want)
		}
	}
	_, err = s.Find("3f")
	says(t, err, "several begin with it", "3fb00000, 3fa9c21e")
}

func TestClaims(t *testing.T) {
	dir := t.TempDir()
	s, other, e := open(t, dir), open(t, dir), sample.Until(sample.Improved(), 5)
	state := func(want record.State) string {
		t.Helper()
		entries, err := other.List()
		if check(t, err); entries[0].State != want {
			t.Errorf("it is %s, want %s", entries[0].State, want)
		}
		stamp, err := other.Fingerprint(e.ID)
		check(t, err)
		return stamp
	}
	c := claim(t, s, e.ID)
	check(t, errors.Join(c.Save(e), os.Mkdir(c.Dir(), 0o700)))
	running := state(record.Running)
	says(t, other.Remove(e.ID), "running in another process")
	check(t, c.Release())
	if state(record.Stopped) == running {
		t.Error("the stamp misses the end of the process")
	}
	if _, err := os.Stat(c.Dir()); err != nil {
		t.Error("a stopped experiment lost its builds")
	}
	check(t, other.Remove(e.ID))
	var runs int
	check(t, s.reader.QueryRow("SELECT count(*) FROM runs").Scan(&runs))
	if _, err := os.Stat(c.Dir()); err == nil || runs > 0 {
		t.Errorf("removal left %d runs, or the builds", runs)
	}
	if _, err := s.Claim("../../x"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a path was taken for an ID: %v", err)
	}
}

func TestAbandonedBuildsAreCleared(t *testing.T) {
	s := open(t, t.TempDir())
	keep(t, s, sample.Until(sample.Improved(), 1))
	building, killed := claim(t, s, "00000001"), claim(t, s, "00000002")
	defer func() { check(t, building.Release()) }()
	check(t, killed.lock.Close())
	c, err := s.New()
	check(t, errors.Join(err, c.Release()))
	left, _ := filepath.Glob(s.workDir("*"))
	if want := []string{s.workDir(building.id), s.workDir(sample.ID)}; !reflect.DeepEqual(left, want) {
		t.Errorf("left %v, want %v", left, want)
	}
}

func TestFullDisk(t *testing.T) {
	s, e := open(t, t.TempDir()), sample.Sized(200, 8)
	c := claim(t, s, e.ID)
	_, err := s.writer.Exec("PRAGMA max_page_count = 24")
	check(t, err)
	saved := -1
	for ; err == nil; saved++ {
		err = c.Save(sample.Until(e, saved+2))
	}
	says(t, err, "full", "make room")
	then := sample.Until(e, saved)
	then.Live = true
	holds(t, s, then)
	_, err = s.writer.Exec("PRAGMA max_page_count = 100000")
	check(t, errors.Join(err, c.Save(e), c.Release()))
	holds(t, s, e)
}

func TestUnusableHome(t *testing.T) {
	dir := t.TempDir()
	path, junk := filepath.Join(dir, File), strings.Repeat("not a database ", 100)
	check(t, os.WriteFile(path, []byte(junk), 0o600))
	_, err := Open(dir)
	says(t, err, path, "move the file aside")
	if data, _ := os.ReadFile(path); string(data) != junk {
		t.Error("the file was changed")
	}
	_, err = Open(filepath.Join(path, "below"))
	says(t, err, "GOTUNE_HOME")
}

func TestHome(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", "/state")
	for home, want := range map[string]string{"": "/state/gotune", "/mine": "/mine"} {
		t.Setenv("GOTUNE_HOME", home)
		if got, err := Home(); got != want {
			t.Errorf("Home() = %q, %v; want %q", got, err, want)
		}
	}
}

func TestRemovingOverwritesTheExperiment(t *testing.T) {
	dir, e := t.TempDir(), sample.Improved()
	e.Plan.Project = "a private project"
	inFile := func(change func(*Store)) bool {
		s := open(t, dir)
		change(s)
		check(t, s.Close())
		data, err := os.ReadFile(s.Path())
		check(t, err)
		return strings.Contains(string(data), e.Plan.Project)
	}
	before := inFile(func(s *Store) { keep(t, s, e) })
	after := inFile(func(s *Store) { check(t, s.Remove(e.ID)) })
	if !before || after {
		t.Errorf("in the file before: %v; after: %v", before, after)
	}
}

func TestAnIDIsNotReadAsSQL(t *testing.T) {
	s := open(t, t.TempDir())
	keep(t, s, sample.Improved())
	const id = "') OR ('' = '"
	unknown, err := s.Fingerprint("ffffffff")
	check(t, err)
	if got, err := s.Fingerprint(id); err != nil || got != unknown {
		t.Errorf("Fingerprint(%q) = %s, %v; want %s", id, got, err, unknown)
	}
	if _, err := s.Part(id, 0, -1); !errors.Is(err, ErrNotFound) {
		t.Errorf("Part(%q): %v", id, err)
	}
}

func TestOwnsAHardLinkToTheDatabase(t *testing.T) {
	s, elsewhere := open(t, t.TempDir()), t.TempDir()
	link := filepath.Join(elsewhere, "report.html")
	before := Owns(s.dir, link)
	check(t, os.Link(s.Path(), link))
	if after := Owns(s.dir, link); before || !after {
		t.Errorf("owned before it is a link: %v; after: %v", before, after)
	}
}
