package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/lab"
)

// A Term is a word that a report uses, explained for a reader who has not seen the manual.
type Term struct{ Name, Meaning string }

func (t Term) String() string { return t.Name + ": " + t.Meaning + "." }

// glossary holds the words that mean the same in every report.
var glossary = []Term{
	{"baseline", "the program with the settings that it runs with today"},
	{"candidate", "the settings that the search picked, to be tested against the baseline"},
	{"fresh pair", "one new run of the baseline and one of the candidate, made after the search so that its luck does not count"},
	{"95% interval", "the range in which the true change very likely lies; if it includes no change, none is proved"},
	{"constraint", "a bound that a setting must keep to be recommended, such as on memory"},
	{"peak RSS", "the most physical memory that the program held at once"},
	{"live heap", "the memory that the program still uses after a garbage collection"},
	{"GOGC", "by how many percent the heap may grow between garbage collections; Go's default is 100"},
	{"GOMAXPROCS", "how many threads may run Go code at once"},
	{"GOMEMLIMIT", "a soft memory limit, near which Go collects garbage more often"},
	{"Universal Scalability Law", "a curve that predicts where more threads stop helping"},
}

// Terms returns the words that the report's answer uses: the general ones, and then [Report.Key].
func (r *Report) Terms() (terms []Term) {
	text := strings.ToLower(strings.Join(slices.Concat([]string{r.Summary}, slices.Concat(r.Table()...), r.notes, r.Warnings), " "))
	for _, t := range glossary {
		if strings.Contains(text, strings.ToLower(t.Name)) {
			terms = append(terms, t)
		}
	}
	if r.Versus != nil {
		terms = append(terms, Term{"change", "the new side against the old; that of " + r.Versus.Metric + " decides the verdict"})
	}
	if r.Ratio != nil && len(r.Metrics) > 1 {
		terms = append(terms, Term{"change", "that of " + r.Objective.Metric + " decides the verdict; the others have no interval, and may be noise"})
	}
	return append(terms, r.key...)
}

// Key explains the rows and columns that are peculiar to this kind of experiment.
func (r *Report) Key() []Term { return r.key }

// keyOf returns the key to a report that is otherwise complete.
func keyOf(e *record.Experiment, r *Report) (key []Term) {
	rows := r.Table()
	if rows == nil {
		return nil
	}
	// add explains a row or a column, if the table has it and the user has not given the name to a metric.
	add := func(label, name, meaning string) {
		inRows := slices.ContainsFunc(rows, func(row []string) bool { return len(row) > 0 && row[0] == label })
		if (inRows || slices.Contains(rows[0], label)) && !e.Plan.Target.Defines(label) {
			key = append(key, Term{name, meaning})
		}
	}
	switch {
	case r.Study != nil:
		workloads := lab.Workloads(e.Plan.Sweep.Cells)
		for _, name := range slices.Sorted(maps.Keys(workloads)) {
			key = append(key, Term{name, workloads[name]})
		}
		key = append(key, Term{"cell", "one row, run once in each round"},
			Term{"1.20x (1.10 to 1.31)", "a ratio within rounds that allows for unusually slow runs, and its 95% interval"})
	case r.Sweep != nil:
		key = append(key, Term{"cell", "one row, run once in each round"}, Term{"reference", "the cell that others are compared with"})
		add("±", "±", "how uncertain the figure before it is")
		add("user", "real, user, system", "elapsed time, and CPU time in the program and in the kernel")
		add("efficiency", "efficiency", "the speed-up as a share of a perfect one")
	case e.Plan.Target.Service != nil:
		add(trial.P50, "p50 to p99.9", "the latency that this percentage of requests stays under")
		add(trial.Throughput, trial.Throughput, "requests answered in a second")
		add(trial.CPU, trial.CPU, "CPU time in the window, which is the measured part of a run")
		add(trial.Collections, trial.Collections, "garbage collections in the window, not in the whole run")
		if r.Runs.Soak > 0 {
			key = append(key, Term{"soak", "a longer run that looks for leaks"})
		}
	case e.Plan.Target.Benchmark != nil:
		add(trial.Time, "time, cpu", "of the whole benchmark process, not of one operation")
	}
	add(trial.Throttled, trial.Throttled, "the share of the CPU quota's periods in which the kernel paused the program")
	add(trial.Cost, trial.Cost, "the price of the CPU and memory limits")
	return key
}
