package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// usualMargin is the change within which two sides are the same, unless a gate is tighter.
	usualMargin = 0.02
	// A change must be this share of the margin to be called slower, or faster. Noise often halves a
	// loss as large as the margin, and that must not then pass for the same.
	leastLoss, leastGain = 0.25, 0.5
	// leastPairs is the fewest that give a verdict.
	leastPairs = 3
	// A change has been sized once twice its standard error is under sizeWithin, or under sizeShare of itself.
	sizeWithin, sizeShare = 0.01, 0.05
	// latencyShare is the part of a service's error rate that goes to its latency.
	latencyShare = 0.1
)

func margin(p record.Plan) float64 {
	if gate := p.Comparison.Gate; gate != nil && gate.Margin > 0 {
		return min(gate.Margin, usualMargin)
	}
	return usualMargin
}

// compared counts the cases that both sides have. They share the error rate equally.
func compared(p record.Plan) (n int) {
	for _, c := range p.Comparison.Cases {
		if c.Only == "" {
			n++
		}
	}
	return max(n, 1)
}

// A standing is how far an early look has taken a case.
type standing int

const (
	inDoubt standing = iota
	// unsized means that the verdict is known, but the change only roughly.
	unsized
	settled
)

// lookEarly returns what the last early look showed. Only such looks decide who gets runs: any
// other would favour the moments at which a case looks clear by luck.
func (h *history) lookEarly() standing {
	looks := stats.EarlyLooks(h.counted.len())
	if len(looks) == 0 {
		return inDoubt
	}
	p := h.counted.first(looks[len(looks)-1])
	r := h.judge(p, stats.EarlyLevel)
	switch {
	case r.Verdict == record.Inconclusive || r.Gate == record.Inconclusive || len(r.MayBreak) > 0:
		return inDoubt
	case p.len() < h.counted.len() || h.needsChecking():
		return unsized
	case r.Verdict != record.Same &&
		2*h.grouped(p, r.Metrics[0].Name).StdErr() > max(sizeWithin, sizeShare*distance(r.Ratio.Estimate)):
		return unsized
	}
	return settled
}

// distance returns how far a ratio is from no change, on the scale of the pairs' differences.
func distance(ratio float64) float64 {
	if ratio <= 0 {
		return 1 - ratio
	}
	return math.Abs(math.Log(ratio))
}

// judge returns what some of the counted pairs show, at an error rate that all cases share.
func (h *history) judge(p pairs, level float64) record.CaseResult {
	r := record.CaseResult{
		Name: h.Plan.CaseName(h.index), Verdict: record.Inconclusive, Failed: h.failed,
		Pairs: p.len(), Pairing: h.pairing, Obstacle: h.runs.Obstacle(), OutputDiffers: h.outputDiffers(),
	}
	gate := h.Plan.Comparison.Gate
	if gate != nil {
		r.Gate = record.Inconclusive
	}
	if len(h.failed) > 0 || p.len() == 0 {
		return r
	}
	level /= float64(compared(h.Plan))
	latencyLevel := 0.0
	if h.Plan.Comparison.Latency != "" {
		// Only one end of the latency's interval can give a verdict.
		level, latencyLevel = (1-latencyShare)*level, 2*latencyShare*level
	}
	r.Metrics = h.changes(p, level)
	r.Breaks, r.MayBreak = h.breaks(r.Metrics)
	if p.len() < leastPairs || r.Metrics[0].Ratio == nil {
		r.Metrics[0].Ratio = nil
		return r
	}
	r.Ratio = r.Metrics[0].Ratio
	if h.pairing != trial.Plain && h.disagree(widenLevel) {
		cover(r.Ratio, h.plain.of(h.Plan.Objective.Metric))
	}
	if h.pairing == trial.InTurns { // a command's far pairs may be rare stalls of its own
		cover(r.Ratio, p.of(h.Plan.Objective.Metric))
	}
	cost := asCost(*r.Ratio, h.Plan.Objective)
	mayWait := h.weighLatency(&r, &cost, p, latencyLevel)
	r.Verdict = verdict(cost, margin(h.Plan))
	if (h.moreVoid || mayWait || h.gainsByFailing(r, cost)) && r.Verdict != record.Slower {
		r.Verdict = record.Inconclusive
	}
	switch {
	case gate == nil:
	case cost.Low > 1+gate.Margin:
		r.Gate = record.Slower
	case cost.High <= 1+gate.Margin && !h.moreVoid && !mayWait:
		r.Gate = record.Passed
	}
	return r
}

