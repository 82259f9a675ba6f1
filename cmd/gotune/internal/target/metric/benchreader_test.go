package metric

import (
	"math"
	"reflect"
	"strings"
	"testing"
)

type cases = map[string]map[string]float64

func TestBenchReader(t *testing.T) {
	const figures = "     100\t      2000 ns/op\t       8 B/op\t       1 allocs/op\n"
	other := strings.Replace(figures, "2000", "9000", 1)
	usual := map[string]float64{"sec/op": 2e-6, "B/op": 8, "allocs/op": 1}
	for _, c := range []struct {
		about, round, text string
		want               cases
	}{
		{"a suffix", "BenchmarkA", "goos: linux\nBenchmarkA-8   \t" + figures + "PASS\n", cases{"BenchmarkA": usual}},
		{"none at GOMAXPROCS=1", "BenchmarkA/n-16", "BenchmarkA/n-16 \t" + figures, cases{"BenchmarkA/n-16": usual}},
		{"both", "BenchmarkA/n-16", "BenchmarkA/n-16-16\t" + figures, cases{"BenchmarkA/n-16": usual}},
		{"another benchmark", "BenchmarkA", "BenchmarkAB-2\t" + figures, cases{}},
		{"the benchmark prints", "BenchmarkA", "hiBenchmarkA-2\tone\n3\t4 apples\ntwo 22" + figures, cases{"BenchmarkA": usual}},
		{"an endless line", "BenchmarkA", "BenchmarkA-2\t" + strings.Repeat("x", 3*maxLine) + figures, cases{"BenchmarkA": usual}},
		{"the first of two", "BenchmarkA", "BenchmarkA-2\t" + figures + "BenchmarkA-2\t" + other, cases{"BenchmarkA": usual}},
		{"the second of two", "BenchmarkA#01", "BenchmarkA-2\t" + other + "BenchmarkA-2\t" + figures, cases{"BenchmarkA#01": usual}},
		{"finding both", "", strings.Repeat("BenchmarkA\nBenchmarkA-2\t"+figures, 2), cases{"BenchmarkA": usual, "BenchmarkA#01": usual}},
		{"it dies", "BenchmarkA", "BenchmarkA-2\t     100\t 20", cases{}},
		{
			"other units", "BenchmarkA", "BenchmarkA\t 5\t 2.5 MB/s\t 7 p99-ns\t NaN hits\t 0 B/op\t 0 allocs/op\n",
			cases{"BenchmarkA": {"MB/s": 2.5, "p99-ns": 7, "B/op": 0, "allocs/op": 0}},
		},
		{
			"finding names on two CPUs", "", "BenchmarkA\nBenchmarkA/n-2\nBenchmarkA/n-2-2 \t" + figures + "BenchmarkA/n\nBenchmarkA/n-2 \t" + figures,
			cases{"BenchmarkA/n": usual, "BenchmarkA/n-2": usual},
		},
		{
			"finding names on one", "", "BenchmarkA/n\nBenchmarkA/n/x\nBenchmarkA/n/x\t" + figures + "BenchmarkA/n-2\nBenchmarkA/n-2 \t" + figures,
			cases{"BenchmarkA/n/x": usual, "BenchmarkA/n-2": usual},
		},
	} {
		got := cases{}
		r := NewBenchReader(Round{Name: c.round}, got)
		for text := c.text; text != ""; text = text[min(7, len(text)):] {
			_, _ = r.Write([]byte(text[:min(7, len(text))]))
		}
		for _, metrics := range got {
			if math.Abs(metrics["sec/op"]-2e-6) < 1e-18 {
				metrics["sec/op"] = 2e-6
			}
		}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.about, got, c.want)
		}
	}
}

func TestCombine(t *testing.T) {
	means, warnings := Combine(cases{
		"A": {"sec/op": 1e-9, "allocs/op": 0, "B/op": 0, "hits": 0, "only": 3, "debt": -1},
		"B": {"sec/op": 1e-3, "allocs/op": 8, "B/op": 0, "hits": 5, "debt": -3},
	})
	for unit, want := range map[string]float64{"sec/op": 1e-6, "allocs/op": 2, "B/op": 0, "hits": 5, "only": 3, "debt": -2} {
		if got, ok := means[unit]; !ok || math.Abs(got-want) > 1e-9*math.Abs(want) {
			t.Errorf("%s: got %v, want %v", unit, got, want)
		}
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "hits") {
		t.Errorf("warnings: %q", warnings)
	}
	if worse, _ := Combine(cases{"A": {"allocs/op": 1}, "B": {"allocs/op": 8}}); worse["allocs/op"] <= means["allocs/op"] {
		t.Errorf("the last allocation of a case is gone, yet the mean went from %v to %v", worse, means["allocs/op"])
	}
}

func FuzzBenchReader(f *testing.F) {
	f.Add("BenchmarkA\nBenchmarkA-2\t 1\t 2 ns/op\t 1e308 x\t 0 B/op\t 0 allocs/op\n")
	f.Fuzz(func(t *testing.T, text string) {
		got := cases{}
		_, _ = NewBenchReader(Round{}, got).Write([]byte(text))
		means, _ := Combine(got)
		for unit, v := range means {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				t.Errorf("%s is %v", unit, v)
			}
		}
	})
}
