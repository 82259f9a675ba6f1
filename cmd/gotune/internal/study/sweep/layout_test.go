package sweep_test

import (
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// layout writes the cells, each with the place of its reference.
func layout(p record.Plan) string {
	var words []string
	for _, c := range p.Sweep.Cells {
		words = append(words, strings.Join(c.Settings.Entries(), ",")+"/"+string(rune('0'+c.Reference)))
	}
	return strings.Join(words, " ")
}

func TestLay(t *testing.T) {
	for _, c := range []struct {
		name                   string
		knobs, toolchains, per []string
		baseline, env, want    string
	}{
		{name: "nothing to vary", want: "GOMAXPROCS=1/0 GOMAXPROCS=2/0 GOMAXPROCS=3/0"},
		{name: "a grid", knobs: []string{"A=1,2", "B=x,y"}, want: "A=1,B=x/0 A=1,B=y/0 A=2,B=x/0 A=2,B=y/0"},
		{name: "per", knobs: []string{"A=1,2", "B=x,y"}, per: []string{"A"}, want: "A=1,B=x/0 A=1,B=y/0 A=2,B=x/2 A=2,B=y/2"},
		{name: "toolchains alone", toolchains: []string{"1.24.9", "local"}, want: "go=1.24.9/0 go=local/0"},
		{name: "the environment's value", knobs: []string{"A=1,2"}, baseline: "2", env: "2", want: "A=1/1 A=2/1"},
		{name: "the environment's is not listed", knobs: []string{"A=1,2"}, baseline: "3", env: "3", want: "A=1/0 A=2/0"},
		{name: "a named baseline is added", knobs: []string{"A=1,2"}, baseline: "3", want: "A=3/0 A=1/0 A=2/0"},
	} {
		p := unlaid(t, c.knobs...)
		if c.baseline != "" {
			p.Knobs[0].Baseline = c.baseline
		}
		err := sweep.LayOut(&p, record.Host{CPUs: 3}, c.toolchains, c.per, func(string) string { return c.env })
		if got := layout(p); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestLevels(t *testing.T) {
	for text, want := range map[string]string{
		"N=1..4": "1 2 3 4", "N=1..64:log": "1 2 4 8 16 32 64", "N=1..48:log": "1 2 4 8 16 32 48", "N=0..700": "0 100 200 300 400 500 600 700", "N=9,3": "9 3",
	} {
		if got := strings.Join(sweep.Levels(unlaid(t, text).Knobs[0]).Values, " "); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestLadder(t *testing.T) {
	for want, host := range map[string]record.Host{"1 2": {CPUs: 1}, "1 2 3 4 8 12": {CPUs: 12}, "1 2 3": {CPUs: 64, CPUQuota: 2.5}} {
		if got := strings.Join(sweep.Ladder(host, 4), " "); got != want {
			t.Errorf("%+v: got %s, want %s", host, got, want)
		}
	}
}

func TestLayRefuses(t *testing.T) {
	for want, change := range map[string]func(*record.Plan){
		"512 cells are too many":     func(p *record.Plan) { p.Knobs = unlaid(t, "A=1..16", "B=1..32").Knobs },
		"the most in all is 10000":   func(p *record.Plan) { p.Runs = 5001 },
		"nothing to compare":         func(p *record.Plan) { p.Knobs, p.Sweep.Gate = unlaid(t, "A=1").Knobs, &record.Gate{} },
		"fewer than 3 runs":          func(p *record.Plan) { p.Runs, p.Sweep.Gate = 2, &record.Gate{} },
		`no knob named "B"`:          func(p *record.Plan) { p.Sweep.Scale = "B" },
		"counts something":           func(p *record.Plan) { p.Sweep.Scale = "A" },
		"no automatic values":        func(p *record.Plan) { p.Automatic = []string{space.GOMEMLIMIT} },
		`no metric named "duration"`: func(p *record.Plan) { p.Objective.Metric = "duration" },
		"cannot be left unset":       func(p *record.Plan) { p.Target.Command, p.Knobs[0].Values = []string{"{A}"}, []string{"x", ""} },
	} {
		p := unlaid(t, "A=x,y")
		change(&p)
		if err := sweep.LayOut(&p, record.Host{}, nil, nil, noEnv); !hint.IsUsage(err) || !strings.Contains(err.Error(), want) || len(hint.Steps(err)) == 0 {
			t.Errorf("got %v, want a usage error with a hint that says %q", err, want)
		}
	}
}
