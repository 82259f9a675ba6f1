package cli

import (
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

func TestKnobWhoseOriginalIsUnknownIsNamed(t *testing.T) {
	s, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	claim, err := s.New()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = claim.Release() }()
	warnings := func(outcome *record.Outcome) string {
		e := &record.Experiment{Outcome: outcome}
		e.Plan.Target.Scripts = []trial.Script{{Knob: "cache", Set: "set", Get: "get"}, {Knob: "pool", Set: "set", Baseline: "4"}}
		(&sitting{e: e, claim: claim}).checkScripts()
		return strings.Join(e.Warnings, "\n")
	}
	if killed, stopped := warnings(nil), warnings(&record.Outcome{Interrupted: true}); !strings.Contains(killed, "set cache back") || strings.Contains(killed, "pool") || stopped != "" {
		t.Errorf("after a kill: %q; after an interrupt: %q", killed, stopped)
	}
	if _, err := local.OpenUndoLog(claim.Dir()); err != nil || warnings(nil) != "" {
		t.Errorf("with a file of debts: %q, %v", warnings(nil), err)
	}
}
