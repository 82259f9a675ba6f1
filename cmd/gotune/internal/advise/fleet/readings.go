package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// readings holds what a scrape's series came to in each step.
type readings struct {
	// samples counts them, and seconds is the time that they cover. isTimed is false if that is a guess.
	samples promapi.Values
	seconds []float64
	isTimed bool
	values  map[measure]promapi.Values
	// versions has a value in the steps in which a release of Go ran.
	versions map[string]promapi.Values
}

// A measure is one way to sum up a quantity over a step.
type measure struct {
	quantity advice.Quantity
	how      summary
}

type summary int

const (
	// typical is a gauge's mean, a counter's increase, or a setting's last value.
	typical summary = iota
	// peak is a gauge's highest value, or a counter's highest rate over a short time.
	peak
	// least is the lowest value.
	least
)

// burstsInStep makes a burst five minutes in a step of two hours.
const burstsInStep = 24

// burstQuantities are the counters whose highest rate tells of thrashing or of throttling. Finding
// that costs the server more than an increase does.
var burstQuantities = []advice.Quantity{advice.CPU, advice.GCCPU, advice.Cycles, advice.Allocated}

func (r *readings) at(q advice.Quantity, how summary, i int) float64 {
	return at(r.values[measure{q, how}], i)
}

// A query returns PromQL for the series that a selector matches, over a window such as "[60s]".
type query func(s promapi.Selector, window string) string

