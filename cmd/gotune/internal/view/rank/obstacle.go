package rank

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// obstacle says why the two cannot be ranked, if there is a reason, and what to run instead.
func obstacle(a, b answer) (r Ranking, found bool) {
	r.Headline = unranked
	differing := slices.DeleteFunc(Setups(a.Experiment, b.Experiment), func(row Row) bool { return !row.Differs })
	work, goal := namesOf(differing, isWork), namesOf(differing, func(path string) bool { return isGoal(a.Plan, path) })
	conditions := namesOf(differing, isCondition)
	if foundRatesDiffer(a.Experiment, b.Experiment) {
		conditions = strings.TrimPrefix(conditions+", Rate that was found", ", ")
	}
	open := slices.IndexFunc([]answer{a, b}, func(x answer) bool { return !x.isConcluded() })

	switch {
	case a.ID == b.ID:
		return Ranking{Headline: "This is one experiment twice.", Advice: "Tick two different ones in the list."}, true
	case a.Plan.IsLab() && b.Plan.IsLab():
		r.Reason = "A lab study describes Go's runtime, and recommends no settings."
		r.Advice = "To compare two versions of Go, run one study with both."
		r.Command = "gotune lab " + shell.Quote(b.Plan.Sweep.Study) + " --go OLD,NEW"
	case a.Plan.Study() == record.CompareStudy || b.Plan.Study() == record.CompareStudy:
		r.Reason = "A comparison of two versions recommends no settings, and its runs pair only with each other."
		r.Advice, r.Command = "To compare two other versions, name them.", "gotune compare OLD NEW --bench REGEX"
	case namesOf(differing, isProgram) != "":
		r.Reason = "They did not measure the same work. What differs: " + work + "."
		r.Advice = "To compare two programs or arguments, make them the values of a knob, so that they run in the same rounds."
		r.Command = "gotune sweep --knob PROGRAM=./old,./new -- {PROGRAM}"
	case open >= 0:
		r.Reason, r.Advice, r.Command = noAnswer([]answer{a, b}[open])
	case work != "":
		r.Reason = "They ran one program, but not on the same work. What differs: " + work + "."
		r.Advice, r.Command = runAlike(a, b)
	case goal != "":
		r.Reason = "They did not have the same goal. What differs: " + goal + "."
		r.Advice, r.Command = runAlike(a, b)
	case conditions != "":
		r.Reason = "They did not run under the same conditions, and a gain may not carry over. What differs: " + conditions + "."
		r.Advice, r.Command = runAlike(a, b)
	default:
		return Ranking{}, false
	}
	return r, true
}

// foundRatesDiffer reports whether gotune chose two loads that are further apart than the noise of
// finding a server's highest throughput.
func foundRatesDiffer(a, b *record.Experiment) bool {
	const usualSpread = 1.1
	if !hasFoundRate(a) || !hasFoundRate(b) {
		return false
	}
	x, y := a.Plan.Target.Service.Rate, b.Plan.Target.Service.Rate
	return max(x, y) > usualSpread*min(x, y)
}

// noAnswer says why an experiment recommends nothing yet, and how to take it further.
func noAnswer(a answer) (reason, advice, command string) {
	switch state := a.State(); {
	case state == record.Running:
		return a.ID + " is still running.", "This page will change when it has finished.", ""
	case state != record.Finished:
		reason = fmt.Sprintf("%s has %s before its verdict.", a.ID, state)
	case a.Plan.Sweep != nil:
		reason = a.ID + " is a sweep, which measures and recommends nothing."
		advice = "To prove its best cells, add this to 'gotune tune' with the same knobs and program, and compare the result."
		return reason, advice, "--from " + a.ID
	default:
		reason = fmt.Sprintf("%s has proved no answer: it is %s.", a.ID, a.verdict)
	}
	r := report.New(a.Experiment)
	if r.TooSmallToProve() {
		return reason, "Its difference is too small to prove, so keep its baseline, or repeat it on a quieter machine.", a.Invocation
	}
	if command = r.Next(); command == "" {
		return reason, "Go on with it where it was run.", "gotune resume " + a.ID
	}
	return reason, "Go on with it.", command
}

// runAlike says how to judge both answers by b's goal, and under its conditions.
func runAlike(a, b answer) (advice, command string) {
	if a.holds() && b.holds() && a.settings.Key() != b.settings.Key() {
		return rematch(b, a)
	}
	return "Repeat " + b.ID + " with what differs set as in " + a.ID + ".", b.Invocation
}

// namesOf lists the rows at the paths that match, for a sentence.
func namesOf(rows []Row, matches func(path string) bool) string {
	var names []string
	for _, row := range rows {
		if matches(row.path) {
			names = append(names, row.Name)
		}
	}
	return strings.Join(names, ", ")
}

// within reports whether path is one of the given ones, or below it.
func within(path string, parents ...string) bool {
	return slices.ContainsFunc(parents, func(p string) bool { return path == p || strings.HasPrefix(path, p+".") })
}

// isProgram reports whether a setting decides which program runs.
func isProgram(path string) bool {
	return within(path, "program", "target.command", "target.build", "target.benchmark", "kube.image", "kube.variants")
}

// isWork reports whether a setting decides what a run does. All of a target does, but for the parts
// that only look at a run's output or come after it.
func isWork(path string) bool {
	return isProgram(path) || within(path, "target", "each", "piped_input") && !isCondition(path) &&
		!within(path, "target.metrics", "target.check", "target.same_output", "target.changes_output", "target.accept_exit", "target.teardown")
}

// isGoal reports whether a setting decides what counts as better.
func isGoal(p record.Plan, path string) bool {
	metric, isMetric := strings.CutPrefix(path, "target.metrics.")
	return within(path, "objective", "constraints", "growth", "limits.prices") || isMetric && slices.Contains(p.Metrics(), metric)
}

// isCondition reports whether a setting decides what a run has to work with.
func isCondition(path string) bool {
	return within(path, "limits.cpus", "limits.memory", "limits.enforce", "machine", "kube.template_hash", "target.service.rate")
}
