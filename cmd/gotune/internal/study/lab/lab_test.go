package lab_test

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/lab"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/simulate"
)

// A run is what a made-up machine is asked to do.
type run struct {
	workload           string
	procs, gogc, roots float64
	old                bool
}

// A machine gives the seconds of an operation, or zero for a crash. The old toolchain ignores quotas.
type machine func(run) float64

func (m machine) Run(_ context.Context, spec trial.Spec) (trial.Result, error) {
	number := func(text string) float64 { n, _ := strconv.ParseFloat(text, 64); return n }
	s := spec.Settings
	_, roots, _ := strings.Cut(s["size"], "x")
	r := run{s["workload"], number(s[space.GOMAXPROCS]), number(s[space.GOGC]), number(roots), spec.Target.Command[0] == "old"}
	if r.procs == 0 {
		r.procs = map[bool]float64{true: 8, false: 2}[r.old]
	}
	if m(r) == 0 {
		return trial.Result{Status: trial.Crashed}, nil
	}
	return trial.Result{Status: trial.OK, Metrics: map[string]float64{
		trial.SecPerOp: m(r), trial.Time: m(r), "procs": r.procs, "B/op": 2700, trial.RSS: (100 + r.gogc) / 10 * space.MiB,
	}}, nil
}

var oldGo, newGo = record.Toolchain{Name: "a", Version: "go1.24.9", Binary: "old"}, record.Toolchain{Name: "b", Version: "go1.26.8", Binary: "new"}

func (m machine) study(t *testing.T, name string, toolchains ...record.Toolchain) *lab.Result {
	t.Helper()
	s, _ := lab.Find(name)
	e := &record.Experiment{Plan: lab.NewPlan(), Host: record.Host{CPUs: 8}}
	e.Plan.Sweep.Toolchains, e.Plan.Runs = toolchains, 3
	if err := s.AddCells(&e.Plan, lab.Standard, e.Host); err != nil {
		t.Fatal(err)
	}
	if err := simulate.StudyOn(t.Context(), e, sweep.Kind, m, loop.Hooks{}); err != nil {
		t.Fatal(err)
	}
	return lab.Conclude(e, sweep.Analyze(e))
}

func when(applies bool, then float64) float64 { return map[bool]float64{true: then, false: 1}[applies] }

func TestConclusionsFollowWhatWasMeasured(t *testing.T) {
	flat := func(run) float64 { return 1 }
	tasks := func(overhead float64) machine {
		return func(r run) float64 {
			if r.workload == "tasks" {
				return overhead + 2e-9*r.roots/r.procs
			}
			return 2e-9 * max(r.roots, 1)
		}
	}
	for _, c := range []struct {
		study, want string
		machine     machine
	}{
		{"scheduler", "not shown to slow any workload", flat},
		{"scheduler", "is 1.50x (1.50 to 1.50), for series at GOMAXPROCS=4", func(r run) float64 { return when(r.workload == "series" && r.procs == 4, 1.5) }},
		{"scheduler", "(5 of the 20 cells failed", func(r run) float64 { return when(r.workload == "sieve", 0) }},
		{"parallel", "8 threads were not shown to speed up any", flat},
		{"parallel", "2 of the 6 workloads, by as much as 8.00x (8.00 to 8.00) for json and as little as 2.00x (2.00 to 2.00) for build", func(r run) float64 {
			return when(r.workload == "json", 1/r.procs) * when(r.workload == "build" && r.procs > 1, 0.5)
		}},
		{"quota", "no rule was shown to change the speed of sieve", flat},
		{"quota", "under a quota of 1 sieve runs 8.00x (8.00 to 8.00) as fast at GOMAXPROCS=1 (automaxprocs's rule) as at the host's 8", func(r run) float64 { return r.procs }},
		{"quota", "at GOMAXPROCS=2 (the runtime's default", func(r run) float64 { return when(r.procs == 2, 0.5) }},
		{"goroutines", "holds 2.7 KB; it adds 400 ns to a task on one thread, which works out at under 2% from about 10000 square roots (20.0 µs); it pays on 8 threads from 1000 roots", tasks(400e-9)},
		{"goroutines", "about 1000 square roots (2.00 µs); it pays on 8 threads from 100 roots", tasks(40e-9)},
		{"goroutines", "still makes one of 5000 square roots take 1.50x", func(r run) float64 { return 2e-9 * max(r.roots, 1) * when(r.workload == "tasks", 1.5) }},
		{"quota", "1.26.8, no rule was shown to change the speed of fib (", func(r run) float64 { return when(r.workload == "sieve", 0) }},
		{"goroutines", "not shown to pay on 8 threads at any size up to 5000 roots", tasks(1e-3)},
		{"gc", "no GOGC was shown to beat 100 for ecdsa, and parser gains most from GOGC=400 at GOMAXPROCS=1, where it runs 2.00x (2.00 to 2.00) as fast as at 100 in 50.0 MiB instead of 20.0 MiB",
			func(r run) float64 { return when(r.workload == "parser", 1/math.Sqrt(r.gogc)) }},
	} {
		if got := c.machine.study(t, c.study, newGo).Conclusions; len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%s:\n got %q\nwant %q", c.study, got, c.want)
		}
	}
	for _, s := range lab.Studies {
		if got := machine(func(run) float64 { return 0 }).study(t, s.Name, newGo).Conclusions[0]; !strings.Contains(got, "too few runs finished") {
			t.Errorf("%s, where every run crashes: %s", s.Name, got)
		}
	}
}

