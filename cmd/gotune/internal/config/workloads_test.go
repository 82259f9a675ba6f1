package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestWorkloadSettings(t *testing.T) {
	t.Chdir(t.TempDir())
	const one, two = "{script: ./a, metrics: {x: /x}}", "{script: ./a, metrics: {x: /x, y: /y}}"
	file := func(common, workloads, rest string) string {
		return fmt.Sprintf("workload_settings: {workloads: [%s], %s}\nimport: optimizer.go\ndomain: {common: {%s}}", workloads, rest, common)
	}
	for text, want := range map[string]trial.Objective{
		file("target: 'workload.target:min'", two, "target: y"):                          {Metric: "y"},
		file("target: workload.target, include_metrics: [workload.*]", two, "target: y"): {Metric: "y", Maximize: true},
		file("target: {name: workload.target, goal: min}", one, ""):                      {Metric: "x"},
		file("", two, "target: x"):                                                       {Metric: "x", Maximize: true},
		file("target: duration", two, "target: x"):                                       {Metric: trial.Time},
	} {
		d, err := draft(text)
		if err != nil || d.Plan.Objective != want || len(d.Warnings) > 0 || d.Plan.Target.Metrics[0].File != "/x" {
			t.Errorf("%s: got %+v, %q, %v; want %+v", text, d.Plan.Objective, d.Warnings, err, want)
		}
	}
	for workloads, want := range map[string][]string{
		`{script: "./a 'b c'"}`:                {"./a", "b c"},
		`{script: N=1 ./a}`:                    {"sh", "-c", "N=1 ./a"},
		`{script: ./a $N > out}`:               {"sh", "-c", "./a $N > out"},
		`{script: "./a\n./b"}`:                 {"sh", "-c", "./a\n./b"},
		`{script: ./a}, {script: cd sub; ./b}`: {"sh", "-c", "./a && sh -c 'cd sub; ./b'"},
	} {
		if got := plan(t, file("", workloads, "")).Target.Command; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", workloads, got, want)
		}
	}
	for text, want := range map[string]string{
		file("target: workload.target", two, ""):          "has no target",
		file("target: workload.target", two, "target: z"): `gotune.yaml:1:82: there is no metric named "z"`,
		file("", "{script: ./a, metrics: {x: ''}}", ""):   "the metric x has no file",
	} {
		if _, err := draft(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
