package tune

import (
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

func TestPercentileThatIsTheTimeOutIsNamed(t *testing.T) {
	for share, want := range map[float64]bool{0: false, 0.005: false, 0.02: true} {
		s := newInspector(newSubject(&study.State{Experiment: &record.Experiment{}, Say: func(study.Message) {}}))
		s.Plan.Target.Service = trial.NewService()
		s.Plan.Constraints = []trial.Constraint{{Metric: trial.P99, Bound: 1.1, Relative: true}}
		s.inspectWindow(record.Run{Stage: record.Baseline, Result: trial.Result{
			Status: trial.OK, Window: &trial.Window{Requests: 5000}, Metrics: map[string]float64{trial.Errors: share},
		}})
		if s.topics["failures"] != want {
			t.Errorf("with %g of the requests failing: %q", share, s.warnings)
		}
	}
}
