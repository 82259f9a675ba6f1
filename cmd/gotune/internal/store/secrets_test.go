package store

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
)

func TestAnUploadLosesItsSecrets(t *testing.T) {
	s, e := open(t, t.TempDir()), sample.Improved()
	e.Plan.Target.Command, e.Runs[3].Result.Output = []string{"app", "--password", "s3cret"}, "s3cret is wrong"
	_, err := s.Receive(Part{Experiment: e, Revision: 1, Total: len(e.Runs)})
	check(t, err)
	h, _, err := s.readPart(e.ID, 0, -1)
	check(t, err)
	if text, _ := json.Marshal(h); strings.Contains(string(text), "s3cret") || h.Runs[3].Result.Output != "REDACTED is wrong" {
		t.Errorf("stored as %s", text)
	}
}

func TestAnOldFailureKeepsItsReasonAndItsOrdinaryWords(t *testing.T) {
	e := sample.Improved()
	e.Failure = "the baseline failed: exit status 1\n  main.go:112 +0x1d4 at 2026-01-02T10:00:00Z: connection refused with tr0ub4dor"
	maskOldOutput(e)
	if want := "the baseline failed: exit status 1\n  main.go:112 +0x1d4 at 2026-01-02T10:00:00Z: connection refused with REDACTED"; e.Failure != want || e.Runs[0].Result.Output != "" {
		t.Errorf("got %q, and %q for a run with no output", e.Failure, e.Runs[0].Result.Output)
	}
}

func TestSaveMasksTheEnvironmentsSecrets(t *testing.T) {
	t.Setenv("DB_PASSWORD", "tr0ub4dor")
	s, e := open(t, t.TempDir()), sample.Improved()
	e.Runs[3].Result.Output = "tr0ub4dor is wrong"
	keep(t, s, e)
	e.Runs[3].Result.Output = "REDACTED is wrong"
	holds(t, s, e)
}