// countSamples starts the scrapes' readings afresh, with the number of their samples.
func (r *reader) countSamples(ctx context.Context, scrapes []*scrape, grid promapi.Grid) error {
	for _, s := range scrapes {
		s.readings = readings{values: map[measure]promapi.Values{}, versions: map[string]promapi.Values{}}
	}
	for _, metric := range goalNames() {
		lacking := slices.DeleteFunc(slices.Clone(scrapes), func(s *scrape) bool { return s.samples != nil })
		count := func(s promapi.Selector, window string) string {
			return "count_over_time(" + s.Of(metric) + window + ")"
		}
		err := r.readScrapes(ctx, metric, lacking, grid, count, func(s *scrape, _ promapi.Labels) promapi.Values {
			if s.samples == nil {
				s.samples = promapi.NewValues(grid.Len())
			}
			return s.samples
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readGoSeries reads each quantity of [series.Table], under the first of its names that a scrape
// has. interval is the longest time between two samples.
func (r *reader) readGoSeries(ctx context.Context, scrapes []*scrape, grid promapi.Grid, interval float64) error {
	burst := max(grid.Step/burstsInStep, int64(leastSamples*interval), 1)
	if burst > grid.Step/2 {
		burst = 0
	}
	for _, row := range series.Table {
		lacking := slices.Clone(scrapes)
		for _, name := range row.Names {
			queries := queriesFor(row, name, burst)
			for _, how := range slices.Sorted(maps.Keys(queries)) {
				m := measure{row.Quantity, how}
				err := r.readScrapes(ctx, name.Metric, lacking, grid, queries[how], func(s *scrape, _ promapi.Labels) promapi.Values {
					return valuesIn(s.values, m, grid)
				})
				if err != nil {
					return err
				}
			}
			lacking = slices.DeleteFunc(lacking, func(s *scrape) bool { return s.values[measure{row.Quantity, typical}] != nil })
		}
	}
	if err := r.readLeastGoals(ctx, scrapes, grid); err != nil {
		return err
	}
	seen := func(s promapi.Selector, window string) string {
		return "max_over_time(" + s.Of(series.Info) + window + ")"
	}
	return r.readScrapes(ctx, series.Info, scrapes, grid, seen, func(s *scrape, labels promapi.Labels) promapi.Values {
		return valuesIn(s.versions, valueOf(labels, versionLabels), grid)
	})
}

// readLeastGoals reads the lowest heap goal of the scrapes that do not export GOMEMLIMIT. Without it,
// a step in which a limit held the heap down looks like one with a brief peak.
func (r *reader) readLeastGoals(ctx context.Context, scrapes []*scrape, grid promapi.Grid) error {
	m := measure{advice.Goal, least}
	for _, metric := range goalNames() {
		lacking := slices.DeleteFunc(slices.Clone(scrapes), func(s *scrape) bool {
			return s.values[measure{series.GOMEMLIMIT, typical}] != nil || s.values[m] != nil
		})
		lowest := func(s promapi.Selector, window string) string {
			return "min_over_time(" + s.Of(metric) + window + ")"
		}
		err := r.readScrapes(ctx, metric, lacking, grid, lowest, func(s *scrape, _ promapi.Labels) promapi.Values {
			return valuesIn(s.values, m, grid)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

var versionLabels = []string{"exported_" + series.VersionLabel, series.VersionLabel}

// valuesIn returns the values under a key, which it adds if need be.
func valuesIn[K comparable](all map[K]promapi.Values, key K, grid promapi.Grid) promapi.Values {
	if all[key] == nil {
		all[key] = promapi.NewValues(grid.Len())
	}
	return all[key]
}

// queriesFor returns the queries for a quantity under one of its names. burst is the seconds over
// which a counter's highest rate is taken, or zero to go without.
func queriesFor(row series.Row, name series.Name, burst int64) map[summary]query {
	// over applies f to the metric, and g to the one that is subtracted from it.
	over := func(f, g string) query {
		return func(s promapi.Selector, window string) string {
			var only []promapi.Matcher
			if name.Only != "" {
				only = append(only, promapi.OneOf(name.Parts, name.Only))
			}
			text := f + "(" + s.Of(name.Metric, only...) + window + ")"
			if name.Parts != "" {
				text = "sum without (" + name.Parts + ") (" + text + ")"
			}
			if name.Minus != "" {
				text += " - " + g + "(" + s.Of(name.Minus) + window + ")"
			}
			return text
		}
	}
	queries := map[summary]query{}
	switch row.Kind {
	case series.Gauge:
		// The peak of a sum or a difference is taken as if its terms peaked together, so it is never too low.
		queries[typical], queries[peak] = over("avg_over_time", "avg_over_time"), over("max_over_time", "min_over_time")
	case series.Counter:
		queries[typical] = over("increase", "increase")
		if burst > 0 && slices.Contains(burstQuantities, row.Quantity) {
			queries[peak] = func(s promapi.Selector, window string) string {
				rate := over("rate", "rate")(s, fmt.Sprintf("[%ds]", burst))
				return fmt.Sprintf("max_over_time((%s)%s:%ds])", rate, strings.TrimSuffix(window, "]"), burst)
			}
		}
	case series.Last:
		queries[typical] = over("last_over_time", "last_over_time")
		if row.Quantity == series.Started {
			queries[least] = over("min_over_time", "max_over_time")
		}
	}
	return queries
}

// readScrapes runs a query on a metric for the scrapes, and puts each one's series where into says.
func (r *reader) readScrapes(ctx context.Context, metric string, scrapes []*scrape, grid promapi.Grid, q query,
	into func(*scrape, promapi.Labels) promapi.Values,
) error {
	if !r.has[metric] {
		return nil
	}
	byKey, places := map[string]*scrape{}, map[layout][]object{}
	for _, s := range scrapes {
		byKey[s.key], places[s.layout] = s, append(places[s.layout], s.place)
	}
	found := func(labels promapi.Labels) promapi.Values {
		key := keyOf(labels)
		if metric == series.Info {
			version, _ := firstOf(labels, versionLabels)
			key = keyOf(labels, version)
		}
		if s := byKey[key]; s != nil {
			return into(s, labels)
		}
		return nil
	}
	for l, objects := range places {
		for _, selector := range l.selectors(objects) {
			selector = slices.Concat(r.Selector, selector)
			if err := r.client.Range(ctx, grid, func(window string) string { return q(selector, window) }, found); err != nil {
				return err
			}
		}
	}
	return nil
}
