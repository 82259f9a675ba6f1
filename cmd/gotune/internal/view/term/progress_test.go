package term_test

import (
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func TestWhatARunLeavesInTheLogAndOnATerminal(t *testing.T) {
	e := &record.Experiment{Plan: record.Plan{
		Objective: trial.Objective{Metric: trial.Time}, Constraints: []trial.Constraint{{Metric: trial.CPU, Bound: 3}},
	}}
	for _, c := range []struct {
		result trial.Result
		want   string
		stays  bool
	}{
		{trial.Result{Status: trial.OK, Metrics: map[string]float64{trial.Time: 1.5, trial.CPU: 2.5, trial.RSS: 20 * space.MiB}}, "time 1.50 s, cpu 2.50 s, rss 20.0 MiB", false},
		{trial.Result{Status: trial.Outrun, Reason: "slow"}, "cut short: slow", false},
		{trial.Result{Status: trial.Crashed, Reason: "exit status 1"}, "failed: exit status 1", true},
	} {
		ran := func(s term.Screen) error {
			term.NewMeter(s).RunFinished(e, record.Run{Result: c.result})
			return nil
		}
		log, terminal := printed(t, term.Screen{}, ran), printed(t, term.Screen{Width: 80}, ran)
		if !strings.Contains(log, c.want) || strings.Contains(terminal, c.want) != c.stays {
			t.Errorf("%s: %q in a log, and %q on a terminal", c.result.Status, log, terminal)
		}
	}
}

func TestTheLeadersChangeNeedsABaseline(t *testing.T) {
	for _, compared := range []bool{true, false} {
		line := printed(t, term.Screen{Width: 120}, func(s term.Screen) error {
			leader := &record.Forecast{Settings: space.Settings{space.GOGC: "50"}, Ratio: 1.4}
			m := term.NewMeter(s)
			m.RunFinished(sample.Improved(), record.Run{Result: trial.Result{Status: trial.OK}})
			m.Progress(study.Progress{Leader: leader, Compared: compared})
			return nil
		})
		if !strings.Contains(line, "best: GOGC=50") || strings.Contains(line, "+40%") != compared {
			t.Errorf("compared %v: %q", compared, line)
		}
	}
}

func TestProgressCannotDriveTheTerminal(t *testing.T) {
	const eraseLine = "\r\x1b[K"
	for _, text := range sample.Texts() {
		for _, width := range []int{0, 200} {
			out := printed(t, term.Screen{Width: width}, func(s term.Screen) error {
				m := term.NewMeter(s)
				m.Step(text)
				m.RunFinished(sample.Improved(), record.Run{Result: trial.Result{Status: trial.Crashed, Reason: text}})
				return nil
			})
			if out = strings.ReplaceAll(out, eraseLine, ""); shell.Printable(out) != out {
				t.Errorf("%q gives %q at width %d", text, out, width)
			}
		}
	}
}
