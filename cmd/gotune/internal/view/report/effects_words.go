package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// describeEffects says what the runs show of each knob. It starts from the verdict, so that no
// knob of a confirmed candidate is said to do nothing.
func (v *tuneView) describeEffects() string {
	var sentences, unsplit, lone, idle, untested []string
	o := v.outcome
	if o.Verdict == record.Improved && o.Ratio != nil {
		verb := "changes"
		if len(o.Candidate) > 1 {
			verb = "together change"
		}
		sentences = append(sentences, fmt.Sprintf("%s %s %s %s, as confirmed.", Describe(o.Candidate), verb, v.metric, v.report.Change().phrase()))
	}
	for _, f := range v.effects {
		found := v.describeContrasts(f)
		if f.trend != 0 {
			found = append(found, v.describeTrend(f))
		}
		dead := v.describeDead(f)
		sentences = slices.Concat(sentences, found, dead)
		_, picked := o.Candidate[f.knob.Name]
		switch {
		case len(found) > 0 || len(f.shown()) > 0:
		case picked && o.Verdict.Recommends():
			if len(o.Candidate) > 1 && o.Verdict == record.Improved {
				unsplit = append(unsplit, f.knob.Name)
			}
		case slices.ContainsFunc(f.contrasts, func(c contrast) bool { return c.lone }):
			lone = append(lone, f.knob.Name)
		case len(dead) > 0:
		case len(f.contrasts) == 0:
			untested = append(untested, f.knob.Name)
		default:
			idle = append(idle, f.knob.Name)
		}
	}
	if o.Verdict == record.Rescued {
		sentences = slices.Insert(sentences, 0, Describe(o.Candidate)+" is recommended because the baseline "+o.Broken+".")
	}
	if len(unsplit) > 0 {
		sentences = append(sentences, "The runs do not tell how much of the gain is due to "+either(unsplit)+".")
	}
	if len(lone) > 0 {
		sentences = append(sentences, "The only sign that "+either(lone)+" matters is a single bad run, which may have stalled.")
	}
	if len(idle) > 0 {
		sentences = append(sentences, "No effect of "+either(idle)+" shows above the noise.")
	}
	if len(untested) > 0 {
		sentences = append(sentences, "No two finished runs differ only in "+either(untested)+", so the effect cannot be told apart.")
	}
	return strings.Join(sentences, " ")
}

// describeContrasts states a knob's best and worst change from the baseline, and its largest
// change elsewhere if that tells something new.
func (v *tuneView) describeContrasts(f *effect) (sentences []string) {
	var gains, losses, elsewhere []contrast
	for _, c := range f.shown() {
		switch {
		case c.from != v.baseline:
			elsewhere = append(elsewhere, c)
		case v.gains(c.from, c.to):
			gains = append(gains, c)
		default:
			losses = append(losses, c)
		}
	}
	for _, side := range [][]contrast{gains, losses} {
		if len(side) > 0 && (side[0].to != v.candidate || v.outcome.Verdict != record.Improved) {
			sentences = append(sentences, v.describeContrast(f, side[0]))
		}
	}
	for _, c := range elsewhere {
		alike := losses
		if v.gains(c.from, c.to) {
			alike = gains
		}
		if len(alike) == 0 {
			return append(sentences, v.describeContrast(f, c))
		}
	}
	return sentences
}

func (v *tuneView) describeContrast(f *effect, c contrast) string {
	subject := f.name(c.to)
	if c.from == v.baseline && len(v.varied) > 1 {
		subject += " alone"
	}
	text := fmt.Sprintf("%s changed %s %s", subject, v.metric, v.change(c.from, c.to).phrase())
	if c.from != v.baseline {
		text += " against " + f.name(c.from)
	}
	if others := v.others(c.to, f.index); others != "" {
		text = "With " + others + ", " + text
	}
	switch {
	case v.judged(c.from, c.to):
	case len(c.to.values) == 1 && !v.gains(c.from, c.to): // a stall may have added to it
		text += " in a single run"
	default:
		text += " in the search"
	}
	if v.gains(c.from, c.to) {
		text += v.reservation(c.to)
	}
	sameAlone := func(alone contrast) bool {
		return alone.from == v.baseline && !alone.shown && !alone.lone && f.name(alone.to) == f.name(c.to)
	}
	if slices.ContainsFunc(f.contrasts, sameAlone) {
		text += "; alone it showed no change"
	}
	return text + "."
}

// reservation returns the clause that keeps a gain by s from being read as advice. It is empty if
// the verdict recommends s, or a setting that did at least as well.
func (v *tuneView) reservation(s *setting) string {
	switch objection := v.objection(s); {
	case objection != "":
		return ", but " + objection
	case v.outcome.Verdict.Recommends() && v.candidate.finished() && !v.better(s.mean, v.candidate.mean):
		return ""
	case v.baseline.finished() && !v.gains(v.baseline, s):
		return ", but is no better than the baseline"
	}
	return ", which is not confirmed"
}

func (v *tuneView) describeTrend(f *effect) string {
	direction := "rise"
	if f.trend < 0 {
		direction = "fall"
	}
	return fmt.Sprintf("Allowing for the other knobs, %s tended to %s in the search as %s went from %s to %s.",
		v.metric, direction, f.knob.Name, f.labels[0], f.labels[len(f.labels)-1])
}

// describeDead names a knob's values with which no run succeeded, unless another knob explains that.
func (v *tuneView) describeDead(f *effect) []string {
	var labels []string
	var runs []record.Run
	for _, d := range v.dead[f.index] {
		if d.excuse == "" {
			labels = append(labels, f.labels[d.level])
			runs = append(runs, d.runs...)
		}
	}
	if len(labels) == 0 {
		return nil
	}
	subject := "Every run"
	if len(runs) == 1 {
		subject = "The only run"
	}
	return []string{fmt.Sprintf("%s with %s=%s %s.", subject, f.knob.Name, either(labels), ending(runs))}
}

// either joins words as in "a, b or c".
func either(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
