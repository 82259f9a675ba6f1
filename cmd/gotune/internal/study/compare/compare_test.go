package compare

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gctrace"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// A sample is one simulated run, which a test may change before it is returned.
type sample struct {
	trial.Result
	isNew   bool
	pairing trial.Pairing
	name    string
}

func (s *sample) scale(factor float64) {
	s.Wall, s.CPU = time.Duration(float64(s.Wall)*factor), time.Duration(float64(s.CPU)*factor)
}

func (s *sample) wait(d time.Duration) { s.Wall, s.Activity.Waited = s.Wall+d, s.Activity.Waited+d }

// slowerBy makes the new side do so much more work.
func slowerBy(share float64) func(*sample) {
	return func(s *sample) {
		if s.isNew {
			s.scale(1 + share)
		}
	}
}

// A machine runs a command of a second, or benchmarks of a millisecond an iteration. It drifts, and its
// noise has heavy tails. A sharper pairing has a fifth of that noise.
type machine struct {
	*record.Experiment
	noise, layoutNoise float64
	change             func(*sample)
	random             *rand.Rand
	now                time.Time
	layouts            map[string]float64
}

func newMachine(seed uint64, benchmarks int, change func(*sample)) *machine {
	c := &record.Comparison{Layouts: 8, Cases: []record.Case{{Name: "command"}}}
	e := &record.Experiment{Host: record.Host{CPUs: 2, FreeMemory: 1 << 30}, Plan: record.Plan{
		Comparison: c, Seed: seed, Objective: trial.Objective{Metric: trial.Time},
		Target: trial.Target{Command: []string{trial.BinaryPlaceholder}},
	}}
	if benchmarks > 0 {
		c.Cases, e.Plan.Target.Benchmark, e.Plan.Objective.Metric = nil, &trial.Benchmark{}, trial.SecPerOp
	}
	for i := range benchmarks {
		name := fmt.Sprint("Benchmark", i)
		c.Cases = append(c.Cases, record.Case{Name: name, Benchmark: &trial.Case{Name: name, Iterations: 500}})
	}
	for _, side := range []record.SideName{record.Old, record.New} {
		var build record.Build
		for i := range c.Layouts {
			build.Layouts = append(build.Layouts, record.Layout{Path: fmt.Sprint(side, i)})
		}
		c.Side(side).Builds = []record.Build{build}
	}
	return &machine{e, 0.1, 0.002, change, rand.New(rand.NewPCG(seed, 1)), time.Unix(1, 0), map[string]float64{}}
}

func (m *machine) Run(_ context.Context, spec trial.Spec) (trial.Result, error) {
	path, noise, iterations := spec.Target.Command[0], m.noise, 1000
	s := sample{isNew: path[:3] == "new", pairing: spec.Pairing}
	s.Result = trial.Result{Status: trial.OK, PeakRSS: 1 << 20, Activity: &trial.Activity{}, Printed: &work.Output{}, Metrics: map[string]float64{"B/op": 100}}
	if b := spec.Target.Benchmark; b != nil {
		s.name, iterations = b.Cases[0].Name, b.Cases[0].Iterations
	}
	if service := spec.Target.Service; service != nil {
		iterations = int(service.Duration.Milliseconds())
		s.Window = &trial.Window{Requests: int64(iterations)}
	}
	if _, known := m.layouts[path+s.name]; !known {
		m.layouts[path+s.name] = m.layoutNoise * m.random.NormFloat64()
	}
	if spec.Pairing != trial.Plain {
		noise /= 5
	}
	if spec.Trace {
		s.GC = &gctrace.Summary{Cycles: 50}
	}
	s.Wall = time.Duration(iterations) * time.Millisecond
	s.CPU = s.Wall
	drift := float64(m.now.Unix()) / 1000
	s.scale(math.Exp(drift + m.layouts[path+s.name] + noise/2*distuv.StudentsT{Sigma: 1, Nu: 3, Src: m.random}.Rand()))
	m.change(&s)
	s.Metrics[trial.Time], s.Metrics[trial.CPU] = s.Wall.Seconds(), s.CPU.Seconds()
	s.Metrics[trial.SecPerOp], s.Metrics[trial.RSS] = s.Wall.Seconds()/float64(iterations), float64(s.PeakRSS)
	s.Metrics[trial.CPUPerRequest] = s.Metrics[trial.SecPerOp]
	m.now = m.now.Add(s.Wall)
	return s.Result, nil
}