// The quick study runs test-c once, so it can show nothing of it.
func TestAWorkloadThatIsNotComparedIsNotCounted(t *testing.T) {
	s, _ := lab.Find("parallel")
	e := &record.Experiment{Plan: lab.NewPlan(), Host: record.Host{CPUs: 2}}
	e.Plan.Sweep.Toolchains = []record.Toolchain{newGo}
	if err := s.AddCells(&e.Plan, lab.Quick, e.Host); err != nil {
		t.Fatal(err)
	}
	if err := simulate.StudyOn(t.Context(), e, sweep.Kind, machine(func(r run) float64 { return 1 / r.procs }), loop.Hooks{}); err != nil {
		t.Fatal(err)
	}
	if got := lab.Conclude(e, sweep.Analyze(e)).Conclusions[0]; !strings.Contains(got, "5 of the 5 workloads") {
		t.Error(got)
	}
}

func TestToolchainsAreCompared(t *testing.T) {
	r := machine(func(r run) float64 { return r.procs }).study(t, "quota", oldGo, newGo)
	const want = "Of 14 cells, Go 1.26.8 is shown to be faster than Go 1.24.9 in 4, most of all in sieve 2100 limits.cpus=1, where it takes 0.25x (0.25 to 0.25) the time; and slower in none."
	if len(r.Conclusions) != 2 || !slices.Equal(r.Changes, []string{want}) {
		t.Errorf("got %q and %q", r.Changes, r.Conclusions)
	}
	var got []string
	for _, row := range r.Tables[0].Rows[1:5] {
		got = append(got, row[2]+" "+row[3])
	}
	if want := []string{"host's CPU count 8", "runtime's default 8", "automaxprocs 1", "gotune 2"}; !slices.Equal(got, want) {
		t.Errorf("the old toolchain's rows are %q", got)
	}
}

func TestEveryStudyFitsEveryHost(t *testing.T) {
	for _, s := range lab.Studies {
		for _, size := range []lab.Size{lab.Quick, lab.Standard, lab.Full} {
			for _, host := range []record.Host{{CPUs: 1}, {CPUs: 2}, {CPUs: 192}, {CPUs: 16, CPUQuota: 0.25}} {
				p := lab.NewPlan()
				p.Sweep.Toolchains = []record.Toolchain{oldGo, newGo, {Name: "c"}}
				err := s.AddCells(&p, size, host)
				keys := map[string]bool{}
				for _, c := range p.Sweep.Cells {
					keys[c.Settings.Key()] = p.Sweep.Cells[c.Reference].Settings[record.GoKnob] == c.Settings[record.GoKnob]
				}
				if err != nil || len(keys) != len(p.Sweep.Cells) || slices.ContainsFunc(p.Sweep.Cells, func(c record.Cell) bool { return !keys[c.Settings.Key()] }) {
					t.Errorf("%s, %s, on %+v: %v, with %d different cells of %d", s.Name, size, host, err, len(keys), len(p.Sweep.Cells))
				}
			}
		}
	}
}

func TestMemoryIsCheckedFirst(t *testing.T) {
	s, _ := lab.Find("goroutines")
	p := lab.NewPlan()
	err := s.AddCells(&p, lab.Standard, record.Host{CPUs: 2, FreeMemory: space.GiB})
	if err == nil || !strings.Contains(err.Error(), "only 1.00 GiB") || !strings.Contains(strings.Join(hint.Steps(err), ""), "--quick") {
		t.Errorf("got %v, with %q", err, hint.Steps(err))
	}
}
