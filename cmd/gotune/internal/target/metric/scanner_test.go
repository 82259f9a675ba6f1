package metric

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// scan feeds text to a scanner in pieces of the given size.
func scan(t testing.TB, m trial.Metric, text string, piece int) (trial.Result, error) {
	s, err := NewScanner([]trial.Metric{m})
	if err != nil {
		t.Fatal(err)
	}
	for data := []byte(text); len(data) > 0; data = data[min(piece, len(data)):] {
		_, _ = s.Write(data[:min(piece, len(data))])
		if cap(s.text) > 4*backlog {
			t.Fatalf("the scanner holds %d bytes", cap(s.text))
		}
	}
	r := trial.Result{Metrics: map[string]float64{trial.Time: 99}}
	return r, s.Fill(&r)
}

func TestScanner(t *testing.T) {
	for _, c := range []struct {
		name, pattern, text string
		want                float64
		unit                space.Unit
		err                 string
	}{
		{name: "ops", pattern: `ops=(\d+)`, text: "ops=1\nops=2 ops=3\nbye", want: 3},
		{name: "ops", pattern: `^(\d+)$`, text: "7\r\n8\r\nx9\r\n", want: 8},
		{name: "ops", pattern: `ops=(.*)`, text: "ops=1\rops= 2 \r\n", want: 2},
		{name: "ops", pattern: `Total:\n(\d+)`, text: "Total:\r\n12\r\n", want: 12},
		{name: "ops", pattern: `(?i)OPS (\S+)`, text: "ops -1.5e3", want: -1500},
		{name: "tail", pattern: `tail (\S+)`, text: "tail 12ms\n", want: 0.012, unit: space.Seconds},
		{name: "time", pattern: `took (\S+)`, text: "took 1.5\n", want: 1.5},
		{name: "rss", pattern: `peak (\S+)`, text: "peak 2MiB\n", want: 2 << 20},
		{name: "ops", pattern: `ops=(\S+)`, text: "ops=1\nops=NaN\n", err: `the metric ops was "NaN"`},
		{name: "ops", pattern: `ops=(\S+)`, text: "ops=+Inf\n", err: `"+Inf"`},
		{name: "ops", pattern: `ops=(\S+)`, text: "ops=1e999\n", err: `"1e999"`},
		{name: "ops", pattern: `ops=(\d+)?`, text: "ops=\n", err: `was ""`},
		{name: "time", pattern: `took (\S+)`, text: "done\n", err: `the metric time never appeared: nothing on stdout matches took (\S+)`},
	} {
		for _, piece := range []int{1, 1 << 16} {
			r, err := scan(t, trial.Metric{Name: c.name, Pattern: c.pattern}, c.text, piece)
			got, present := r.Metrics[c.name]
			if c.err != "" {
				if err == nil || !strings.Contains(err.Error(), c.err) || present {
					t.Errorf("%s in %q: got %v, %v; want no value, and an error with %s", c.pattern, c.text, r.Metrics, err, c.err)
				}
			} else if err != nil || math.Abs(got-c.want) > 1e-12 || r.Units[c.name] != c.unit {
				t.Errorf("%s in %q: got %v %q, %v; want %v %q", c.pattern, c.text, got, r.Units[c.name], err, c.want, c.unit)
			}
		}
	}
}

// A number is read whole wherever the edges of windows and backlogs fall, also in one endless line.
func TestScannerAtEdges(t *testing.T) {
	const text, pattern, piece = " 1234567 ops", `(\d+) ops`, 1 << 16
	filler := strings.Repeat("x", 3*backlog)
	for shift := -2; shift < len(text)+2; shift++ {
		for _, edge := range []int{backlog - 2*margin, backlog - margin, backlog} {
			for _, after := range []int{0, window - shift, window + margin - shift, 2 * backlog} {
				r, err := scan(t, trial.Metric{Name: "n", Pattern: pattern}, "9 ops"+filler[:edge-shift-5]+text+filler[:after], piece)
				if err != nil || r.Metrics["n"] != 1234567 {
					t.Fatalf("%d bytes before %d, with %d after: got %v, %v", shift, edge, after, r.Metrics["n"], err)
				}
			}
		}
	}
}

func TestScannerAgreesWithOneSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		var text strings.Builder
		for size := random.IntN(3 * backlog); text.Len() <= size; {
			fmt.Fprintf(&text, "ops=%d\n%s\n", random.IntN(1e9), strings.Repeat(".", random.IntN(4*window)))
		}
		_, last, _ := strings.Cut(text.String()[strings.LastIndex(text.String(), "ops="):], "=")
		want, _ := strconv.ParseFloat(strings.Fields(last)[0], 64)
		r, err := scan(t, trial.Metric{Name: "n", Pattern: `^ops=(\d+)$`}, text.String(), 1+random.IntN(2*backlog))
		if err != nil || r.Metrics["n"] != want {
			t.Fatalf("got %v, %v; want %v", r.Metrics["n"], err, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(`ops=(\d+)`, []byte("ops=1\r\nops=2"))
	f.Add(`(?i)(a|b+)c\x{fffd}`, []byte("BBc\xff"))
	f.Fuzz(func(t *testing.T, pattern string, text []byte) {
		s, err := NewScanner([]trial.Metric{{Name: "n", Pattern: pattern}})
		if err != nil || pattern == "" || len(text) > margin {
			return
		}
		_, _ = s.Write(text[:len(text)/2])
		_, _ = s.Write(text[len(text)/2:])
		r := trial.Result{Metrics: map[string]float64{}}
		if err := s.Fill(&r); err == nil && (math.IsNaN(r.Metrics["n"]) || math.IsInf(r.Metrics["n"], 0)) {
			t.Errorf("got %v", r.Metrics["n"])
		}
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
		all := regexp.MustCompile("(?m)"+pattern).FindAllSubmatch(text, -1)
		if len(all) > 0 && !bytes.ContainsAny(all[len(all)-1][1], "0123456789.eE+-") && s.searches[0].last != string(all[len(all)-1][1]) {
			t.Errorf("got %q, want %q", s.searches[0].last, all[len(all)-1][1])
		}
	})
}
