package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/internal/policy"
)

// An Experiment is one whole job. Everything in it follows from its plan, its host and its runs, so one that
// was stopped can go on from its runs.
type Experiment struct {
	ID      string        `json:"id"`
	Created time.Time     `json:"created"`
	Plan    Plan          `json:"plan"`
	Program trial.Program `json:"program"`
	Host    Host          `json:"host"`
	// Gotune is the version that began the experiment, or empty if that build had none.
	Gotune string `json:"gotune,omitempty"`
	// Invocation is the shell line that repeats the experiment, with its seed and without its secrets.
	Invocation string `json:"invocation,omitempty"`
	// Warnings are those that came up before the first run.
	Warnings []string `json:"warnings,omitempty"`
	Runs     []Run    `json:"runs,omitempty"`
	// ConfirmFrom is the first run that may count toward the confirmation. A test keeps its error rate only if
	// its length was fixed before it began, so one that is to be longer starts afresh from here.
	ConfirmFrom int `json:"confirm_from,omitempty"`
	// Unfinished says that the budget ended the search.
	Unfinished bool `json:"unfinished,omitempty"`
	// SettledAt is the number of runs after which the search saw no use in more, or zero.
	SettledAt int `json:"settled_at,omitempty"`
	// PipedInput identifies what was piped into gotune, once a run has turned out to read it.
	PipedInput string `json:"piped_input,omitempty"`
	// ImagePrograms holds, for a sweep on a cluster, the SHA-256 of the program in each image that has run.
	ImagePrograms map[string]string `json:"image_programs,omitempty"`
	// Pending are the batches that have been asked for and have not ended. Launched is the highest batch number.
	Pending  []Batch `json:"flights,omitempty"`
	Launched int     `json:"launched,omitempty"`
	// Standing is where the experiment stood at its last run. It serves while there is no outcome.
	Standing Standing `json:"standing,omitzero"`
	// Outcome is nil until the experiment has ended or been interrupted.
	Outcome *Outcome `json:"outcome,omitempty"`
	// Failure is the error that stopped the experiment, if one did.
	Failure string `json:"failure,omitempty"`
	// AdviceHeader is set for stored advice, and lacks its workloads: use [Experiment.Advice].
	AdviceHeader *advice.Record `json:"advice,omitempty"`

	// Live says that a process is at work on the experiment, and Uploaded that it came from another machine's
	// store. Only the store that holds it can know either, so no document can claim them.
	Live, Uploaded bool `json:"-"`
}

// A Standing is how far an experiment has got.
type Standing struct {
	// Most is what the runs will come to unless confirmation stops early.
	Most   int       `json:"most,omitempty"`
	Leader *Forecast `json:"leader,omitempty"`
}

// A Stage is the part of an experiment that a run belongs to.
type Stage string

// The stages, in order.
const (
	Warmup   Stage = "warmup"
	Baseline Stage = "baseline"
	Search   Stage = "search"
	// Soak is a service's one long run under a candidate, and the baseline's if that showed something new.
	Soak    Stage = "soak"
	Confirm Stage = "confirm"
	// Single is one side alone, after the pairs, to see how often it stalls.
	Single Stage = "single"
	// Recheck is the baseline, after a run that was ended halfway.
	Recheck Stage = "recheck"
)

// Traced reports whether a search's runs of this stage have the GC trace on. Those that a verdict rests on do not.
func (s Stage) Traced() bool { return s != Confirm && s != Single }

// aside reports whether the stage's runs belong neither to the search nor to a pair.
func (s Stage) aside() bool { return s == Soak || s == Single || s == Recheck }

