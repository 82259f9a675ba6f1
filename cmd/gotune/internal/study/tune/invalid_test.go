package tune_test

import (
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestAnInvalidSampleIsTakenAgain(t *testing.T) {
	for name, c := range map[string]struct {
		// invalid says whether the best setting's nth sample is.
		invalid func(n int, confirming bool) bool
		want    string
	}{
		"now and then":       {func(n int, _ bool) bool { return n%6 == 0 }, "b"},
		"always":             {func(int, bool) bool { return true }, "c"},
		"in every other one": {func(n int, confirming bool) bool { return confirming && n%2 == 0 }, "c"},
	} {
		r, n := modes(0.02, 1, 0.4, 0.7), 0
		r.Plan.Runs = 12
		r.alter = func(s trial.Spec, result *trial.Result) {
			if s.Settings["MODE"] == "b" {
				if c.invalid(n, len(r.Runs) >= r.Plan.Runs) {
					*result = trial.Result{Status: trial.Invalid, Reason: "invalid"}
				}
				n++
			}
		}
		if o := r.finish(t); o.Verdict != record.Improved || o.Candidate["MODE"] != c.want {
			t.Errorf("%s: %+v", name, o)
		}
	}
}
