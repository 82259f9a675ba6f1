package rank_test

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/rank"
)

// scale multiplies the time of each run by a factor, and judges the pairs again.
func scale(e *record.Experiment, factor func(record.Run) float64) {
	for _, r := range e.Runs {
		if r.Succeeded() {
			r.Result.Metrics[trial.Time] *= factor(r)
		}
	}
	before, after := record.Pairs(e.Confirmation())
	ratio := stats.Pair(record.Values(before, trial.Time), record.Values(after, trial.Time)).Ratio(stats.Alpha)
	e.Outcome.Ratio = &ratio
}

// rival returns an experiment like [sample.Improved] that recommends GOGC=800, which takes so many
// times as long as GOGC=400. Its machine is slower by the factor drift.
func rival(factor, drift float64) *record.Experiment {
	e := sample.Improved()
	e.ID, e.Outcome.Candidate = "b07c5d10", space.Settings{"GOGC": "800"}
	scale(e, func(r record.Run) float64 {
		if r.Candidate {
			return factor * drift
		}
		return drift
	})
	return e
}

func with(e *record.Experiment, change func(*record.Experiment)) *record.Experiment {
	change(e)
	return e
}

func variant(name string) *record.Experiment {
	return with(sample.Variants()[name], func(e *record.Experiment) { e.ID = "b07c5d10" })
}

func TestRank(t *testing.T) {
	type experiment = record.Experiment
	const sweep = "cd /src/indexer && gotune sweep --knob GOGC=400,800 --baseline GOGC=400 --minimize time --cpus 1.5 --memory 512MiB -- ./indexer data/$"
	otherBaseline := func(e *experiment) { e.Outcome.Space[0].Baseline = "50" }
	otherHost := func(e *experiment) { e.Host.Name = "ci-8" }
	for name, c := range map[string]struct {
		other *experiment
		want  string
	}{
		"larger gain":      {rival(0.7, 1), "^b07c5d10 has the better answer.*" + sweep},
		"slower machine":   {rival(0.7, 1.8), "^b07c5d10 has the better answer"},
		"unrecorded input": {rival(0.7, 100), "^b07c5d10 looks better, but .* that baseline measured time"},
		"faster machine":   {rival(1, 0.5), "^Their runs do not show.*overlap.*" + sweep},
		"smaller gain":     {rival(1.2, 1), "^3fa9c21e has the better answer"},
		"second machine":   {with(rival(0.7, 1), otherHost), "^b07c5d10 looks better.*two machines"},
		"other baseline":   {with(rival(1, 0.5), otherBaseline), "^b07c5d10 looks better, but that is not proved.*may be the machine's.*" + sweep},
		"close values":     {with(rival(1, 1.01), otherBaseline), "^Their runs do not show"},
		"nothing shared":   {with(with(rival(1, 0.5), otherBaseline), otherHost), "cannot be ranked.*two machines"},
		"same answer":      {variant("improved"), "^Neither is better.*GOGC=400"},
		"refuted":          {variant("no-gain"), "cannot be ranked.*They disagree.*GOGC=400,unset"},
		"found nothing":    {with(variant("no-gain"), func(e *experiment) { e.Outcome.Candidate = nil }), "^3fa9c21e has the better.*b07c5d10 keeps the baseline"},
		"broken baseline":  {variant("infeasible"), "cannot be ranked.*whether the baseline"},
		"infeasible":       {with(variant("infeasible"), otherBaseline), "^3fa9c21e has the better.*found no settings"},
		"inconclusive":     {variant("inconclusive"), "cannot be ranked.*gotune resume b07c5d10 --confirm 40"},
		"stopped":          {variant("stopped"), "cannot be ranked.*has stopped.*gotune resume b07c5d10$"},
		"running":          {variant("running"), "cannot be ranked.*still running"},
		"itself":           {sample.Improved(), "one experiment twice"},
		"another build":    {with(rival(0.7, 1), func(e *experiment) { e.Program.Hash = "0" }), "same work.*SHA-256.*gotune sweep"},
		"another input":    {with(rival(0.7, 1), func(e *experiment) { e.Plan.Target.Stdin = "big" }), "one program, but not on the same work.*Stdin.*--stdin big"},
		"another goal":     {with(rival(0.7, 1), func(e *experiment) { e.Plan.Objective.Metric = trial.CPU }), "same goal.*--minimize cpu"},
		"another quota":    {with(rival(0.7, 1), func(e *experiment) { e.Plan.Limits.CPUs = 4 }), "same conditions.*CPU limit.*--cpus 4"},
		"a stricter check": {with(rival(0.7, 1), func(e *experiment) { e.Plan.Target.SameOutput = true }), "^b07c5d10 has the better answer"},
	} {
		r := rank.Rank(sample.Improved(), c.other)
		if got := strings.Join([]string{r.Headline, r.Reason, r.Advice, r.Command}, " "); !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s: got %s\nwant %s", name, got, c.want)
		}
		if swapped := rank.Rank(c.other, sample.Improved()); swapped.Headline != r.Headline {
			t.Errorf("%s: in the other order, %s", name, swapped.Headline)
		}
	}
}

