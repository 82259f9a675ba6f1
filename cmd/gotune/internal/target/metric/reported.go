package metric

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

var (
	testBenchFlag = regexp.MustCompile(`(?:^|[\s'"])--?test\.bench[= ]`)
	goBenchFlag   = regexp.MustCompile(`(?:^|[\s'"])--?bench[= ]`)
	fixedCount    = regexp.MustCompile(`-(?:test\.)?benchtime[= ]['"]?\d+x\b`)
	cpuFlag       = regexp.MustCompile(`\s--?(?:test\.)?cpu[= ]`)
	cachedTest    = regexp.MustCompile(`(?m)^ok\s+\S+\s+\(cached\)`)
	// figures are the iterations and the values of a result. See benchName for why they are found
	// on their own.
	figures = regexp.MustCompile(`(\d+)((?:\t *[-+.\de]+ \S+ *)+)$`)
)

// RunsBenchmarks reports whether t's own command runs Go benchmarks, as a test binary or through go
// test.
func RunsBenchmarks(t trial.Target) bool {
	line := strings.Join(t.Command, " ")
	return t.KindName() == trial.CommandKind && len(t.Command) > 0 &&
		(testBenchFlag.MatchString(line) ||
			trial.GoSubcommand(t.Command) == "test" && goBenchFlag.MatchString(line))
}

// FixesIterations reports whether such a command does the same work in every run. If not, the
// testing package does as much as fills -benchtime, and the process takes about as long however
// slow the code is.
func FixesIterations(t trial.Target) bool {
	return fixedCount.MatchString(strings.Join(t.Command, " "))
}

// FillsBenchtime reports whether a test binary with that command line runs benchmarks for a set time.
func FillsBenchtime(line string) bool {
	return testBenchFlag.MatchString(line) && !fixedCount.MatchString(line)
}

// CheckHidden refuses to judge a command by how long it took, if it ran benchmarks for a set time and
// kept their results to itself.
func CheckHidden(r trial.Result, t trial.Target, metrics []string) error {
	if name := timing(t, metrics); name != "" && r.FillsBenchtime && len(r.Cases) == 0 && t.KindName() == trial.CommandKind {
		return fmt.Errorf("it ran Go benchmarks until their -benchtime was up, so its %s says nothing of their speed; "+
			"print their results on stdout and use --minimize %s, or fix the work with -test.benchtime=1000x", name, trial.SecPerOp)
	}
	return nil
}

// timing returns the first of the metrics that is gotune's own measure of a run's length, or "".
func timing(t trial.Target, metrics []string) string {
	for _, name := range metrics {
		if (name == trial.Time || name == trial.CPU) && !t.Defines(name) {
			return name
		}
	}
	return ""
}

// iterations stands among the units of a benchmark that was run by a command of the user's.
const iterations = "iterations"

// readReported returns the results of Go benchmarks in a command's output: by name, then by unit.
// Repeats are averaged. Unless keepSuffix is set, the -N that all names have for GOMAXPROCS is
// taken off.
func readReported(output string, keepSuffix bool) map[string]map[string]float64 {
	cases, counts := map[string]map[string]float64{}, map[[2]string]float64{}
	var name, pkg string
	packages := strings.Count("\n"+output, "\npkg: ")
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, "\r\n")
		if path, is := strings.CutPrefix(line, "pkg: "); is && packages > 1 {
			pkg = path + "."
		}
		if m := benchName.FindStringSubmatch(line); m != nil {
			name = pkg + m[1]
		}
		if name == "" {
			continue
		}
		m := figures.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		values := parseValues(m[2])
		if len(values) == 0 {
			continue
		}
		values[iterations], _ = strconv.ParseFloat(m[1], 64) // it is all digits
		if cases[name] == nil {
			cases[name] = map[string]float64{}
		}
		for unit, value := range values {
			counts[[2]string{name, unit}]++
			cases[name][unit] += (value - cases[name][unit]) / counts[[2]string{name, unit}]
		}
		name = ""
	}
	if len(cases) == 0 {
		return nil
	}
	suffix := procsSuffix.FindString(slices.Min(slices.Collect(maps.Keys(cases))))
	bare := map[string]map[string]float64{}
	for name, values := range cases {
		short, has := strings.CutSuffix(name, suffix)
		if keepSuffix || !has {
			return cases
		}
		bare[short] = values
	}
	return bare
}

// FillReported puts the results of the Go benchmarks that t's command printed into r. They become
// its metrics if t asks for any of them. With oneProc, the testing package has added no suffix to
// their names. An answer from the cache of go test is an error.
func FillReported(r *trial.Result, t trial.Target, stdout string, oneProc bool) error {
	if trial.GoSubcommand(t.Command) == "test" && cachedTest.MatchString(stdout) {
		return errors.New("go test answered from its cache, and ran nothing; add -count=1")
	}
	r.Cases = readReported(stdout, oneProc || cpuFlag.MatchString(strings.Join(t.Command, " ")))
	if !slices.ContainsFunc(t.Metrics, trial.Metric.IsReported) {
		return nil
	}
	r.Warnings = append(r.Warnings, setMeans(r, t)...)
	for _, m := range t.Metrics {
		switch _, has := r.Metrics[m.Name]; {
		case has || !m.IsReported():
		case r.Cases == nil:
			return fmt.Errorf("the metric %s never appeared: no Go benchmark printed a result; check the pattern of -test.bench", m.Name)
		default:
			return fmt.Errorf("no benchmark reported %s; B/op and allocs/op need -test.benchmem", m.Name)
		}
	}
	return nil
}

// setMeans gives r the mean of each unit of its cases, but for those that t reads in a way of its
// own.
func setMeans(r *trial.Result, t trial.Target) (warnings []string) {
	means, warnings := Combine(r.Cases)
	delete(means, iterations)
	for _, m := range t.Metrics {
		if !m.IsReported() {
			delete(means, m.Name)
		}
	}
	maps.Copy(r.Metrics, means)
	return warnings
}

// MatchReported checks that a run of t ran the same Go benchmarks as an earlier one, as far as the
// named metrics depend on them. One that is new is left out of r's means. The error says why the
// two runs do not compare.
func MatchReported(r *trial.Result, like trial.Result, t trial.Target, metrics []string) error {
	if t.KindName() != trial.CommandKind {
		return nil
	}
	timed := timing(t, metrics)
	reported := slices.ContainsFunc(t.Metrics, trial.Metric.IsReported)
	for _, name := range slices.Sorted(maps.Keys(like.Cases)) {
		was, is := like.Cases[name][iterations], r.Cases[name][iterations]
		switch {
		case r.Cases[name] == nil && reported:
			return fmt.Errorf("it has no result for %s; name the benchmarks that both have in -test.bench", name)
		case is != 0 && is != was && timed != "":
			return fmt.Errorf("%s ran %.0f times, and before %.0f, so its %s does not compare; use --minimize %s", name, is, was, timed, trial.SecPerOp)
		}
	}
	if !reported || len(r.Cases) == len(like.Cases) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(r.Cases)) {
		if like.Cases[name] == nil {
			delete(r.Cases, name)
			r.Warnings = append(r.Warnings, name+" has nothing to be compared with, and is left out.")
		}
	}
	setMeans(r, t)
	return nil
}
