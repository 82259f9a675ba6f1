package search

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// oneKnob is a program whose time and MiB of RSS depend on the number N, with 1% noise.
func oneKnob(t *testing.T, text, baseline string, truth func(n float64) (seconds, mib float64)) *simulate.Problem {
	t.Helper()
	k, err := space.ParseKnob("N=" + text)
	if err != nil {
		t.Fatal(err)
	}
	k.Baseline = baseline
	return &simulate.Problem{
		Knobs: space.Space{k}, CPUs: 2, Cap: space.GiB, Noise: simulate.Noise(0.01, 0, 1),
		Truth: func(s space.Settings) simulate.Truth {
			n, _ := k.Number(s["N"])
			seconds, mib := truth(n)
			return simulate.Truth{Seconds: seconds, RSS: mib * space.MiB}
		},
	}
}

func picked(l *loop, c Choice) float64 {
	n, _ := l.Space[0].Number(l.Space.Baseline().With(c.Best.Settings)["N"])
	return n
}

func TestBayesBeatsRandomOnDrawnPrograms(t *testing.T) {
	for name, c := range map[string]struct {
		family func(uint64) *simulate.Problem
		most   float64
	}{"server": {simulate.Server, 0.04}, "pipeline": {simulate.Pipeline, 0.15}} {
		var ours, atRandom []float64
		for seed := range uint64(4) {
			p := c.family(seed)
			ours = append(ours, p.Regret(newLoop(p, 35).best().Best.Settings))
			l := newLoop(p, 35)
			l.search(random{l.Problem}, l.Runs)
			atRandom = append(atRandom, p.Regret(Pick(l.Problem, l.history).Best.Settings))
		}
		if a, b := stat.Mean(ours, nil), stat.Mean(atRandom, nil); a > c.most || a >= b {
			t.Errorf("%s: regret %.3f, and %.3f at random", name, a, b)
		}
	}
}

func TestAChoiceFollowsFromTheHistoryAlone(t *testing.T) {
	l := newLoop(simulate.Pipeline(1), 16)
	l.best()
	for i := 3; i < len(l.history); i++ {
		if again := (bayes{l.Problem}).Next(l.history[:i], nil); again.Key() != l.history[i].Settings.Key() {
			t.Fatalf("run %d was %v, and on replay %v", i, l.history[i].Settings, again)
		}
	}
}

func TestAShortListIsTriedWholeAndNeverFilledIn(t *testing.T) {
	l := newLoop(oneKnob(t, "1,7,1000", "7", func(n float64) (float64, float64) { return 1 + 1/n, 10 }), 20)
	choice := l.best()
	seen := map[string]bool{}
	for _, o := range l.history {
		seen[o.Settings["N"]] = true
	}
	if len(seen) != 3 || !seen["1"] || !seen["1000"] || picked(l, choice) != 1000 {
		t.Errorf("tried %v and picked %v", seen, choice.Best)
	}
}

func TestOneLuckyRunDoesNotWin(t *testing.T) {
	p := oneKnob(t, "1,2,3", "1", func(n float64) (float64, float64) { return map[float64]float64{1: 1, 2: 0.9, 3: 1}[n], 10 })
	p.Noise = simulate.Noise(0.05, 0, 2)
	l := newLoop(p, 24)
	for i := range 24 {
		l.run(space.Settings{"N": []string{"1", "2", "3"}[i%3]})
	}
	l.history[11].Result.Metrics[trial.Time] = 0.75
	if choice := Pick(l.Problem, l.history); picked(l, choice) != 2 {
		t.Errorf("picked %v", choice.Best)
	}
}

func TestDriftIsNotTakenForAGain(t *testing.T) {
	p := oneKnob(t, "1,2", "1", func(n float64) (float64, float64) { return 0.9 + 0.1*n, 10 })
	p.Noise = func(run int) float64 { return 0.3 * math.Cos(float64(run)/6) }
	l := newLoop(p, 20)
	// The worse setting runs mostly while the machine is fast, and so has the better mean.
	for _, n := range "11111121112221222122" {
		l.run(space.Settings{"N": string(n)})
	}
	if choice := Pick(l.Problem, l.history); picked(l, choice) != 1 {
		t.Errorf("picked %v", choice.Best)
	}
}

func TestTiesGoToLessMemoryAndToTheBaseline(t *testing.T) {
	for want, seconds := range map[float64][]float64{2: {1, 0.5, 0.499, 0.498}, 1: {1, 0.999, 0.998, 0.997}} {
		p := oneKnob(t, "1,2,3,4", "1", func(n float64) (float64, float64) { return seconds[int(n)-1], 20 * n })
		p.Noise = simulate.Noise(0.001, 0, 1)
		if l := newLoop(p, 20); picked(l, l.best()) != want {
			t.Errorf("%v: picked %v, want %v", seconds, Pick(l.Problem, l.history).Best, want)
		}
	}
}

func TestTheCapHoldsAndMoreMemoryIsPriced(t *testing.T) {
	p := oneKnob(t, "1..64:log", "2", func(n float64) (float64, float64) { return 0.1 + 1/n, 10 * n })
	p.Cap = 100 * space.MiB
	l := newLoop(p, 20)
	choice := l.best()
	if n := picked(l, choice); n < 7 || n > 10 {
		t.Errorf("picked %v", choice.Best)
	}
	if more := choice.MoreMemory; more == nil || float64(more.RSS) < 0.9*p.Cap || more.Ratio >= choice.Best.Ratio {
		t.Errorf("more memory: %+v", more)
	}
}

