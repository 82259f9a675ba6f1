package sample

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Variants returns an experiment for each verdict and state, and one of Go benchmarks, by name.
func Variants() map[string]*record.Experiment {
	all := map[string]*record.Experiment{
		"improved": Improved(), "no-gain": scaled(record.NoGain, 1.43), "inconclusive": scaled(record.Inconclusive, 1.41),
		"rescued": rescued(), "infeasible": infeasible(), "unconfirmed": Sized(14, 0), "benchmark": benchmark(), "inputs": inputs(),
		"stopped": Until(Improved(), 9), "running": Until(Improved(), 22), "failed": Until(Improved(), 0),
	}
	all["inconclusive"].Outcome.PairsNeeded = 40
	all["unconfirmed"].Outcome.Verdict = record.Unconfirmed
	all["running"].Live = true
	all["failed"].Failure = "cannot create a cgroup: permission denied"
	return all
}

// scaled slows the candidate down in confirmation.
func scaled(verdict record.Verdict, factor float64) *record.Experiment {
	e := Improved()
	for _, r := range e.Runs {
		if r.Candidate {
			r.Result.Metrics[trial.Time] *= factor
		}
	}
	e.Outcome.Verdict = verdict
	judge(e)
	return e
}

// inputs has every run once on a small input, and once on one that takes four times as long.
func inputs() *record.Experiment {
	e := Improved()
	e.Plan.Each = &record.Each{Name: "FILE"}
	for _, value := range []string{"small.json", "data/big-1.json"} {
		t := e.Plan.Target
		t.Variables = space.Settings{"FILE": value}
		o := e.Outcome
		e.Plan.Each.Inputs = append(e.Plan.Each.Inputs, record.Input{Value: value, Target: t})
		o.Inputs = append(o.Inputs, record.InputOutcome{Effect: record.Better, Ratio: o.Ratio, Level: o.Level, Constraints: o.Constraints, Growth: o.Growth})
	}
	e.Plan.Target, e.Runs = e.Plan.Each.Inputs[0].Target, nil
	for _, stage := range []record.Stage{record.Warmup, record.Baseline, record.Search, record.Confirm} {
		for input, factor := range []float64{1, 4} {
			for _, r := range Improved().Stage(stage) {
				if r.Index, r.Input = len(e.Runs), input; r.Succeeded() {
					r.Result.Metrics[trial.Time] *= factor
				}
				e.Runs = append(e.Runs, r)
			}
		}
	}
	return e
}

func crash(r *record.Run) {
	r.Result = trial.Result{Status: trial.Crashed, Reason: "exit status 2", Output: "fatal error: out of memory\n"}
}

func rescued() *record.Experiment {
	e := Improved()
	e.Runs = slices.DeleteFunc(e.Runs, func(r record.Run) bool { return r.Stage == record.Confirm && !r.Candidate })
	for i := range e.Runs {
		e.Runs[i].Index = i
		if e.Runs[i].Stage == record.Baseline {
			crash(&e.Runs[i])
		}
	}
	e.Outcome.Verdict, e.Outcome.Broken, e.Outcome.Ratio, e.Outcome.MoreMemory = record.Rescued, "fails in 3 of 3 runs", nil, nil
	return e
}

func infeasible() *record.Experiment {
	e := Sized(2, 0)
	for i := range e.Runs {
		crash(&e.Runs[i])
	}
	e.Outcome = &record.Outcome{Verdict: record.Infeasible, Space: e.Outcome.Space, Broken: "fails in 3 of 3 runs"}
	return e
}

func benchmark() *record.Experiment {
	e := Improved()
	e.Plan.Objective.Metric = trial.SecPerOp
	e.Invocation = "cd /src/indexer && gotune tune --bench Parse --cpus 1.5 --memory 512Mi --seed 7 ./query"
	e.Plan.Target.Benchmark = &trial.Benchmark{
		Pattern: "Parse", Package: "./query", Dir: "/src/indexer",
		Cases: []trial.Case{{Name: "BenchmarkParse/short", Iterations: 4000}, {Name: "BenchmarkParse/long", Iterations: 1000}},
	}
	for i := range e.Runs {
		if r := &e.Runs[i].Result; r.Status == trial.OK {
			perOp := r.Metrics[trial.Time] / 4096
			r.Metrics[trial.SecPerOp] = perOp
			r.Cases = map[string]map[string]float64{"BenchmarkParse/short": {trial.SecPerOp: perOp / 2}, "BenchmarkParse/long": {trial.SecPerOp: 2 * perOp}}
		}
	}
	judge(e)
	return e
}

// Texts returns text that some format would read as more than text.
func Texts() []string {
	return []string{
		`<script>alert(1)</script><img src=x onerror=alert(1)>`,
		`"><svg onload=alert(1)></title></textarea></details><!--`,
		"`touch x` $(touch x) ${HOME} $HOME $$ %h %% 'a' \"b\" c\\",
		"=1+1;=2+2,@SUM(A1)",
		" -2+3\t+cmd|' /C calc'!A0",
		"[a](javascript:alert(1)) ![b](https://example.com/b.png) www.example.com @octocat #1 a@example.com **c** | ~~d~~",
		"a\n```\n# b\n~~~\n<h1>c</h1>\n[Service]\nExecStart=/bin/false\nRUN false\n---\nd: {e: *f}\nBenchmarkX 1 1 ns/op\n",
		"\x1b[2J\x1b]0;title\a\x7f\r\u009b31m\u202egnp.exe\u2028\u0085\ufeff",
		"off", "0x10", "null", "é😀",
	}
}

// Hostile returns an improved experiment with the text in every place that a user or a program can fill. It is
// the candidate's value of the knob MODE.
func Hostile(text string) *record.Experiment {
	e := Improved()
	metric, knob := "m"+text, "k"+text
	e.Plan.Project, e.Plan.Objective.Metric, e.Invocation = text, metric, text
	e.Plan.Target = trial.Target{Command: []string{text, "{" + knob + "}"}, Dir: text}
	e.Program, e.Host.Name, e.Host.OS = trial.Program{Path: text, Hash: text, GoVersion: text}, text, text
	changes := space.Settings{"MODE": text, knob: text}
	for i := range e.Runs {
		r := &e.Runs[i]
		if r.Settings[space.GOGC] == "400" {
			r.Settings = r.Settings.With(changes)
		}
		if r.Result.Status == trial.OK {
			r.Result.Metrics[metric], r.Result.Metrics[text] = r.Result.Metrics[trial.Time], 1
		} else {
			r.Result.Reason, r.Result.Output = text, text
		}
	}
	o := e.Outcome
	o.Candidate, o.Warnings = o.Candidate.With(changes), []string{text}
	o.Space = space.Space{o.Space[0], {Name: "MODE", Kind: space.Word, Values: []string{text}}, {Name: knob, Kind: space.Word, Values: []string{text}}}
	return e
}
