package source

import (
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// A tally sums up the readings of one run of a process, in bounded space.
type tally struct {
	// start and end are the times of the first and the last reading, in seconds.
	start, end float64
	last       reading
	// steps has at most [advice.MaxPoints]. When it is full, neighbours are joined.
	steps []step
	// perStep is how many intervals between readings a step holds, and inLast how many the last one has.
	perStep, inLast int
	// changed names a setting that did not stay the same.
	changed advice.Quantity
}

// A step is a stretch of time.
type step struct {
	end  float64
	sums map[advice.Quantity]sum
}

// A sum is a quantity over a step. Total is a counter's increase, or a gauge's integral.
type sum struct{ seconds, total, peak, least float64 }

func (s sum) plus(t sum) sum {
	if s.seconds == 0 {
		s.least = t.least
	}
	return sum{s.seconds + t.seconds, s.total + t.total, max(s.peak, t.peak), min(s.least, t.least)}
}

func (s sum) mean() float64 {
	if s.seconds == 0 {
		return 0
	}
	return s.total / s.seconds
}

func (s *step) join(next step) {
	s.end = next.end
	for q, more := range next.sums {
		s.sums[q] = s.sums[q].plus(more)
	}
}

func newTally(at float64, r reading) *tally { return &tally{start: at, end: at, last: r, perStep: 1} }

func (t *tally) seconds() float64 { return t.end - t.start }

// add counts the interval from the last reading to r. A quantity that either lacks is left out for it.
func (t *tally) add(at float64, r reading) {
	seconds := max(at-t.end, 1e-3) // a trace's clock has milliseconds
	next := step{at, make(map[advice.Quantity]sum, len(r.values))}
	for q, now := range r.values {
		before, had := t.last.values[q]
		switch kind, listed := kinds[q]; {
		case !had || !listed:
		case kind == series.Counter:
			next.sums[q] = sum{seconds: seconds, total: now - before}
		case kind == series.Gauge:
			next.sums[q] = sum{seconds, seconds * (before + now) / 2, max(before, now), min(before, now)}
		case now != before && (q == series.GOGC || q == series.GOMEMLIMIT):
			t.changed = q
		}
	}
	if fraction, known := fractionBetween(t.last, r); known {
		next.sums[advice.GCFraction] = sum{seconds: seconds, total: fraction, peak: fraction / seconds}
	} else {
		delete(next.sums, advice.GCFraction)
	}
	t.end, t.last = at, r
	t.append(next)
}

// fractionBetween returns the seconds of each processor that the collector took between two readings.
// The runtime's fraction runs from the process's start to the end of its last cycle.
func fractionBetween(before, now reading) (seconds float64, known bool) {
	started := now.values[series.Started]
	total := func(r reading) float64 { return r.values[advice.GCFraction] * (r.values[lastCycle] - started) }
	return total(now) - total(before), started > 0 && total(before) > 0 && total(now) >= total(before)
}

func (t *tally) append(next step) {
	if len(t.steps) > 0 && t.inLast < t.perStep {
		t.steps[len(t.steps)-1].join(next)
		t.inLast++
		return
	}
	if len(t.steps) == advice.MaxPoints {
		var halved []step
		for pair := range slices.Chunk(t.steps, 2) {
			pair[0].join(pair[1])
			halved = append(halved, pair[0])
		}
		t.steps, t.perStep = halved, 2*t.perStep
	}
	t.steps, t.inLast = append(t.steps, next), 1
}

// observed returns the sums. Times are Unix seconds if dated is set, and else since the process
// started. The means leave out the time up to settled, but the peaks of sizes do not.
func (t *tally) observed(dated bool, settled float64) advice.Observed {
	o := advice.Observed{Labels: t.last.labels, GoVersion: t.last.version, Replicas: 1, Uptime: advice.Known(t.end)}
	if dated {
		o.End, o.Uptime = time.UnixMilli(int64(t.end*1e3)).UTC(), advice.Value{}
	}
	for q, v := range t.last.values {
		if kind := kinds[q]; kind == series.Last || kind == series.Gauge && len(t.steps) == 0 && q != lastCycle {
			series.Set(&o, q, advice.Stat{Mean: v})
		}
	}
	all, from := map[advice.Quantity]sum{}, t.start
	for _, s := range t.steps {
		early := from < settled
		for q, part := range s.sums {
			switch isCounter := kinds[q] == series.Counter; {
			case early && isCounter:
				continue
			case early:
				part = sum{peak: part.peak}
			case isCounter: // two cycles in quick succession are not yet a rate
				part.peak = part.mean()
			}
			all[q] = all[q].plus(part)
		}
		if !early {
			o.Seconds += s.end - from
			o.History = append(o.History, s.point())
		}
		from = s.end
	}
	for q, s := range all {
		series.Set(&o, q, advice.Stat{Mean: s.mean(), Peak: s.peak})
	}
	if t.changed != "" {
		o.Gaps = append(o.Gaps, advice.Gap{
			Text:    "The program changed its own " + strings.ToUpper(string(t.changed)) + " while it was watched, so a variable may not decide it.",
			Collect: "Switch off what adjusts it, and watch again.",
		})
	}
	return o
}

func (s step) point() advice.Point {
	return advice.Point{
		At: s.end, Live: s.sums[advice.Live].peak, Goal: s.sums[advice.Goal].peak, RSS: s.sums[advice.RSS].peak,
		CPU: s.sums[advice.CPU].mean(), Cycles: s.sums[advice.Cycles].mean(), Allocated: s.sums[advice.Allocated].mean(),
		Heap: s.sums[advice.Heap].peak, LeastGoal: s.sums[advice.Goal].least,
	}
}
