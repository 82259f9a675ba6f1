package term

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/verify"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// Verification writes what became of advice. Of a fleet, the workloads that have not taken it get a line each.
func (s Screen) Verification(r *verify.Result) error {
	var blocks [][]string
	var others []string
	for _, c := range r.Workloads {
		if c.Observed == nil && len(r.Workloads) > 1 {
			others = append(others, s.paint("", s.wrap(oneLine(c.Name+": "+c.Summary))))
		} else {
			blocks = append(blocks, s.check(c)...)
		}
	}
	if more := len(others) - maxFleetRows; more > 0 {
		others = append(others[:maxFleetRows], fmt.Sprintf("and %d more; --json lists them all", more))
	}
	return s.write(append(blocks, others, s.prose(yellow, "warning: ", r.Warnings)))
}

func (s Screen) check(c verify.Check) [][]string {
	st := bold
	switch c.Outcome {
	case verify.AsPredicted, verify.Better:
		st = green
	case verify.Worse:
		st = red
	}
	heading := fmt.Sprintf("%s: %s. %s", c.Name, strings.ReplaceAll(string(c.Outcome), "-", " "), c.Summary)
	rows := [][]string{{"", "advised", "found"}}
	for _, setting := range c.Settings {
		rows = append(rows, []string{setting.Name, setting.Advised, cmp.Or(setting.Found, "unknown")})
	}
	blocks := [][]string{{s.paint(st, s.wrap(oneLine(heading)))}}
	if len(rows) > 1 {
		blocks = append(blocks, s.dimHeading(table(rows, 1)))
	}
	if c.Observed != nil && c.Predicted != nil {
		blocks = append(blocks, s.dimHeading(table(besidePrediction(*c.Predicted, *c.Observed), 1)))
	}
	var findings []string
	for _, f := range c.Findings {
		findings = append(findings, s.paint(red, s.wrap(oneLine(fmt.Sprintf("%s (%s): %s", f.Severity, f.Code, f.Text)))))
	}
	return append(blocks, findings)
}

func besidePrediction(p advice.Prediction, after verify.After) [][]string {
	cell := func(v advice.Value, format func(float64) string) string {
		if number, known := v.Finite(); known {
			return format(number)
		}
		return "unknown"
	}
	cpu := "unknown"
	if p.CPU != nil {
		cpu = fmt.Sprintf("%s (%s)", report.Percent(p.CPU.Estimate), report.PredictedRange(*p.CPU))
	}
	return [][]string{
		{"", "predicted", "observed"},
		{"cpu at like load", cpu, cell(after.CPU, report.Percent)},
		{"collections at like load", report.Percent(p.Cycles), cell(after.Cycles, report.Percent)},
		{"peak rss", cell(p.RSS, space.Bytes.Format), cell(after.RSS, space.Bytes.Format)},
		{"load, by allocation", "", cell(after.Load, report.Percent)},
	}
}
