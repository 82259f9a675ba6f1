package source

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

const (
	lastCycleMetric = "go_memstats_last_gc_time_seconds"
	// OpenTelemetry always exports otelPercent, and leaves the memory limit out if there is none.
	otelPercent = "go_config_gogc_percent"
)

// wanted holds the metrics that are read. No other line is parsed, so a fault in one of the
// program's own series, or OpenMetrics' additions to them, does no harm.
var wanted = func() map[string]bool {
	wanted := map[string]bool{series.Info: true, lastCycleMetric: true}
	for _, row := range series.Table {
		for _, name := range row.Names {
			wanted[name.Metric], wanted[name.Minus] = true, true
		}
	}
	delete(wanted, "")
	return wanted
}()

// sampleLine matches a whole sample of any metric.
var sampleLine = regexp.MustCompile(`^[a-zA-Z_:][\w:]*(\{.*\})?\s+[-+]?(\d*\.?\d+([eE][-+]?\d+)?|Inf|NaN)(\s|$)`)

type sample struct {
	labels map[string]string
	value  float64
}

// A scrape holds one process's samples, by metric.
type scrape map[string][]sample

// parseScrape reads Prometheus's text format.
func parseScrape(text string) (readings []reading, warnings []string, err error) {
	all, err := wantedSamples(text)
	if err != nil {
		return nil, nil, err
	}
	processes := all.byProcess()
	for _, name := range slices.Sorted(maps.Keys(processes)) {
		r := processes[name].reading()
		if len(processes) > 1 {
			r.name = name
		}
		readings = append(readings, r)
	}
	if len(readings) == 0 {
		return nil, nil, hint.With(errors.New("there are metrics, but no heap goal such as go_memstats_next_gc_bytes: "+
			"the program is not written in Go, does not export Go's own series, or the scrape is cut off"),
			"with client_golang, register collectors.NewGoCollector(); or set GODEBUG=gctrace=1 and give the program's log")
	}
	for _, s := range processes {
		if len(s.goals()) > 1 {
			return readings, []string{"Some series occur more than once, as when scrapes are joined. The last of each was used."}, nil
		}
	}
	return readings, nil, nil
}

func wantedSamples(text string) (scrape, error) {
	var kept strings.Builder
	hasSamples := false
	for line := range strings.Lines(text) {
		ended := strings.HasSuffix(line, "\n")
		line = strings.TrimSpace(line)
		isWanted := wanted[line[:max(strings.IndexAny(line, "{ \t"), 0)]]
		hasSamples = hasSamples || sampleLine.MatchString(line)
		// An editor may have dropped the last newline. That is harmless after a whole line, unless its
		// number is needed: 1.5e+08 may have been cut to 1.5.
		if hasSamples && !ended && line != "" && line != "# EOF" && (isWanted || !sampleLine.MatchString(line)) {
			return nil, hint.With(errors.New("the scrape is cut off in its last line"), "save it again, whole; it ends with a newline")
		}
		if isWanted {
			kept.WriteString(line)
		}
		kept.WriteByte('\n') // so that an error has the line's number
	}
	if !hasSamples {
		return nil, hint.With(errors.New("it holds neither metrics nor the lines of a GC trace"), whatToGive)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(kept.String()))
	if err != nil {
		return nil, hint.With(err, "save the scrape again, as with: curl -o scrape.txt URL")
	}
	all := scrape{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			s := sample{map[string]string{}, m.GetUntyped().GetValue()} // there were no TYPE lines
			for _, label := range m.GetLabel() {
				s.labels[label.GetName()] = label.GetValue()
			}
			all[name] = append(all[name], s)
		}
	}
	return all, nil
}

// goals returns the samples of the heap goal, which every exporter has once for each process.
func (s scrape) goals() []sample {
	row := slices.IndexFunc(series.Table, func(row series.Row) bool { return row.Quantity == advice.Goal })
	for _, name := range series.Table[row].Names {
		if samples := s[name.Metric]; len(samples) > 0 {
			return samples
		}
	}
	return nil
}

// byProcess splits a scrape by the labels that tell its heap goals apart. The keys are like
// "job=api,pod=a".
func (s scrape) byProcess() map[string]scrape {
	goals := s.goals()
	differing := map[string]bool{}
	for _, goal := range goals {
		for _, labels := range []map[string]string{goal.labels, goals[0].labels} {
			for name := range labels {
				if goal.labels[name] != goals[0].labels[name] {
					differing[name] = true
				}
			}
		}
	}
	names := slices.Sorted(maps.Keys(differing))
	keyOf := func(one sample) string {
		var pairs []string
		for _, name := range names {
			if value := one.labels[name]; value != "" {
				pairs = append(pairs, fmt.Sprintf("%s=%s", name, value))
			}
		}
		return strings.Join(pairs, ",")
	}
	processes := map[string]scrape{}
	for _, goal := range goals {
		processes[keyOf(goal)] = scrape{}
	}
	for metric, samples := range s {
		for _, one := range samples {
			if process, found := processes[keyOf(one)]; found {
				process[metric] = append(process[metric], one)
			}
		}
	}
	return processes
}

func (s scrape) reading() reading {
	r := reading{labels: s.goals()[0].labels, values: map[advice.Quantity]float64{}}
	for _, info := range s[series.Info] {
		r.version = info.labels[series.VersionLabel]
	}
	for _, row := range series.Table {
		for _, name := range row.Names {
			if v := s.value(name); !math.IsNaN(v) {
				r.values[row.Quantity] = v
				break
			}
		}
	}
	if v := s.value(series.Name{Metric: lastCycleMetric}); v > 0 {
		r.values[lastCycle] = v
	}
	if _, has := r.values[series.GOMEMLIMIT]; !has && len(s[otelPercent]) > 0 {
		r.values[series.GOMEMLIMIT] = math.MaxInt64
	}
	return r
}

// value returns NaN for a series that is absent, or that has no finite number.
func (s scrape) value(name series.Name) float64 {
	parts := map[string]float64{}
	for _, one := range s[name.Metric] {
		switch {
		case name.Parts == "":
			parts[""] = one.value
		case name.Only == "" || one.labels[name.Parts] == name.Only:
			parts[fmt.Sprint(one.labels)] = one.value
		}
	}
	sum := 0.0
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		sum += parts[key]
	}
	if name.Minus != "" {
		sum -= s.value(series.Name{Metric: name.Minus})
	}
	if len(parts) == 0 || math.IsInf(sum, 0) {
		return math.NaN()
	}
	return sum
}
