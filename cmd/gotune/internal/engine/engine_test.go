package engine

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// A countdown is a whole study in a few lines: it asks for the plan's runs of the baseline, and concludes nothing.
type countdown struct{ *study.State }

func (c countdown) Schedule(context.Context) error {
	for c.Room() > 0 && len(c.Runs)+len(c.Pending) < c.Plan.Runs {
		c.Launch([]record.Run{{Stage: record.Baseline}}, "")
	}
	return nil
}

func (c countdown) Spec(record.Run) trial.Spec { return trial.Spec{Target: c.Plan.Target} }

func (c countdown) Progress(record.Run) study.Progress {
	return study.Progress{Done: len(c.Runs), Most: c.Plan.Runs}
}

func (c countdown) Accept(batches []study.Ended) error {
	for _, b := range batches {
		for _, r := range b.Ran {
			c.Check(&r, nil)
			c.Add(r)
		}
	}
	return nil
}

func (c countdown) Conclude(interrupted bool) *record.Outcome {
	return &record.Outcome{Verdict: record.Measured, Interrupted: interrupted}
}

// A screen calls a function for each finished run, and shows nothing.
type screen func(record.Run)

func (screen) Step(string)                                      {}
func (screen) Say(study.Message)                                {}
func (screen) Progress(study.Progress)                          {}
func (s screen) RunFinished(_ *record.Experiment, r record.Run) { s(r) }

// withCountdown registers the study, and returns a store and a plan for it, whose program is a script.
func withCountdown(t *testing.T) (*store.Store, record.Plan) {
	t.Helper()
	usual := studies
	t.Cleanup(func() { studies = usual })
	studies = append([]study.Kind{{
		Name: "countdown", Matches: func(p record.Plan) bool { return p.Project == "countdown" },
		Validate: study.ValidatePlan, New: func(s *study.State) study.Study { return countdown{s} },
	}}, studies...)

	s, err := store.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	program := filepath.Join(t.TempDir(), "program")
	must(t, os.WriteFile(program, []byte("#!/bin/sh\n"), 0o700))
	return s, record.Plan{
		Project: "countdown", Runs: 5, Objective: trial.Objective{Metric: trial.Time},
		Target: trial.Target{Command: []string{program}, Stdin: os.DevNull},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runUntil runs and closes a session, with an interrupt once so many runs have finished. Each run must be in the
// store by the time that it is shown.
func runUntil(t *testing.T, s *store.Store, session *Session, runs int) error {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	err := session.Run(ctx, Options{Secrets: redact.New(nil), Screen: screen(func(r record.Run) {
		if stored, err := s.Load(session.ID); err != nil || len(stored.Runs) != r.Index+1 {
			t.Errorf("run %d is shown before it is stored: %v", r.Index+1, err)
		}
		if r.Index+1 == runs {
			interrupt()
		}
	})})
	must(t, session.Close())
	return err
}

func stopAfterTwo(t *testing.T, s *store.Store, p record.Plan) (resumed *Session) {
	t.Helper()
	session, err := New(s, &record.Experiment{Plan: p})
	must(t, err)
	if err := runUntil(t, s, session, 2); !errors.Is(err, context.Canceled) || !session.Outcome.Interrupted {
		t.Fatalf("%v, %+v", err, session.Outcome)
	}
	resumed, err = Open(s, session.ID)
	must(t, err)
	return resumed
}

func TestANewStudyIsStoredAndResumed(t *testing.T) {
	s, p := withCountdown(t)
	session := stopAfterTwo(t, s, p)
	if _, err := session.Extend(study.More{Confirm: new(int)}); !hint.IsUsage(err) {
		t.Errorf("it has no way to be extended, and says: %v", err)
	}
	if hasWork, err := session.Extend(study.More{}); !hasWork || err != nil {
		t.Errorf("it has work: %v, %v", hasWork, err)
	}
	must(t, runUntil(t, s, session, 0))
	e, err := s.Load(session.ID)
	must(t, err)
	if e.State() != record.Finished || len(record.Values(e.Runs, trial.Time)) != 5 || e.Took() == 0 {
		t.Errorf("%s after %d runs in %s", e.State(), len(e.Runs), e.Took())
	}
}

func TestANewStudyIsNotResumedWithAnotherProgram(t *testing.T) {
	s, p := withCountdown(t)
	session := stopAfterTwo(t, s, p)
	must(t, os.WriteFile(p.Target.Command[0], []byte("#!/bin/sh\ntrue\n"), 0o700))
	err := runUntil(t, s, session, 0)
	if err == nil || !strings.Contains(err.Error(), "has changed") || !strings.Contains(hint.Steps(err)[0], "start a new countdown") {
		t.Errorf("%v", err)
	}
	e, err := s.Load(session.ID)
	must(t, err)
	if session.Outcome != nil || len(e.Runs) != 2 || e.State() != record.Stopped {
		t.Errorf("the session has %+v, and the store is %s with %d runs", session.Outcome, e.State(), len(e.Runs))
	}
}

func TestAResumeNeedsTheSameRequests(t *testing.T) {
	s, p := withCountdown(t)
	session := stopAfterTwo(t, s, p)
	session.Program.RequestsHash = "of the files as they were"
	if err := runUntil(t, s, session, 0); err == nil || !strings.Contains(err.Error(), "--targets or --body have changed") {
		t.Errorf("%v", err)
	}
}

func TestARefusedResumeShowsNoneOfItsWarnings(t *testing.T) {
	s, p := withCountdown(t)
	session := stopAfterTwo(t, s, p)
	session.Warnings = []string{"Confirmation began afresh."}
	must(t, os.Remove(p.Target.Command[0]))
	var said messages
	if err := session.Run(t.Context(), Options{Secrets: redact.New(nil), Screen: &said}); err == nil || len(said.all) > 0 {
		t.Errorf("%v, after %v", err, said.all)
	}
	must(t, session.Close())
}

type messages struct {
	screen
	all []study.Message
}

func (m *messages) Say(message study.Message) { m.all = append(m.all, message) }

func TestHashesOfImagesAreStoredWhole(t *testing.T) {
	s, p := withCountdown(t)
	hashes := map[string]string{"r.example.com/token-service:1": strings.Repeat("3fa9", 16)}
	session, err := New(s, &record.Experiment{Plan: p, ImagePrograms: maps.Clone(hashes)})
	must(t, err)
	must(t, runUntil(t, s, session, 0))
	resumed, err := Open(s, session.ID)
	must(t, err)
	if !maps.Equal(resumed.ImagePrograms, hashes) || len(resumed.Withheld) > 0 {
		t.Errorf("%v, without %v", resumed.ImagePrograms, resumed.Withheld)
	}
	must(t, resumed.Close())
}
