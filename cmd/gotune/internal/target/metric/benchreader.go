package metric

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Round is one process of a benchmark's run. Each case has its own, because a test binary takes
// one number of iterations for all, and so that one case's heap does not pace the next one's
// collections.
type Round struct {
	// Name is the case, or empty for the round that finds out what matches.
	Name string
	// Args go after the test binary's name.
	Args []string
}

// Rounds returns the processes that make up one run of b.
func Rounds(b trial.Benchmark) []Round {
	args := func(pattern string, iterations int) []string {
		return []string{"-test.run=^$", "-test.bench=" + pattern, "-test.benchtime=" + strconv.Itoa(iterations) + "x", "-test.benchmem"}
	}
	if len(b.Cases) == 0 {
		// Only -test.v prints names bare. In a result, -16 may be GOMAXPROCS or the end of the
		// name.
		return []Round{{Args: append(args(b.Pattern, 1), "-test.v")}}
	}
	var rounds []Round
	for _, c := range b.Cases {
		rounds = append(rounds, Round{c.Name, args(ExactPattern(c.Name), c.Iterations)})
	}
	return rounds
}

// Declared returns the name that a benchmark has in a test binary. A package and its _test package may each have one
// of that name. The second is then called BenchmarkX#01, as the testing package calls a second sub-benchmark.
func Declared(name string) string {
	if !strings.Contains(name, "/") {
		name, _, _ = strings.Cut(name, "#")
	}
	return name
}

// ExactPattern returns the pattern for -bench that matches the named benchmark, and no other but its namesake.
func ExactPattern(name string) string {
	levels := strings.Split(Declared(name), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

// maxLine bounds what is held of an endless line. A result is a few hundred bytes.
const maxLine = 64 << 10

var (
	// A test binary prints a name and a tab, runs the benchmark, and prints the figures. What the
	// benchmark prints comes in between, so the two are found separately.
	benchName    = regexp.MustCompile(`(Benchmark\S*) *\t`)
	benchFigures = regexp.MustCompile(`\d+(?:\t *\S+ \S+ *)*\t *\d+ allocs/op$`)
	bareName     = regexp.MustCompile(`Benchmark\S*$`)
	procsSuffix  = regexp.MustCompile(`-\d+$`)
)

// A BenchReader reads the stdout of a [Round], in bounded memory.
type BenchReader struct {
	round Round
	line  []byte
	// announced numbers the names that -test.v has printed, from 1. running is the one whose
	// figures come next.
	announced map[string]int
	running   string
	// results counts those of each name.
	results map[string]int
	cases   map[string]map[string]float64
}

// NewBenchReader returns a reader that adds the round's results to cases: by name, then by unit.
func NewBenchReader(round Round, cases map[string]map[string]float64) *BenchReader {
	return &BenchReader{round: round, announced: map[string]int{Declared(round.Name): 1}, results: map[string]int{}, cases: cases}
}

// Write never fails.
func (r *BenchReader) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		r.line = append(r.line, part...)
		if line, whole := bytes.CutSuffix(r.line, []byte("\n")); whole {
			r.readName(line)
			r.readFigures(line)
			r.line = r.line[:0]
		} else if len(line) > maxLine {
			r.readName(line)
			r.line = append(r.line[:0], line[len(line)-maxLine/16:]...)
		}
	}
	return len(p), nil
}

func (r *BenchReader) readName(line []byte) {
	if !bytes.Contains(line, []byte("Benchmark")) {
		return
	}
	m := benchName.FindSubmatch(line)
	if m == nil {
		const mostNames = 100_000
		name := string(bareName.Find(line))
		if name != "" && r.round.Name == "" && r.announced[name] == 0 && len(r.announced) < mostNames {
			r.announced[name] = len(r.announced) + 1
		}
		return
	}
	// Both X and X-2 may be benchmarks. It is the later one that is running.
	name := string(m[1])
	if short := procsSuffix.ReplaceAllString(name, ""); r.announced[short] > r.announced[name] {
		name = short
	}
	if r.announced[name] > 0 {
		r.running = name
	}
}

func (r *BenchReader) readFigures(line []byte) {
	if r.running == "" || !bytes.HasSuffix(line, []byte(" allocs/op")) {
		return
	}
	_, values, _ := bytes.Cut(benchFigures.Find(line), []byte("\t"))
	metrics := parseValues(string(values))
	if metrics == nil {
		return
	}
	name := r.running
	if earlier := r.results[name]; earlier > 0 && !strings.Contains(name, "/") {
		name = fmt.Sprintf("%s#%02d", name, earlier)
	}
	if r.round.Name == "" || r.round.Name == name {
		r.cases[name] = metrics
	}
	r.results[r.running]++
	r.running = ""
}

// parseValues reads the values and units of a result line, or returns nil.
func parseValues(text string) map[string]float64 {
	reader := benchfmt.NewReader(strings.NewReader("Benchmark 1 "+text), "")
	if !reader.Scan() {
		return nil
	}
	result, ok := reader.Result().(*benchfmt.Result)
	if !ok {
		return nil
	}
	metrics := map[string]float64{}
	for _, v := range result.Values {
		// Other units keep the names that the user sees in the benchmark's output.
		if v.OrigUnit != "" && v.Unit != trial.SecPerOp {
			v.Value, v.Unit = v.OrigValue, v.OrigUnit
		}
		if !math.IsNaN(v.Value) && !math.IsInf(v.Value, 0) {
			metrics[v.Unit] = v.Value
		}
	}
	return metrics
}

// Combine returns each unit's geometric mean over the cases that report it, and warnings for the
// user.
func Combine(cases map[string]map[string]float64) (means map[string]float64, warnings []string) {
	byUnit := map[string][]float64{}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		for unit, value := range cases[name] {
			byUnit[unit] = append(byUnit[unit], value)
		}
	}
	means = map[string]float64{}
	for _, unit := range slices.Sorted(maps.Keys(byUnit)) {
		values := byUnit[unit]
		if slices.Min(values) == slices.Max(values) {
			means[unit] = values[0]
			continue
		}
		var sum, logs, positive float64
		for _, v := range values {
			if v == 0 && roundedDown(unit) {
				v = 0.5
			}
			sum += v / float64(len(values))
			if v > 0 {
				logs += math.Log(v)
				positive++
			}
		}
		if positive == 0 {
			means[unit] = sum
			continue
		}
		means[unit] = math.Exp(logs / positive)
		if int(positive) < len(values) {
			warnings = append(warnings, fmt.Sprintf("Some benchmarks report zero or less for %s, and are left out of its geometric mean.", unit))
		}
	}
	return means, warnings
}

// roundedDown reports whether 0 stands for less than 1 in that unit. To leave it out of a mean
// would make a gain look like a loss.
func roundedDown(unit string) bool { return unit == "B/op" || unit == "allocs/op" }

// OddCase returns a case that counts toward a unit's geometric mean in only one of two runs, or ""
// if there is none. Without it the mean may rise or fall whatever became of the case. A run with
// nothing above zero has a plain mean.
func OddCase(a, b map[string]map[string]float64, unit string) string {
	var odd string
	var inA, inB bool
	for _, name := range slices.Sorted(maps.Keys(a)) {
		x, y := a[name][unit] > 0, b[name][unit] > 0
		inA, inB = inA || x, inB || y
		if x != y && odd == "" {
			odd = name
		}
	}
	if !inA || !inB || roundedDown(unit) {
		return ""
	}
	return odd
}
