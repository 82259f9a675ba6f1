package rank_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/rank"
)

func differences(a, b *record.Experiment) (lines []string) {
	for _, row := range rank.Setups(a, b) {
		if row.Differs {
			lines = append(lines, row.Name+": "+row.Values[0]+" | "+row.Values[1])
		}
	}
	return lines
}

// fill calls leaf with every plain value that can be stored in v. It gives each list one element.
func fill(v reflect.Value, path string, leaf func(string, reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path, leaf)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), path, leaf)
	case reflect.Map:
		value := reflect.New(v.Type().Elem()).Elem()
		fill(value, path, leaf)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key"), value)
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() && f.Tag.Get("json") != "-" {
				fill(v.Field(i), path+"."+f.Name, leaf)
			}
		}
	default:
		leaf(path, v)
	}
}

// withOnly returns an experiment whose plan has one value set, and the paths of all that it could have.
func withOnly(only string) (e *record.Experiment, paths []string) {
	e = &record.Experiment{Outcome: &record.Outcome{}}
	fill(reflect.ValueOf(&e.Plan).Elem(), "", func(path string, v reflect.Value) {
		paths = append(paths, path)
		switch {
		case path != only:
		case v.Kind() == reflect.String:
			v.SetString("x")
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		default:
			v.Set(reflect.ValueOf(1).Convert(v.Type()))
		}
	})
	if !strings.Contains(only, ".Target.Benchmark") && only != "benchmark" {
		for _, t := range e.Plan.Targets() {
			t.Benchmark = nil // its command is a temporary file
		}
	}
	return e, paths
}

func TestEveryPartOfAPlanIsCompared(t *testing.T) {
	notChosen := []string{
		".Seed", ".Settles", ".Target.Benchmark.Cases.Iterations", ".Target.Service.Saturation",
		".Sweep.Cells.Seconds", ".Sweep.Toolchains.Binary",
	}
	command, paths := withOnly("")
	benchmark, _ := withOnly("benchmark")
	for _, path := range paths {
		changed, _ := withOnly(path)
		plain := command
		if changed.Plan.Target.Benchmark != nil {
			plain = benchmark
		}
		built := strings.Contains(path, ".Builds.") || strings.HasPrefix(path, ".Comparison.Cases.")
		if got := differences(plain, changed); (len(got) == 0) != (built || slices.Contains(notChosen, strings.TrimPrefix(path, ".Each.Inputs"))) {
			t.Errorf("a change of %s marks %q", path, got)
		}
	}
}

func TestARepeatDiffersInNothing(t *testing.T) {
	a, b := sample.Variants()["benchmark"], sample.Variants()["benchmark"]
	b.ID, b.Created, b.Plan.Seed, b.Host.FreeMemory, b.Runs = "b07c5d10", b.Created.AddDate(0, 0, 1), 8, 1<<30, b.Runs[:20]
	b.Program.Path, b.Plan.Target.Command = "/work/b07c5d10/query.test", []string{"/work/b07c5d10/query.test"}
	b.Plan.Target.Benchmark.Cases[0].Iterations++
	b.Outcome.Constraints[0].Bound += space.MiB
	a.Plan.Target.Service = &trial.Service{Rate: 600, Saturation: 1000}
	b.Plan.Target.Service = &trial.Service{Rate: 660, Saturation: 1100}
	if got := differences(a, b); len(got) > 0 {
		t.Errorf("marked: %q", got)
	}
	if b.Plan.Target.Benchmark.Cases[0].Iterations == 0 || b.Plan.Target.Service.Rate == 0 {
		t.Error("the comparison changed the experiment")
	}
}

func TestDifferencesAreReadable(t *testing.T) {
	a, b := sample.Improved(), sample.Improved()
	long := strings.Repeat("x", 300)
	cells := func(reference int) *record.Sweep {
		return &record.Sweep{Cells: []record.Cell{
			{Settings: space.Settings{"N": "1"}, Reference: reference}, {Settings: space.Settings{"N": "2"}, Reference: reference},
		}}
	}
	a.Plan.Target.Command, b.Plan.Target.Command = []string{long, "a"}, []string{long, "b c"}
	b.Plan.Target.SameOutput, b.Plan.Target.Metrics = true, []trial.Metric{{Name: "v", Pattern: "v (.*)"}}
	a.Plan.Knobs = space.Space{{Name: "N", Kind: space.Integer, Values: []string{"1", "2"}, Baseline: "1"}}
	b.Plan.Knobs = space.Space{{Name: "N", Kind: space.Integer, Low: 1, High: 8}}
	a.Plan.Sweep, b.Plan.Sweep = cells(0), cells(1)
	b.Plan.Limits.Memory = 2 * a.Plan.Limits.Memory
	want := []string{
		"Command: " + long + " a | " + long + " 'b c'",
		"Same output:  | yes",
		"Metric v:  | v, pattern v (.*)",
		"Knob N: 1, 2; baseline 1 | 1 to 8",
		"Memory limit: 512 MiB | " + space.Bytes.Format(1<<30),
		"Sweep cells: N=1, a reference\nN=2 against N=1 | N=1 against N=2\nN=2, a reference",
	}
	if got := differences(a, b); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
