package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/seeded"
)

// partOf returns the runs from first to end of e as it was with total runs.
func partOf(e *record.Experiment, first, end, total int) Part {
	then := sample.Until(e, end)
	if then.Runs = then.Runs[first:]; total == len(e.Runs) {
		then.Outcome = e.Outcome
	}
	return Part{Experiment: then, Revision: int64(total) + 1, Total: total}
}

func TestPartsInAnyOrder(t *testing.T) {
	s, n := open(t, t.TempDir()), 0
	seeded.Check(t, func(t *rapid.T) {
		e := sample.Sized(0, 1)
		n++
		e.ID = fmt.Sprintf("%08x", n)
		all, has := len(e.Runs), 0
		receive := func(p Part) *record.Experiment {
			now, err := s.Receive(p)
			if err != nil || now < has {
				t.Fatalf("it had %d runs, and now has %d: %v", has, now, err)
			}
			has = now
			got, err := s.Load(e.ID)
			if err != nil || len(got.Runs) != has || got.Outcome != nil && has < all {
				t.Fatalf("with %d runs, it holds %+v: %v", has, got, err)
			}
			return got
		}
		for range rapid.IntRange(0, 3).Draw(t, "parts") {
			total := rapid.IntRange(0, all).Draw(t, "total")
			end := rapid.IntRange(0, total).Draw(t, "end")
			receive(partOf(e, rapid.IntRange(0, end).Draw(t, "first"), end, total))
		}
		receive(partOf(e, has, all, all))
		got := receive(partOf(e, 0, 2, 2)) // a late one
		if e.Uploaded = true; !reflect.DeepEqual(got, e) {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestUploadReplacesNothingLocal(t *testing.T) {
	s, e := open(t, t.TempDir()), sample.Until(sample.Improved(), 5)
	keep(t, s, e)
	p := partOf(e, 0, 5, 5)
	p.Experiment.Plan.Target.Command = []string{"another"}
	for revision, want := range map[int64]error{1: nil, 99: ErrConflict} {
		p.Revision = revision
		if _, err := s.Receive(p); !errors.Is(err, want) {
			t.Errorf("revision %d: %v, want %v", revision, err, want)
		}
		holds(t, s, e)
	}
}

func TestUploadedIsRunningUntilSilent(t *testing.T) {
	s := open(t, t.TempDir())
	_, err := s.Receive(partOf(sample.Improved(), 0, 5, 5))
	check(t, err)
	for _, want := range []record.State{record.Running, record.Stopped} {
		if entries, err := s.List(); err != nil || entries[0].State != want || !entries[0].Uploaded {
			t.Errorf("listed %+v, %v; want %s", entries, err, want)
		}
		_, err = s.writer.Exec("UPDATE experiments SET updated = updated - ?", uploadExpiry)
		check(t, err)
	}
}

func TestBadParts(t *testing.T) {
	for want, corrupt := range map[string]func(*Part){
		"no experiment": func(p *Part) { p.Experiment = nil },
		"hexadecimal":   func(p *Part) { p.Experiment.ID = "../../xy" },
		"plausible":     func(p *Part) { p.Experiment.Created = time.Time{} },
		"clock":         func(p *Part) { p.Experiment.Created = time.Now().AddDate(0, 1, 0) },
		"from 1":        func(p *Part) { p.Revision = 0 },
		"at most 50000": func(p *Part) { p.Total = MaxRuns + 1 },
		"follow":        func(p *Part) { p.Experiment.Runs[1].Index = 3 },
		"below":         func(p *Part) { p.Total = 2 },
		"objects":       func(p *Part) { p.Experiment.Failure = strings.Repeat("{", maxObjects) },
	} {
		p := partOf(sample.Improved(), 0, 5, 5)
		corrupt(&p)
		data, err := json.Marshal(p)
		check(t, err)
		_, err = ParsePart(data)
		says(t, err, want)
	}
}