// cover widens an interval to hold the mean ratio of some pairs.
func cover(r *stats.Interval, p stats.Paired) {
	mean := p.Ratio(stats.Alpha).Estimate
	r.Low, r.High = min(r.Low, mean), max(r.High, mean)
}

// weighLatency puts the latency in the objective's place, in r and in cost, if it is shown to have grown by more than
// that and by more than the margin. It reports whether that is only suspected.
func (h *history) weighLatency(r *record.CaseResult, cost *stats.Interval, p pairs, level float64) (suspected bool) {
	name := h.Plan.Comparison.Latency
	g := h.grouped(p, name)
	if g.Len() < leastPairs {
		return false
	}
	latency, beyond := h.change(p, name, level), max(cost.Estimate, 1+margin(h.Plan))
	if latency.Ratio.Low <= beyond {
		return g.Ratio(suspectLevel).Low > beyond
	}
	others := slices.DeleteFunc(r.Metrics, func(c record.MetricChange) bool { return c.Name == name })
	r.Metrics, r.Ratio = slices.Insert(others, 0, latency), latency.Ratio
	*cost = stats.Interval{Estimate: r.Ratio.Estimate, Low: r.Ratio.Low, High: max(r.Ratio.High, cost.High)}
	return false
}

// gainsByFailing reports whether the new side's cost may be so low because some of its runs or requests fail.
func (h *history) gainsByFailing(r record.CaseResult, cost stats.Interval) bool {
	return h.failsInSharp && verdict(cost, margin(h.Plan)) == record.Faster ||
		slices.ContainsFunc(h.Plan.Constraints, func(c trial.Constraint) bool {
			return c.Metric == trial.Errors && slices.Contains(r.Breaks, c.String())
		})
}

// asCost turns a ratio of rates into one of the time that the same work takes.
func asCost(r stats.Interval, objective trial.Objective) stats.Interval {
	if !objective.Maximize {
		return r
	}
	return stats.Interval{Estimate: 1 / max(r.Estimate, 0), Low: 1 / max(r.High, 0), High: 1 / max(r.Low, 0)}
}

func verdict(cost stats.Interval, margin float64) record.Verdict {
	switch {
	case cost.Low > 1 && cost.Estimate >= 1+leastLoss*margin:
		return record.Slower
	case cost.High < 1 && cost.Estimate <= 1-leastGain*margin:
		return record.Faster
	case cost.Low >= 1-margin && cost.High <= 1+margin:
		return record.Same
	}
	return record.Inconclusive
}

// changes returns each metric, the objective first. Turns measure the others as well as plain pairs
// do. The other pairings do not: a short round's memory, for one, is not the benchmark's.
func (h *history) changes(p pairs, level float64) []record.MetricChange {
	objective := h.Plan.Objective.Metric
	changes := []record.MetricChange{h.change(p, objective, level)}
	if h.pairing != trial.InTurns {
		p = h.plain.first(min(h.plain.len(), max(p.len(), evidencePairs)))
	}
	if p.len() == 0 {
		return changes
	}
	for _, name := range slices.Sorted(maps.Keys(p.before[0].Result.Metrics)) {
		if name != objective && p.of(name).Len() > 0 {
			c := h.change(p, name, level)
			if c.Old == 0 && c.New != 0 || c.Ratio != nil && saysNothing(*c.Ratio) {
				c.Ratio = nil
			}
			changes = append(changes, c)
		}
	}
	return changes
}

// saysNothing reports whether an interval allows both half and twice as much, as one from two pairs may.
func saysNothing(r stats.Interval) bool { return r.Low < 0.5 && r.High > 2 }