func TestNoTrialIsPredictedPastTheCeiling(t *testing.T) {
	for _, name := range []string{Bayes, Random} {
		for seed := range uint64(3) {
			l := newLoop(simulate.Server(seed), 20)
			l.Constraints, l.Ceiling = nil, int64(2*l.runner.Cap)
			strategy, _ := New(name, l.Problem)
			l.search(strategy, l.Runs)
			for _, o := range l.history {
				if o.Result.PeakRSS > l.Ceiling {
					t.Errorf("%s, seed %d: %v took %d, past %d", name, seed, o.Settings, o.Result.PeakRSS, l.Ceiling)
				}
			}
		}
	}
}

func TestAFailedSettingIsNeitherRunAgainNorPicked(t *testing.T) {
	l := newLoop(oneKnob(t, "1..16", "2", func(n float64) (float64, float64) { return 1 / n, 10 }), 20)
	crashes := map[string]int{}
	l.alter = func(s space.Settings, r *trial.Result) {
		if n, _ := l.Space[0].Number(s["N"]); n > 8 {
			r.Status = trial.Crashed
			crashes[s["N"]]++
		}
	}
	if n := picked(l, l.best()); n < 6 || n > 8 || len(crashes) == 0 {
		t.Errorf("picked %v after the crashes %v", n, crashes)
	}
	for n, count := range crashes {
		if count > 1 {
			t.Errorf("N=%s crashed %d times", n, count)
		}
	}
}

func TestAConstraintOnAnotherMetricIsModelled(t *testing.T) {
	l := newLoop(oneKnob(t, "1..32", "2", func(n float64) (float64, float64) { return 1 / n, 10 }), 20)
	l.Constraints = []trial.Constraint{{Metric: "lag", Bound: 12.5}}
	l.alter = func(s space.Settings, r *trial.Result) { r.Metrics["lag"], _ = l.Space[0].Number(s["N"]) }
	if n := picked(l, l.best()); n < 9 || n > 12 {
		t.Errorf("picked %v", n)
	}
}

func TestMaximisingAMetricThatCrossesZero(t *testing.T) {
	l := newLoop(oneKnob(t, "0..20", "2", func(float64) (float64, float64) { return 1, 10 }), 20)
	l.Objective = trial.Objective{Metric: "score", Maximize: true}
	l.alter = func(s space.Settings, r *trial.Result) {
		n, _ := l.Space[0].Number(s["N"])
		r.Metrics["score"] = 10 - (n-13)*(n-13)
	}
	if n := picked(l, l.best()); math.Abs(n-13) > 1 {
		t.Errorf("picked %v", n)
	}
}

func TestExpectedMaximumAgreesWithSampling(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		lines := []line{{0, 0}, {-1, 0}}
		for range r.IntN(8) {
			lines = append(lines, line{r.NormFloat64(), r.NormFloat64()})
		}
		const step = 0.001
		want := 0.0
		for z := -8.0; z < 8; z += step {
			top := math.Inf(-1)
			for _, l := range lines {
				top = max(top, l.height+l.slope*z)
			}
			want += top * math.Exp(-z*z/2) / math.Sqrt(2*math.Pi) * step
		}
		if got := expectedMaximum(lines); math.Abs(got-want) > 1e-4 {
			t.Errorf("%v: %v, want %v", lines, got, want)
		}
	}
}

func TestALongHistoryIsCondensed(t *testing.T) {
	l := newLoop(oneKnob(t, "1..100000", "1", func(n float64) (float64, float64) { return 1 + math.Abs(n-30000)/50000, 10 }), 700)
	for i := range 600 {
		l.run(space.Settings{"N": l.Space[0].At(float64(i) / 600)})
	}
	samples, _ := newSurrogate(l.Problem, l.history, nil).samples(trial.Time, false)
	if n := picked(l, Pick(l.Problem, l.history)); len(condense(samples)) > maxPoints || math.Abs(n-30000) > 3000 {
		t.Errorf("%d points, and picked %v", len(condense(samples)), n)
	}
}

func TestASlowSpellDoesNotBreakARelativeBound(t *testing.T) {
	l := newLoop(oneKnob(t, "1..8", "1", func(n float64) (float64, float64) { return 1 / n, 10 }), 24)
	l.Constraints = []trial.Constraint{{Metric: "lag", Bound: 1.1, Relative: true}}
	l.alter = func(s space.Settings, r *trial.Result) {
		r.Metrics["lag"] = map[bool]float64{true: 1, false: 0.8}[s["N"] == "1"] * (1 + 0.25*max(float64(len(l.history))-6, 0))
	}
	for _, n := range "1146846846846846" {
		l.run(space.Settings{"N": string(n)})
	}
	if n := picked(l, Pick(l.Problem, l.history)); n != 8 {
		t.Errorf("picked %v", n)
	}
	l.Constraints = []trial.Constraint{{Metric: "lag", Bound: 0.5, Relative: true}}
	if choice := Pick(l.Problem, l.history); len(choice.Best.Settings) > 0 {
		t.Errorf("picked %v, which does not halve the lag", choice.Best)
	}
}

func TestOneRunOverTheCapRulesASettingOut(t *testing.T) {
	p := oneKnob(t, "1,2", "1", func(n float64) (float64, float64) { return 1 / n, 50 })
	p.Cap = 100 * space.MiB
	l := newLoop(p, 30)
	for i := range 30 {
		l.run(space.Settings{"N": []string{"1", "2"}[i%2]})
	}
	before := picked(l, Pick(l.Problem, l.history))
	l.history[9].Result.Metrics[trial.RSS] = 101 * space.MiB
	if after := picked(l, Pick(l.Problem, l.history)); before != 2 || after != 1 {
		t.Errorf("picked %v, and %v once a run had broken the cap", before, after)
	}
}
