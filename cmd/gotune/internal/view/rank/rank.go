package rank

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// leastGap is the ratio between two intervals below which they count as touching. A metric with no
	// noise has intervals of no width, which rounding alone would part.
	leastGap = 1.001
	// leastRuns is how many runs each side needs before it counts that they lie apart. Two sets of three
	// from one distribution do so one time in ten, which is why that is only ever said to look better.
	leastRuns = 3
	// mostDrift is the ratio by which one baseline may differ between two experiments through the
	// machine's load. More suggests a change that no plan records, as of an input file.
	mostDrift = 2
)

// A Ranking says whose answer is better, or why that cannot be said.
type Ranking struct {
	// Headline is the finding in a sentence, and Reason what it rests on.
	Headline, Reason string
	// Advice says how to find out, and Command is the shell line for that. Either may be empty.
	Advice, Command string
}

const (
	unranked  = "The two cannot be ranked."
	undecided = "Their runs do not show which is better."
)

// Rank compares what two experiments say to run.
func Rank(first, second *record.Experiment) Ranking {
	a, b := answerOf(first), answerOf(second)
	if r, found := obstacle(a, b); found {
		return r
	}
	r := rankAnswers(a, b)
	if a.holds() && b.holds() && a.settings.Key() != b.settings.Key() {
		r.Advice, r.Command = rematch(a, b)
	} else if r.Headline == unranked {
		r.Advice, r.Command = "Repeat one of them, to see which it bears out.", b.Invocation
	}
	return r
}

// rankAnswers ranks two concluded searches of one program, with one goal, under the same conditions.
func rankAnswers(a, b answer) Ranking {
	sameBaseline := a.baseline.Key() == b.baseline.Key()
	switch {
	case !a.holds() && !b.holds():
		return Ranking{Headline: "Neither is better.", Reason: "Neither found settings that keep to the constraints."}
	case a.holds() && b.holds() && a.settings.Key() == b.settings.Key():
		return Ranking{Headline: "Neither is better.", Reason: "Both come to the same answer: " + a.name() + "."}
	case sameBaseline && a.baselineHolds() != b.baselineHolds():
		return Ranking{Headline: unranked, Reason: "They disagree on whether the baseline that they share keeps to the constraints."}
	}
	for _, order := range [][2]answer{{a, b}, {b, a}} {
		winner, other := order[0], order[1]
		refuted := !other.verdict.Recommends() && len(other.Confirmation()) > 0 && other.candidate.Key() == winner.settings.Key()
		if refuted && winner.verdict.Recommends() {
			reason := fmt.Sprintf("They disagree: %s recommends %s, which %s put to the same test and does not recommend.", winner.ID, winner.name(), other.ID)
			return Ranking{Headline: unranked, Reason: reason}
		}
		if !other.holds() {
			reason := fmt.Sprintf("In its runs %s kept to the constraints, and %s found no settings that do.", winner.name(), other.ID)
			return Ranking{Headline: winner.ID + " has the better answer.", Reason: reason}
		}
	}
	if sameBaseline && a.gain != nil && b.gain != nil {
		return rankByGain(a, b)
	}
	return rankByValue(a, b)
}

// rankByGain compares the gains over a shared baseline. Each comes from pairs, so the machine's drift
// cancels in it. Asking that the intervals do not overlap is stricter than a test of their difference.
func rankByGain(a, b answer) Ranking {
	if a.Plan.Objective.Maximize != (a.gain.Estimate > b.gain.Estimate) {
		a, b = b, a
	}
	reason := fmt.Sprintf("Against the baseline that they share, %s, and %s.", a.describeGain(), b.describeGain())
	if a.gain.High*leastGap >= b.gain.Low && b.gain.High*leastGap >= a.gain.Low {
		return Ranking{Headline: undecided, Reason: reason + " The intervals overlap."}
	}
	reason += " That ranks their gains, each from its own pairs of runs."
	if a.Host.Name != b.Host.Name {
		return Ranking{Headline: a.ID + " looks better.", Reason: reason + " But they ran on two machines, and a gain may not carry over."}
	}
	if max(a.before, b.before) > mostDrift*min(a.before, b.before) {
		metric := a.Plan.Objective.Metric
		shown := a.Unit(metric).Align(a.before, b.before)
		reason += fmt.Sprintf(" But that baseline measured %s %s in the first and %s in the second, so the input, "+
			"the environment or the machine's load has changed.", metric, shown[0], shown[1])
		return Ranking{Headline: a.ID + " looks better, but that is not proved.", Reason: reason}
	}
	return Ranking{Headline: a.ID + " has the better answer.", Reason: reason}
}

// rankByValue compares the measurements themselves, in which any drift of the machine remains.
func rankByValue(a, b answer) Ranking {
	const noShared = "They have no gain over a shared baseline to compare"
	switch {
	case a.Host.Name != b.Host.Name:
		return Ranking{Headline: unranked, Reason: noShared + ", and they ran on two machines."}
	case min(len(a.values), len(b.values)) < leastRuns:
		return Ranking{Headline: undecided, Reason: noShared + ", and too few runs of their answers."}
	}
	if a.Plan.Objective.Maximize != (stats.GeoMean(a.values) > stats.GeoMean(b.values)) {
		a, b = b, a
	}
	reason := fmt.Sprintf("%s, and %s.", a.describeValues(), b.describeValues())
	if slices.Max(a.values) >= slices.Min(b.values) && slices.Max(b.values) >= slices.Min(a.values) {
		return Ranking{Headline: undecided, Reason: reason + " Their runs overlap."}
	}
	return Ranking{
		Headline: a.ID + " looks better, but that is not proved.",
		Reason:   reason + " Each run of the first beat each of the second. But they were not made in pairs, so the gap may be the machine's.",
	}
}