func (m *machine) RunInTurns(ctx context.Context, specs [2]trial.Spec) (results [2]trial.Result, err error) {
	for i := range specs {
		results[i], _ = m.Run(ctx, specs[i])
	}
	return results, nil
}

func (m *machine) run(ctx context.Context, ran func(record.Run)) error {
	now := func() time.Time { return m.now }
	return loop.Run(ctx, m.Experiment, Kind, backend.Serial(m, now), loop.Hooks{Now: now, Ran: ran})
}

func (m *machine) compare(t *testing.T) *record.Conclusion {
	t.Helper()
	if err := m.run(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	c := Analyze(m.Experiment)
	if _, err := json.Marshal(c); err != nil || c.Verdict != m.Outcome.Verdict {
		t.Fatalf("the outcome is %s, and the analysis %+v: %v", m.Outcome.Verdict, c, err)
	}
	return c
}

func TestEqualSidesAreSeldomToldApart(t *testing.T) {
	const comparisons = 100
	for name, adjust := range map[string]func(*machine){
		"in turns":              func(*machine) {},
		"in plain pairs":        func(m *machine) { m.Plan.Target.Prepare = "true" },
		"with uneven layouts":   func(m *machine) { m.layoutNoise = 0.04 },
		"with time for 4 pairs": func(m *machine) { m.Plan.Budget = 15 * time.Second },
	} {
		wrong := 0
		for seed := range uint64(comparisons) {
			m := newMachine(seed, 0, slowerBy(0))
			adjust(m)
			if v := m.compare(t).Verdict; v == record.Slower || v == record.Faster {
				wrong++
			}
		}
		if wrong > comparisons/20 {
			t.Errorf("%s: %d of %d verdicts are wrong", name, wrong, comparisons)
		}
	}
}

func TestTheCasesShareTheErrorRate(t *testing.T) {
	wrong := 0
	for seed := range uint64(20) {
		m := newMachine(seed, 20, slowerBy(0))
		m.Plan.BenchTime, m.Plan.Runs = time.Second, 5
		if slices.ContainsFunc(m.compare(t).Cases, func(r record.CaseResult) bool { return r.Verdict != record.Inconclusive }) {
			wrong++
		}
	}
	if wrong > 1 { // it would be about 8 if each case had the whole rate
		t.Errorf("%d of 20 comparisons have a wrong case", wrong)
	}
}

func TestASmallChangeIsFoundAndAnOrderIsBalanced(t *testing.T) {
	found := 0
	for seed := range uint64(20) {
		m := newMachine(seed, 0, slowerBy(0.03))
		c := m.compare(t)
		if c.Verdict == record.Slower && c.Cases[0].Pairing == trial.InTurns {
			found++
		}
		before, after := m.PairsOf(0)
		lead := 0
		for i := range before {
			if lead += after[i].Index - before[i].Index; lead < -1 || lead > 1 || before[i].Layout != after[i].Layout {
				t.Fatalf("seed %d: pair %d is not balanced", seed, i)
			}
		}
		if m.Took() > 63*time.Second {
			t.Errorf("it took %v", m.Took())
		}
	}
	if found < 18 {
		t.Errorf("3%% was found %d times in 20", found)
	}
}

func TestOneSlowerBenchmarkDecidesAndGetsTheTime(t *testing.T) {
	m := newMachine(1, 4, func(s *sample) {
		slowerBy(map[string]float64{"Benchmark0": -0.5, "Benchmark1": -0.5, "Benchmark2": 0.04}[s.name])(s)
	})
	m.noise, m.Plan.Comparison.Gate = 0.04, &record.Gate{Margin: 0.04}
	c := m.compare(t)
	var verdicts []record.Verdict
	for _, r := range c.Cases {
		verdicts = append(verdicts, r.Verdict)
	}
	if want := []record.Verdict{record.Faster, record.Faster, record.Slower, record.Same}; !slices.Equal(verdicts, want) ||
		c.Verdict != record.Slower || c.Ratio.High > 1 {
		t.Errorf("got %s %+v from %v, the last %+v", c.Verdict, c.Ratio, verdicts, c.Cases[3].Ratio)
	}
	if obvious, doubtful := c.Cases[0], c.Cases[2]; doubtful.Pairs < 4*obvious.Pairs || doubtful.Gate != record.Inconclusive ||
		obvious.Gate != record.Passed || obvious.Pairing != trial.ShortRounds {
		t.Errorf("the clear case is %+v, and the one at the gate %+v", obvious, doubtful)
	}
}

func TestEachObstacleLeadsToPlainPairsAndTheRightSize(t *testing.T) {
	none := func(*sample) {}
	serve := func(m *machine) {
		m.Plan.Target.Service, m.Plan.Objective.Metric = trial.NewService(), trial.CPUPerRequest
	}
	inNew := func(change func(*sample)) func(*sample) {
		return func(s *sample) {
			if s.isNew {
				change(s)
			}
		}
	}
	sharp := func(change func(*sample)) func(*sample) {
		return inNew(func(s *sample) {
			if s.pairing != trial.Plain {
				change(s)
			}
		})
	}
	for _, c := range []struct {
		want       record.Obstacle
		benchmarks int
		plan       func(*machine)
		change     func(*sample)
		// tried says that only sharper pairs can show the obstacle.
		tried bool
		ratio float64
	}{
		{want: "", change: inNew(func(s *sample) { s.wait(s.Wall / 25) }), tried: true, ratio: 1.04},
		{want: "", change: func(s *sample) { s.Activity.Files = s.GC != nil }, tried: true, ratio: 1},
		{want: record.WritesFiles, change: inNew(func(s *sample) { s.Activity.Files = true }), ratio: 1},
		{want: record.HasQuota, plan: func(m *machine) { m.Host.CPUQuota = 1 }, change: none, ratio: 1},
		{want: record.HasLines, plan: func(m *machine) { m.Plan.Target.Check = "true" }, change: none, ratio: 1},
		{want: record.OwnMetric, plan: func(m *machine) { m.Plan.Target.Metrics = []trial.Metric{{Name: "time"}} }, change: none, ratio: 1},
		{want: record.TooLarge, change: inNew(func(s *sample) { s.PeakRSS = 1 << 29 }), ratio: 1},
		{want: record.Unobservable, change: func(s *sample) { s.Activity = nil }, ratio: 1},
		{want: record.WritesFiles, change: inNew(func(s *sample) { s.Activity.Wrote = true }), ratio: 1},
		{want: record.OpensSockets, change: inNew(func(s *sample) { s.Activity.Sockets = true }), ratio: 1},
		{want: record.LeavesGroup, change: inNew(func(s *sample) { s.Activity.LeftGroup = true }), ratio: 1},
		{want: record.Waits, change: inNew(func(s *sample) { s.wait(s.Wall) }), ratio: 2},
		{want: record.AllocatesUnevenly, change: inNew(func(s *sample) { s.GC = &gctrace.Summary{Cycles: 100} }), ratio: 1},
		{want: record.Misbehaves, change: sharp(func(s *sample) { s.Status = trial.Crashed }), tried: true, ratio: 1},
		{want: record.Misbehaves, change: sharp(func(s *sample) { s.ExitStatus = 1 }), tried: true, ratio: 1},
		{want: record.GoesByTime, change: sharp(func(s *sample) { s.scale(0.5) }), tried: true, ratio: 1},
		{want: record.GoesByTime, tried: true, ratio: 1.03, change: inNew(func(s *sample) {
			if s.pairing == trial.Plain { // in turns, the timer has run out by the time that it is waited for
				s.wait(s.Wall * 3 / 100)
			}
		})},
		{want: record.Disagrees, change: sharp(func(s *sample) { s.scale(1.05) }), tried: true, ratio: 1},
		{want: record.DiffersMuch, change: slowerBy(0.3), tried: true, ratio: 1.3},
		{want: record.TooSlow, benchmarks: 1, tried: true, ratio: 1, change: func(s *sample) { s.wait(10 * time.Millisecond) }},
		{want: "", plan: serve, change: slowerBy(0.05), tried: true, ratio: 1.05},
		{want: record.AllocatesUnevenly, plan: serve, change: inNew(func(s *sample) { s.Window.Cycles = 30 }), ratio: 1},
		{want: record.Disagrees, benchmarks: 1, change: sharp(func(s *sample) { s.scale(0.9) }), tried: true, ratio: 1},
		{want: record.AllocatesUnevenly, benchmarks: 1, change: inNew(func(s *sample) { s.Metrics["B/op"] = 1e6 }), ratio: 1},
		{want: record.TooSlow, benchmarks: 1, plan: func(m *machine) { m.Plan.Comparison.Cases[0].Benchmark.Iterations = 30 }, change: none, ratio: 1},
	} {
		m := newMachine(1, c.benchmarks, c.change)
		if m.noise = 0.01; c.plan != nil {
			c.plan(m)
		}
		got := m.compare(t).Cases[0]
		tried := slices.ContainsFunc(m.Runs, func(r record.Run) bool { return r.Pairing != trial.Plain })
		if got.Obstacle != c.want || (got.Pairing == trial.Plain) != (c.want != "") || tried != c.tried || got.Failed != nil ||
			math.Abs(got.Ratio.Estimate/c.ratio-1) > 0.01 || c.want != "" && obstacleWords[c.want] == "" {
			t.Errorf("%q: got %q, pairing %q, tried %v, failed %v, %+v", c.want, got.Obstacle, got.Pairing, tried, got.Failed, got.Ratio)
		}
	}
}

func TestAOneOffCostHidesNoChange(t *testing.T) {
	for _, c := range []struct {
		about  string
		oneOff time.Duration
		runs   int
		slower float64
	}{
		{"it fills a short round", 50 * time.Millisecond, 0, 0.03},
		{"it fills a short round, with few pairs", 50 * time.Millisecond, 6, 0.03},
		{"it is a third of a short round", 8 * time.Millisecond, 0, 0.03},
		{"it fills a full round", 50 * time.Second, 12, 0.1},
	} {
		m := newMachine(1, 1, func(s *sample) { slowerBy(c.slower)(s); s.wait(c.oneOff) })
		m.noise, m.layoutNoise, m.Plan.Runs, m.Plan.Comparison.Gate = 0.002, 0, c.runs, &record.Gate{Margin: 0.02}
		m.Plan.Comparison.Cases[0].OneOff = c.oneOff.Seconds() / (c.oneOff.Seconds() + 0.5)
		if got := m.compare(t).Cases[0]; got.Verdict == record.Same || got.Gate == record.Passed || got.Ratio.High < 1+0.95*c.slower {
			t.Errorf("%s: got %+v, %+v", c.about, got, got.Ratio)
		}
	}
}

func TestRareStallsOfOneSideAreNotTakenForNoise(t *testing.T) {
	for benchmarks := range 2 {
		m := newMachine(1, benchmarks, nil)
		m.change = func(s *sample) {
			if s.isNew && m.random.IntN(6) == 0 {
				s.scale(3)
			}
		}
		m.Plan.Budget = time.Duration(15-10*benchmarks) * time.Minute
		if c := m.compare(t); c.Verdict != record.Slower {
			t.Errorf("got %+v", c.Cases[0])
		}
	}
}

func TestASideThatFailsIsNeverFaster(t *testing.T) {
	for _, status := range []trial.Status{trial.Crashed, trial.Invalid} {
		m := newMachine(1, 0, nil)
		m.change = func(s *sample) {
			if slowerBy(-0.5)(s); s.isNew && len(m.Runs) > 4 && len(m.Runs) < 9 {
				s.Status = status
			}
		}
		if c := m.compare(t); c.Verdict != record.Inconclusive || c.Failed() != (status == trial.Crashed) {
			t.Errorf("%s: got %+v", status, c.Cases[0])
		}
	}
}

func TestAFailureInASharperPairIsNotForgotten(t *testing.T) {
	for benchmarks := range 2 {
		m := newMachine(1, benchmarks, func(s *sample) {
			if slowerBy(-0.5)(s); s.isNew && s.pairing != trial.Plain {
				s.Status = trial.Crashed
			}
		})
		if c := m.compare(t); c.Verdict != record.Inconclusive || c.Needed != 0 || c.Failed() != (benchmarks > 0) {
			t.Errorf("%d benchmarks: got %+v", benchmarks, c)
		}
	}
}

func TestABenchmarksFirstRunCannotHang(t *testing.T) {
	m := newMachine(1, 1, nil)
	if spec := Kind.New(&study.State{Experiment: m.Experiment}).Spec(record.Run{Stage: record.Paired}); spec.Idle == 0 {
		t.Errorf("got %+v", spec)
	}
}

// newService returns a machine with a gated service, whose new side has so many times the latency and this share of errors.
func newService(seed uint64, cpu, latency, errors float64) *machine {
	m := newMachine(seed, 0, nil)
	m.change = func(s *sample) {
		s.Metrics[trial.P50], s.Metrics[trial.Errors] = math.Exp(0.03*m.random.NormFloat64()), 0
		if slowerBy(cpu - 1)(s); s.isNew {
			s.Metrics[trial.P50], s.Metrics[trial.Errors] = latency*s.Metrics[trial.P50], errors
		}
	}
	m.noise, m.Plan.Target.Service, m.Plan.Objective.Metric = 0.02, trial.NewService(), trial.CPUPerRequest
	m.Plan.Constraints = []trial.Constraint{{Metric: trial.Errors, Bound: 1, Relative: true}}
	m.Plan.Comparison.Latency, m.Plan.Comparison.Gate = trial.P50, &record.Gate{Margin: 0.02}
	return m
}

func TestAServiceIsJudgedByItsWaitingAndItsErrorsToo(t *testing.T) {
	for _, want := range []struct {
		cpu, latency, errors float64
		verdict              record.Verdict
		metric               string
		ratio                float64
	}{
		{1, 1.3, 0, record.Slower, trial.P50, 1.3},
		{0.8, 1.3, 0, record.Slower, trial.P50, 1.3},
		{1.2, 10, 0, record.Slower, trial.P50, 10},
		{1.2, 1.1, 0, record.Slower, trial.CPUPerRequest, 1.2},
		{0.8, 1, 0, record.Faster, trial.CPUPerRequest, 0.8},
		{0.8, 1, 0.3, record.Inconclusive, trial.CPUPerRequest, 0.8},
		{1, 1, 0, record.Same, trial.CPUPerRequest, 1},
	} {
		m := newService(1, want.cpu, want.latency, want.errors)
		c := m.compare(t)
		if c.Verdict != want.verdict || m.Entry().Objective != want.metric || math.Abs(c.Ratio.Estimate/want.ratio-1) > 0.03 || c.Needed != 0 ||
			c.FailsGate(m.Plan.Comparison.Gate) != (want.verdict == record.Slower || want.errors > 0) {
			t.Errorf("%+v: got %+v, %+v", want, c, c.Ratio)
		}
	}
}

func TestTheTimeThatIsAskedForTells(t *testing.T) {
	asked, told := 0, 0
	for seed := range uint64(10) {
		m := newMachine(seed, 0, slowerBy(0.05))
		m.Plan.Target.Prepare = "true"
		if c := m.compare(t); c.Verdict == record.Inconclusive {
			m.Plan.Budget = m.Took() + c.Needed
			m.Plan.Comparison.Extensions++
			if asked++; m.compare(t).Verdict == record.Slower {
				told++
			}
		}
	}
	if asked < 4 || 3*told < 2*asked {
		t.Errorf("%d of %d extensions told", told, asked)
	}
}

func TestAResumedComparisonMakesTheSameRuns(t *testing.T) {
	whole, parts := newMachine(1, 0, slowerBy(0.01)), newMachine(1, 0, slowerBy(0.01))
	whole.compare(t)
	for parts.State() != record.Finished {
		ctx, interrupt := context.WithCancel(t.Context())
		_ = parts.run(ctx, func(record.Run) { interrupt() }) // the state tells whether it was interrupted
		interrupt()
	}
	a, _ := json.Marshal(whole.Experiment)
	b, _ := json.Marshal(parts.Experiment)
	if string(a) != string(b) {
		t.Errorf("%d runs at one go differ from %d in parts", len(whole.Runs), len(parts.Runs))
	}
}

func TestAProvedLossWithinTheMarginIsNotTheSame(t *testing.T) {
	for cost, want := range map[stats.Interval]record.Verdict{
		{Estimate: 1.009, Low: 1.001, High: 1.018}: record.Slower,
		{Estimate: 1.009, Low: 0.999, High: 1.018}: record.Same,
		{Estimate: 1.004, Low: 1.001, High: 1.007}: record.Same,
		{Estimate: 0.991, Low: 0.982, High: 0.999}: record.Same,
		{Estimate: 0.989, Low: 0.982, High: 0.999}: record.Faster,
	} {
		if got := verdict(cost, usualMargin); got != want {
			t.Errorf("%+v is %s, want %s", cost, got, want)
		}
	}
}