func (h *history) change(p pairs, metric string, level float64) record.MetricChange {
	before, after := p.before.Values(metric), p.after.Values(metric)
	c := record.MetricChange{Name: metric, Unit: h.Unit(metric), Old: stats.GeoMean(before), New: stats.GeoMean(after)}
	if g := h.grouped(p, metric); g.Len() >= 2 {
		ratio := h.coverOneOff(g.Ratio(level), metric)
		if c.Ratio = &ratio; stats.AllPositive(before) && stats.AllPositive(after) {
			c.New = c.Old * ratio.Estimate // so that the three figures agree
		}
	}
	return c
}

// undiluted returns the share of a change in a benchmark's iterations that shows in its sec/op. The rest is hidden by a
// one-off cost.
func (h *history) undiluted() float64 {
	const least = 0.001
	return max(1-h.Plan.Comparison.Cases[h.index].OneOff, least)
}

// coverOneOff widens a metric's interval to hold the ratio of the iterations alone, if both sides have the same one-off
// cost. Where that is half of the time, +1% to +3% becomes +1% to +6%.
func (h *history) coverOneOff(r stats.Interval, metric string) stats.Interval {
	share, direction := h.undiluted(), trial.Objective{Maximize: metric == "MB/s"}
	if share == 1 || metric != trial.SecPerOp && !direction.Maximize {
		return r
	}
	r = asCost(r, direction)
	r.Low, r.High = min(r.Low, max(1+(r.Low-1)/share, r.Low*share)), max(r.High, 1+(r.High-1)/share)
	return asCost(r, direction)
}

// breaks returns the constraints that the new side is shown to break, and those that are in doubt.
func (h *history) breaks(changes []record.MetricChange) (broken, doubtful []string) {
	for _, bound := range h.Plan.Constraints {
		i := slices.IndexFunc(changes, func(c record.MetricChange) bool { return c.Name == bound.Metric })
		if i < 0 {
			continue
		}
		c := changes[i]
		holds, fails := bound.Absolute(c.Old).Holds(c.New), !bound.Absolute(c.Old).Holds(c.New)
		// Every service has this bound, which two equal sides could never be shown to keep.
		noMoreErrors := bound.Metric == trial.Errors && bound.Bound == 1
		switch {
		case !bound.Relative && bound.PerRun():
			fails = slices.ContainsFunc(h.runs, func(r *record.Run) bool { return r.Candidate && !bound.Holds(r.Result.MeasuredRSS()) })
		case !bound.Relative || c.Old == 0:
		case c.Ratio == nil:
			holds, fails = noMoreErrors, false
		default:
			low, high := bound.Holds(c.Ratio.Low), bound.Holds(c.Ratio.High)
			holds, fails = low && high || noMoreErrors, !low && !high
		}
		if fails {
			broken = append(broken, bound.String())
		} else if !holds {
			doubtful = append(doubtful, bound.String())
		}
	}
	return broken, doubtful
}

// outputDiffers says how the new side's work differs from the old side's, or is "".
func (h *history) outputDiffers() string {
	after := h.outputs(true)
	if len(after) == 0 || len(after[0].Cases) > 0 {
		return ""
	}
	return strings.ReplaceAll(differs(after[len(after)-1], h.outputs(false), false), "the baseline", "the old side")
}

// differs says how a run's work differs from that of others, or returns "". If wary is set, a new
// complaint on stderr is enough.
func differs(r trial.Result, others []trial.Result, wary bool) string {
	var printed []*work.Output
	var answers []*work.Responses
	for _, other := range others {
		if other.Printed != nil {
			printed = append(printed, other.Printed)
		} else {
			answers = append(answers, other.Answers)
		}
	}
	switch {
	case len(others) == 0:
	case !slices.ContainsFunc(others, func(other trial.Result) bool { return other.ExitStatus == r.ExitStatus }):
		return fmt.Sprintf("the exit status is %d, and the baseline's %d", r.ExitStatus, others[0].ExitStatus)
	case r.Answers != nil:
		return r.Answers.Differs(answers)
	case r.Printed != nil && wary:
		return cmp.Or(r.Printed.Differs(printed), r.Printed.Suspect(printed))
	case r.Printed != nil:
		return r.Printed.Differs(printed)
	}
	return ""
}