// A Run is one finished trial.
type Run struct {
	// Index is the run's place in the experiment, from 0.
	Index int   `json:"index"`
	Stage Stage `json:"stage"`
	// Input is its place among the plan's inputs, from 0.
	Input int `json:"input,omitempty"`
	// Settings holds every knob that was set. Candidate is false for the baseline's half of a confirmation pair.
	Settings  space.Settings `json:"settings"`
	Candidate bool           `json:"candidate,omitempty"`
	// Pair numbers a confirmation pair from 1, out of the Planned pairs that were fixed before the first.
	// Allowed is the experiment's RunLimit at the time: an experiment that is given more goes back to searching.
	Pair    int `json:"pair,omitempty"`
	Planned int `json:"planned,omitempty"`
	Allowed int `json:"allowed,omitempty"`
	// Case and Layout are indexes into a comparison's cases, and into the layouts of the run's side.
	Case   int `json:"case,omitempty"`
	Layout int `json:"layout,omitempty"`
	// Pairing is how the run's pair was made. Obstacle is set on the run after which its case kept to plain pairs.
	Pairing  trial.Pairing `json:"pairing,omitempty"`
	Obstacle Obstacle      `json:"obstacle,omitempty"`
	// Attempt counts the candidates that confirmation rejected before this run's.
	Attempt int       `json:"attempt,omitempty"`
	Started time.Time `json:"started"`
	// Took is the real time that the run took from the budget, with all that surrounds the measured part.
	Took   time.Duration `json:"took"`
	Result trial.Result  `json:"result"`
	// Node is the cluster's node that it ran on, and Batch numbers its pod.
	Node  string `json:"node,omitempty"`
	Batch int    `json:"batch,omitempty"`
	// Workload is all that a run of the stage [Advised] holds.
	Workload *advice.Workload `json:"workload,omitempty"`
}

// Succeeded reports whether the run gave a result.
func (r Run) Succeeded() bool { return r.Result.Status == trial.OK }

// Killed reports whether the run was ended halfway, for its time or its memory.
func (r Run) Killed() bool {
	ended := slices.Contains([]trial.Status{trial.TimedOut, trial.OutOfMemory, trial.Outrun}, r.Result.Status)
	return ended && r.Result.Cause != trial.NotKilled
}

// Void reports whether the run says nothing of its settings: the program marked its sample invalid, or a service fell
// behind its load. A hiccup of the machine can cause either.
func (r Run) Void() bool {
	return r.Result.Status == trial.Invalid || r.Result.Status == trial.Overloaded
}

// A Batch is runs that have been asked for, to be made one after another on one machine.
type Batch struct {
	// Number counts from 1. It is zero where there is only ever one batch at a time.
	Number int `json:"number"`
	// Runs have no results yet.
	Runs []Run `json:"runs"`
	// Node, if set, is the machine that they should have.
	Node string `json:"node,omitempty"`
	// ConfirmFrom is what the experiment's was. Pairs that were begun for one test do not count toward the next.
	ConfirmFrom int `json:"confirm_from,omitempty"`
}

// Last returns the batch's last run, which tells what the batch is for. Those before it may be warm-ups.
func (b Batch) Last() Run { return b.Runs[len(b.Runs)-1] }

// A Verdict is an experiment's answer.
type Verdict string

// The verdicts.
const (
	// Improved means that fresh runs showed the candidate to be better.
	Improved Verdict = "improved"
	// Rescued means that the baseline is killed or breaks a constraint, and the candidate holds.
	Rescued Verdict = "rescued"
	// Infeasible means that nothing tried holds.
	Infeasible Verdict = "infeasible"
	// NoGain means keep what you have.
	NoGain Verdict = "no-gain"
	// Inconclusive means that more runs would tell.
	Inconclusive Verdict = "inconclusive"
	// Unconfirmed means that confirmation was skipped or interrupted.
	Unconfirmed Verdict = "unconfirmed"
)

