package machine

import (
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestKnobWhoseOldValueIsUnknownIsNamed(t *testing.T) {
	dir := t.TempDir()
	warnings := func(outcome *record.Outcome) (all string) {
		e := &record.Experiment{Outcome: outcome}
		e.Plan.Target.Scripts = []trial.Script{{Knob: "cache", Set: "set", Get: "get"}, {Knob: "pool", Set: "set", Baseline: "4"}}
		m := &machine{Options: backend.Options{Experiment: e, Dir: dir, Warn: func(text string) { all += text }}}
		m.warnOfUnloggedKnobs()
		return all
	}
	killed, stopped := warnings(nil), warnings(&record.Outcome{Interrupted: true})
	if !strings.Contains(killed, "set cache back") || strings.Contains(killed, "pool") || stopped != "" {
		t.Errorf("after a kill: %q; after an interrupt: %q", killed, stopped)
	}
	if _, err := local.OpenUndoLog(dir); err != nil || warnings(nil) != "" {
		t.Errorf("with an undo log: %q, %v", warnings(nil), err)
	}
}

func TestTheRunnerCanEnforceEveryCellsLimits(t *testing.T) {
	cells := []record.Cell{{Settings: space.Settings{}}, {Settings: space.Settings{trial.CPULimit: "0.5"}}, {Settings: space.Settings{trial.CPULimit: "2"}}}
	if got := widestLimits(record.Plan{Sweep: &record.Sweep{Cells: cells}}); got.CPUs != 0.5 {
		t.Errorf("a runner for %+v", got)
	}
}
