package promapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// A query covers at most longestSpan. One that the server refuses is halved, down to shortestSpan
// or a single step.
const longestSpan, shortestSpan = 7 * 24 * time.Hour, time.Hour

// A Grid cuts the time from Start to End into steps. All three are in seconds, and Start is a
// multiple of Step, since the caches of Thanos and Mimir would move it to one. The last step may be
// shorter than the others.
type Grid struct{ Start, End, Step int64 }

// NewGrid returns the grid that covers the time from start to end.
func NewGrid(start, end, step int64) Grid { return Grid{start - start%step, end, step} }

// Len returns the number of steps.
func (g Grid) Len() int { return int((g.End - g.Start + g.Step - 1) / g.Step) }

// Bounds returns the start and the end of step i.
func (g Grid) Bounds(i int) (start, end int64) {
	start = g.Start + int64(i)*g.Step
	return start, min(start+g.Step, g.End)
}

// Values holds a value for each step of a grid, or NaN where there is none.
type Values []float64

// NewValues returns n steps that have no value.
func NewValues(n int) Values { return slices.Repeat(Values{math.NaN()}, n) }

// Range evaluates a query at the end of each of g's steps. query is given the step's length as a
// range, such as "[3600s]", so that a function over that range sees every sample. found returns where
// a series goes, or nil to drop it. Only finite numbers are kept, and of two for one place the higher.
func (c *Client) Range(ctx context.Context, g Grid, query func(window string) string, found func(Labels) Values) error {
	whole := int((g.End - g.Start) / g.Step)
	for first := 0; first < g.Len(); {
		count := max(min(int(int64(c.span.Seconds())/g.Step), whole-first), 1)
		err := c.steps(ctx, g, first, count, query, found)
		if count > 1 && c.shrink(err, int64(count)*g.Step) {
			continue
		} else if err != nil {
			return err
		}
		first += count
	}
	return nil
}

// shrink reports whether a request that covered so many seconds, and ended in err, is worth making
// again in halves. All later ones are then as short.
func (c *Client) shrink(err error, seconds int64) bool {
	var f failure
	span := time.Duration(seconds) * time.Second
	if !errors.As(err, &f) || !f.isTooMuch || span <= shortestSpan {
		return false
	}
	c.span = span / 2
	return true
}

// steps makes one request, for count steps of equal length.
func (c *Client) steps(ctx context.Context, g Grid, first, count int, query func(string) string, found func(Labels) Values) error {
	start, end := g.Bounds(first)
	path, form := "query", url.Values{"query": {query(fmt.Sprintf("[%ds]", end-start))}, "time": {itoa(end)}}
	if count > 1 {
		_, last := g.Bounds(first + count - 1)
		path, form = "query_range", url.Values{"query": form["query"], "start": {itoa(end)}, "end": {itoa(last)}, "step": {itoa(g.Step)}}
	}
	var data struct {
		Result []struct {
			Metric Labels
			Value  samples
			Values samples
		}
	}
	if err := c.call(ctx, path, form, &data); err != nil {
		return err
	}
	if data.Result == nil {
		return fmt.Errorf("the answer of %s holds no result, not even an empty one", c.Address())
	}
	for _, series := range data.Result {
		values := found(series.Metric)
		for _, s := range append(series.Values, series.Value...) {
			i := int(math.Round((s.time - float64(end)) / float64(g.Step)))
			if count == 1 {
				i = 0 // VictoriaMetrics moves a time that is too recent for it
			}
			isFinite := !math.IsNaN(s.value) && !math.IsInf(s.value, 0)
			if values != nil && isFinite && i >= 0 && i < count && !(values[first+i] > s.value) {
				values[first+i] = s.value
			}
		}
	}
	return nil
}

// Series calls found with the labels of each series that one of the selectors matches between two
// times, perhaps more than once. It reads only the server's index, so it may also find series from a
// few hours before or after.
func (c *Client) Series(ctx context.Context, start, end int64, selectors []string, found func(Labels)) error {
	return inSpans(ctx, c, "series", start, end, selectors, found)
}

// LabelNames is like [Client.Series], but finds the names of those series' labels.
func (c *Client) LabelNames(ctx context.Context, start, end int64, selectors []string, found func(string)) error {
	return inSpans(ctx, c, "labels", start, end, selectors, found)
}

// MetricNames is like [Client.Series], but finds the name of every metric.
func (c *Client) MetricNames(ctx context.Context, start, end int64, found func(string)) error {
	return inSpans(ctx, c, namesPath, start, end, nil, found)
}

// namesPath is the one that takes no POST.
const namesPath = "label/" + NameLabel + "/values"

func inSpans[T any](ctx context.Context, c *Client, path string, start, end int64, selectors []string, found func(T)) error {
	for start < end {
		stop := min(start+int64(c.span.Seconds()), end)
		var data []T
		err := c.call(ctx, path, url.Values{"match[]": selectors, "start": {itoa(start)}, "end": {itoa(stop)}}, &data)
		if c.shrink(err, stop-start) {
			continue
		} else if err != nil {
			return err
		}
		for _, item := range data {
			found(item)
		}
		start = stop
	}
	return nil
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

type sample struct{ time, value float64 }

// samples is one pair such as [1700000000, "1.5"], or a list of them.
type samples []sample

// UnmarshalJSON takes the numbers two by two, which is several times as fast as decoding each pair.
// The decoder has checked the syntax.
func (s *samples) UnmarshalJSON(data []byte) error {
	numbers := bytes.FieldsFunc(data, func(r rune) bool { return r == '[' || r == ']' || r == ',' || r == '"' || r <= ' ' })
	if len(numbers)%2 != 0 {
		return errors.New("a sample is not a time and a value")
	}
	*s = make(samples, 0, len(numbers)/2)
	for pair := range slices.Chunk(numbers, 2) {
		at, err1 := strconv.ParseFloat(string(pair[0]), 64)
		value, err2 := strconv.ParseFloat(string(pair[1]), 64)
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		*s = append(*s, sample{at, value})
	}
	return nil
}