func TestServicesAreRankedUnderLikeLoads(t *testing.T) {
	loaded := func(rate float64) func(*record.Experiment) {
		return func(e *record.Experiment) {
			s := trial.NewService()
			s.URL, s.Headers, s.Warmup = "http://127.0.0.1:{port}/", []string{"Accept: */*"}, 0
			s.Rate, s.Saturation, s.MaxDuration = rate, rate/trial.SaturationShare, trial.Lengthening*s.Duration
			e.Plan.Target.Service = s
		}
	}
	for rate, want := range map[float64]string{620: "b07c5d10 has the better answer.", 900: "The two cannot be ranked."} {
		r := rank.Rank(with(sample.Improved(), loaded(600)), with(rival(0.7, 1), loaded(rate)))
		if r.Headline != want || !regexp.MustCompile(`--url \S+ --rate \d00 --header 'Accept: \*/\*' --warmup-time 0s -- ./indexer`).MatchString(r.Command) {
			t.Errorf("at %g a second: %+v", rate, r)
		}
	}
}

func TestASweepOfBenchmarksKeepsTheBuildFlags(t *testing.T) {
	bench := func(e *record.Experiment) {
		e.Plan.Target.Benchmark = &trial.Benchmark{Pattern: "Parse", Package: "./query", Dir: "/src", BuildFlags: "-tags 'a b'"}
	}
	r := rank.Rank(with(sample.Improved(), bench), with(rival(0.7, 1), bench))
	if !strings.HasPrefix(r.Command, "cd /src && ") || !strings.HasSuffix(r.Command, " -tags 'a b' --bench Parse ./query") {
		t.Error(r.Command)
	}
}

func TestASweepIsNotGivenAsWholeIfItLacksAnOption(t *testing.T) {
	setup := func(e *record.Experiment) { e.Plan.Target.Setup = "make data" }
	r := rank.Rank(with(sample.Improved(), setup), with(rival(0.7, 1), setup))
	if r.Command != "gotune sweep --knob GOGC=400,800 --baseline GOGC=400" || !strings.Contains(r.Advice, "give this sweep the program") {
		t.Errorf("%+v", r)
	}
}

func TestHigherIsBetterWhenMaximizing(t *testing.T) {
	maximize := func(e *record.Experiment) { e.Plan.Objective.Maximize = true }
	for _, baseline := range []string{"", "50"} {
		b := with(rival(2, 1), maximize)
		b.Outcome.Space[0].Baseline = baseline
		if r := rank.Rank(with(sample.Improved(), maximize), b); !strings.HasPrefix(r.Headline, b.ID) {
			t.Errorf("with the baseline %q: %s", baseline, r.Headline)
		}
	}
}

// Two answers are equally good, and the machine's speed changes between the experiments.
func TestDriftAndNoiseRarelyMakeAWinner(t *testing.T) {
	const tries = 200
	random, winners := rand.New(rand.NewPCG(1, 2)), 0
	noisy := func(e *record.Experiment) {
		scale(e, func(record.Run) float64 { return math.Exp(0.1 * random.NormFloat64()) })
	}
	for range tries {
		a, b := with(sample.Improved(), noisy), with(rival(1, 0.5+random.Float64()), noisy)
		if strings.HasSuffix(rank.Rank(a, b).Headline, "has the better answer.") {
			winners++
		}
	}
	if winners > tries/20 {
		t.Errorf("%d winners in %d", winners, tries)
	}
}