// An Outcome is what an experiment concluded.
type Outcome struct {
	Verdict     Verdict `json:"verdict"`
	Interrupted bool    `json:"interrupted,omitempty"`
	// Space and Constraints are the ones in force, with the automatic knobs and the memory guard.
	Space       space.Space        `json:"space"`
	Constraints []trial.Constraint `json:"constraints,omitempty"`
	// Broken says why the baseline does not hold, and Rejected why the candidate failed its confirmation.
	Broken   string `json:"broken,omitempty"`
	Rejected string `json:"rejected,omitempty"`
	// Candidate is the search's pick: the settings in it that differ from the baseline.
	Candidate space.Settings `json:"candidate"`
	// Ratio is the objective, candidate over baseline, from confirmation runs alone. Level is the error rate
	// that its interval was drawn at, which is below 5% to pay for the looks.
	Ratio *stats.Interval `json:"ratio"`
	Level float64         `json:"level,omitempty"`
	// Metric is that of a comparison's [Conclusion].
	Metric string `json:"metric,omitempty"`
	// Absolute goes with a Ratio against a baseline of zero or less, for lists, which read no runs.
	Absolute *AbsoluteChange `json:"absolute,omitempty"`
	// PairsNeeded says how many pairs would settle an inconclusive verdict.
	PairsNeeded int `json:"pairs_needed,omitempty"`
	// Expected is what the search's model expected of the candidate. MoreMemory is what it expects of the best
	// setting that only the memory guard rules out, if that is better.
	Expected   *Forecast `json:"expected,omitempty"`
	MoreMemory *Forecast `json:"more_memory,omitempty"`
	// NextStep is what it expects of the setting that takes the next more memory than the candidate, if that is better.
	NextStep *Forecast `json:"next_step,omitempty"`
	// Growth is what the candidate is predicted to take on a larger input. Leak is set in its place, and in that of
	// Headroom, for a service whose live heap never stopped growing.
	Growth *Growth `json:"growth,omitempty"`
	Leak   *Leak   `json:"leak,omitempty"`
	// OwnGOGC says that the program sets GOGC in its code where the variable is unset.
	OwnGOGC bool `json:"own_gogc,omitempty"`
	// Headroom is how far the live heap can grow under the candidate, where that is known.
	Headroom *Headroom `json:"headroom,omitempty"`
	// Inputs has an entry for each of several. Ratio is then their geometric mean, and the bound on RSS and the predictions
	// above are those of the input that takes most memory.
	Inputs []InputOutcome `json:"inputs,omitempty"`
	// Profiles holds what CPU profiles show of a comparison's slower cases.
	Profiles []ProfileGrowth `json:"profiles,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
}

// A Forecast is the search's belief about one setting. It is never evidence of a gain.
type Forecast struct {
	// Settings holds the ones that differ from the baseline.
	Settings space.Settings `json:"settings"`
	// Ratio is the objective over the baseline's.
	Ratio float64 `json:"ratio"`
	RSS   int64   `json:"rss"`
	// Grown is the peak RSS that is predicted on the larger input, if there is one and that is known. Outgrows says
	// that the setting does not hold there.
	Grown    int64 `json:"grown,omitempty"`
	Outgrows bool  `json:"outgrows,omitempty"`
	// Objection says why it does not, as a phrase that follows "it". It may be empty.
	Objection string `json:"objection,omitempty"`
	// Runs counts the search's runs of this setting. With none, the forecast is pure prediction.
	Runs int `json:"runs"`
}

// An AbsoluteChange holds both sides' mean objective where the baseline's is zero or less, so that a percentage
// would mean nothing.
type AbsoluteChange struct {
	From float64    `json:"from"`
	To   float64    `json:"to"`
	Unit space.Unit `json:"unit"`
}

// AbsoluteChange returns the change in the confirmation's pairs, or nil if a ratio can state it.
func (e *Experiment) AbsoluteChange() *AbsoluteChange {
	metric := e.Plan.Objective.Metric
	baseline, candidate := Pairs(e.Confirmation())
	from := Mean(baseline, metric)
	if len(baseline) == 0 || from > 0 {
		return nil
	}
	return &AbsoluteChange{From: from, To: Mean(candidate, metric), Unit: e.Unit(metric)}
}

// BaselineFinished reports whether a run of the baseline gave the objective. If none did, a forecast's ratio is to nothing.
func (e *Experiment) BaselineFinished() bool {
	return len(Values(e.Stage(Baseline), e.Plan.Objective.Metric)) > 0
}

// Stage returns the runs of the given stages, in order.
func (e *Experiment) Stage(stages ...Stage) []Run {
	var runs []Run
	for _, r := range e.Runs {
		if slices.Contains(stages, r.Stage) {
			runs = append(runs, r)
		}
	}
	return runs
}

// Tried returns the search's runs of the baseline with exactly these changes.
func (e *Experiment) Tried(changes space.Settings) []Run {
	baseline := e.Stage(Baseline)
	if len(baseline) == 0 {
		return nil
	}
	key := baseline[0].Settings.With(changes).Key()
	return slices.DeleteFunc(e.Stage(Search), func(r Run) bool { return r.Settings.Key() != key })
}

// MeasuredPeak returns the highest RSS in any run that succeeded with these whole settings.
func (e *Experiment) MeasuredPeak(settings space.Settings) (peak float64) {
	key := settings.Key()
	for _, r := range e.Runs {
		if r.Result.Status == trial.OK && r.Settings.Key() == key {
			peak = max(peak, r.Result.MeasuredRSS())
		}
	}
	return peak
}

// Confirmation returns the runs that judge the current candidate: the last attempt's.
func (e *Experiment) Confirmation() []Run {
	runs := e.Attempts()
	for len(runs) > 0 && runs[0].Attempt != runs[len(runs)-1].Attempt {
		runs = runs[1:]
	}
	return runs
}

// Attempts returns the confirmation runs since the search last ended. Those from before it was given more runs,
// or before ConfirmFrom, are left out.
func (e *Experiment) Attempts() []Run {
	start := len(e.Runs)
	for start > max(e.ConfirmFrom, 0) && (e.Runs[start-1].Stage == Confirm || e.Runs[start-1].Stage.aside()) {
		start--
	}
	return slices.DeleteFunc(slices.Clone(e.Runs[start:]), func(r Run) bool { return r.Stage.aside() })
}

// WorthResuming reports whether a stopped experiment has runs that starting again would lose.
func (e *Experiment) WorthResuming() bool { return len(e.Runs) >= 2 }

// RunLimit returns the most runs before confirmation: the plan's, or fewer if the search has settled.
func (e *Experiment) RunLimit() int { return cmp.Or(e.SettledAt, e.Plan.Runs) }

// SearchRuns counts the runs that [Experiment.RunLimit] bounds: the warm-ups, the baseline and the search.
func (e *Experiment) SearchRuns() (n int) {
	for _, r := range e.Runs {
		if r.Stage != Confirm && !r.Stage.aside() {
			n++
		}
	}
	return n
}

// Sides parts confirmation runs into the baseline's and the candidate's.
func Sides(runs []Run) (baseline, candidate []Run) {
	for _, r := range runs {
		if r.Candidate {
			candidate = append(candidate, r)
		} else {
			baseline = append(baseline, r)
		}
	}
	return baseline, candidate
}

// Pairs returns the confirmation pairs in which both runs succeeded: baseline[i] goes with candidate[i].
func Pairs(runs []Run) (baseline, candidate []Run) {
	for i := 1; i < len(runs); i++ {
		if a, b := runs[i-1], runs[i]; a.Pair == b.Pair && a.Input == b.Input && a.Result.Status == trial.OK && b.Result.Status == trial.OK {
			if a.Candidate {
				a, b = b, a
			}
			baseline, candidate = append(baseline, a), append(candidate, b)
		}
	}
	return baseline, candidate
}

// Values returns a metric of each run that succeeded and has it.
func Values(runs []Run, metric string) []float64 {
	var values []float64
	for _, r := range runs {
		if v, ok := r.Result.Metrics[metric]; ok && r.Result.Status == trial.OK {
			values = append(values, v)
		}
	}
	return values
}

// Unit returns the unit of one of the experiment's metrics.
func (e *Experiment) Unit(metric string) space.Unit {
	unit := trial.UnitOf(metric)
	for i := 0; unit == space.Number && i < len(e.Runs); i++ {
		if _, ok := e.Runs[i].Result.Metrics[metric]; ok {
			return e.Runs[i].Result.Units[metric]
		}
	}
	return unit
}

// Limits returns the CPU quota and the memory limit that runs are known to be under: the tighter of the plan's
// and the host's. Zero means none.
func (e *Experiment) Limits() (cpus float64, memory int64) { return e.LimitsUnder(nil) }

// LimitsUnder is [Experiment.Limits] for a run whose settings may hold limits.
func (e *Experiment) LimitsUnder(settings space.Settings) (cpus float64, memory int64) {
	l := e.Plan.Limits.Under(settings)
	return policy.Tightest(l.CPUs, e.Host.CPUQuota), policy.Tightest(l.Memory, e.Host.MemoryLimit)
}

// Took returns the real time that the runs have taken from the budget.
func (e *Experiment) Took() (total time.Duration) {
	for _, r := range e.Runs {
		total += r.Took
	}
	return total
}
