package record

import (
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// A Conclusion is what the runs of a comparison show. It is computed from them, and not stored.
// Every ratio is the new side over the old, and is nil where there are too few pairs.
type Conclusion struct {
	// Verdict is [Faster], [Slower], [Same] or [Inconclusive]. It is Slower if any case is.
	Verdict Verdict `json:"verdict"`
	// Ratio is the geometric mean of the cases'. Metric names what those are of: the objective, or else a latency.
	Ratio  *stats.Interval `json:"ratio"`
	Metric string          `json:"metric"`
	// Margin is the share within which a change counts as [Same].
	Margin float64 `json:"margin"`
	// Cases has an entry for each of the plan's, in the same order.
	Cases []CaseResult `json:"cases"`
	// Needed is the further time that would settle what is inconclusive, or zero if that is not known.
	Needed time.Duration `json:"-"`
	// Method says in whole sentences how the pairs were run and judged.
	Method   []string `json:"method,omitempty"`
	Warnings []string `json:"warnings"`
}

// A CaseResult is the conclusion on one [Case].
type CaseResult struct {
	Name    string          `json:"name"`
	Verdict Verdict         `json:"verdict"`
	Ratio   *stats.Interval `json:"ratio"`
	Pairs   int             `json:"pairs"`
	// Pairing is how those pairs were made, and Obstacle why that was not a sharper way.
	Pairing  trial.Pairing `json:"pairing,omitempty"`
	Obstacle Obstacle      `json:"obstacle,omitempty"`
	// Only is the side that alone has the case. It does not count toward the comparison's verdict.
	Only SideName `json:"only,omitempty"`
	// Failed lists the sides on which it could not be run. Its verdict, and the whole one, is then not Faster or Same.
	Failed []SideName `json:"failed,omitempty"`
	// Gate is [Passed], [Slower] or [Inconclusive], or empty if the plan has no gate.
	Gate Verdict `json:"gate,omitempty"`
	// Breaks lists the constraints that the new side was shown to break, and MayBreak those that are in doubt.
	Breaks   []string `json:"breaks,omitempty"`
	MayBreak []string `json:"may_break,omitempty"`
	// OutputDiffers says how the new side's output, answers or exit status differ from the old side's, if they do.
	OutputDiffers string `json:"output_differs,omitempty"`
	// Metrics begins with the one that the verdict and the Ratio are of.
	Metrics []MetricChange `json:"metrics,omitempty"`
}

// A MetricChange is one metric's typical value on both sides.
type MetricChange struct {
	Name  string          `json:"name"`
	Unit  space.Unit      `json:"unit"`
	Old   float64         `json:"old"`
	New   float64         `json:"new"`
	Ratio *stats.Interval `json:"ratio,omitempty"`
}

// Failed reports whether something could not be run.
func (c *Conclusion) Failed() bool {
	return slices.ContainsFunc(c.Cases, func(r CaseResult) bool { return len(r.Failed) > 0 })
}

// FailsGate reports whether a case breaks a constraint or the gate, which may be nil. A strict gate must be shown to hold.
func (c *Conclusion) FailsGate(g *Gate) bool {
	strict := g != nil && g.Strict
	if !slices.ContainsFunc(c.Cases, func(r CaseResult) bool { return r.Only == "" }) {
		return strict
	}
	return slices.ContainsFunc(c.Cases, func(r CaseResult) bool {
		unsure := r.Gate != Passed || len(r.MayBreak) > 0
		return r.Only == "" && (r.Gate == Slower || len(r.Breaks) > 0 || strict && unsure)
	})
}

// A ProfileGrowth is what a CPU profile of each side shows of a case that is slower. It is a lead, and not evidence.
type ProfileGrowth struct {
	Case string `json:"case"`
	// Functions has those that grew by more than the profiles' noise, the most first.
	Functions []FunctionTime `json:"functions"`
}

// A FunctionTime is the CPU time that each side spent in a function itself, as a share of all the old side's.
type FunctionTime struct {
	Name string  `json:"name"`
	Old  float64 `json:"old"`
	New  float64 `json:"new"`
}
