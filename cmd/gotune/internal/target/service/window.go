package service

import (
	"context"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

const (
	// A server keeps up while it is no further behind than behindShare of the requests, plus those
	// of behindSlack. The slack covers requests in flight, and one period of a CPU quota.
	behindShare = 0.02
	behindSlack = 100 * time.Millisecond
	// catchUp is how much longer a server that is behind is given. One that only stalled catches
	// up, and one that is too slow falls further behind.
	catchUp = time.Second
	// maxBacklog is the backlog, as time at the rate, at which there is no need to wait for the
	// window's end.
	maxBacklog = 3 * time.Second
)

// A mark is where a run stood at one moment.
type mark struct {
	sandbox.Usage
	at        time.Time
	succeeded int64
	cycles    int
	// own is the CPU time of the load generator.
	own time.Duration
}

func (s *server) mark(succeeded int64) mark {
	own, _ := s.Loader.Usage()
	return mark{s.process.Usage(), time.Now(), succeeded, int(s.cycles.Load()), own}
}

// generate warms the server up and measures it, under gotune's own load.
func (s *server) generate(ctx context.Context) error {
	loading, giveUp := context.WithCancel(ctx)
	g, err := s.Loader.Generate(loading, s.Endpoint.Load)
	if err != nil {
		giveUp()
		return err
	}
	defer func() { giveUp(); g.Stop() }()

	// The warm-up begins with the first answer, so that a slow server's requests in flight are no
	// backlog.
	if err := s.await(ctx, func(time.Duration) bool { c := g.Counts(); return c.Succeeded+c.Failed > 0 }); err != nil {
		return err
	}
	g.Reset()
	if _, err := s.hold(ctx, g, func(waited time.Duration) bool { return waited >= s.Warmup }); err != nil {
		return err
	}
	g.Reset()
	open := s.mark(0)
	var ends []mark // of collections, while they are few
	last := open
	longest := s.longestWindow()
	behind, err := s.hold(ctx, g, func(waited time.Duration) bool {
		if n := int(s.cycles.Load()); n > last.cycles && n-open.cycles < trial.ManyCycles {
			last = s.mark(g.Counts().Succeeded)
			ends = append(ends, last)
		}
		return waited >= longest ||
			waited >= s.Duration && int(s.cycles.Load())-open.cycles >= trial.SteadyCycles
	})
	if err != nil {
		return err
	}
	if behind {
		counts, use := g.Counts(), s.useBetween(open, s.mark(0))
		giveUp()
		s.fellBehind(counts, g.Stop(), use)
		return nil
	}
	tally := g.Stop()
	s.summarize(tally, open, s.mark(tally.Succeeded), ends)
	return ctx.Err()
}

// longestWindow returns how long the window may wait for collections, with time left to stop before
// the time-out.
func (s *server) longestWindow() time.Duration {
	const toStop = 2 * time.Second
	switch {
	case !s.Spec.Trace:
		return s.Duration
	case s.Spec.Timeout > 0:
		return max(min(s.MaxDuration, s.Spec.Timeout-time.Since(s.started)-toStop), s.Duration)
	}
	return max(s.MaxDuration, s.Duration)
}

// hold keeps the load on until enough says so and the server has caught up, and reports whether it
// never did.
func (s *server) hold(ctx context.Context, g target.Generator, enough func(waited time.Duration) bool) (behind bool, err error) {
	var overtime time.Time
	rate := s.Endpoint.Load.Rate
	err = s.await(ctx, func(waited time.Duration) bool {
		counts := g.Counts()
		backlog := float64(counts.Behind() - 1)
		behind = rate > 0 && backlog > behindShare*float64(counts.Planned)+rate*behindSlack.Seconds()
		if enough(waited) && overtime.IsZero() {
			overtime = time.Now()
		}
		return behind && backlog > rate*maxBacklog.Seconds() ||
			!overtime.IsZero() && (!behind || time.Since(overtime) > catchUp)
	})
	return behind, err
}

func (s *server) fellBehind(counts load.Counts, tally *load.Tally, use processorUse) {
	s.Result.Window = &trial.Window{Length: tally.Elapsed}
	kept := float64(counts.Planned-counts.Behind()) / tally.Elapsed.Seconds()
	if tally.Lag(50) > behindSlack || use.limitedRate() {
		s.Result.Window.Strained = true
		s.Fail(trial.Crashed, "the load generator was the bottleneck: it could not send %g requests a second", s.Rate)
		return
	}
	s.Fail(trial.Overloaded, "it fell behind the rate, answering %.0f of %g requests a second",
		kept, s.Rate)
}

// summarize turns a window into metrics.
func (s *server) summarize(tally *load.Tally, open, closed mark, ends []mark) {
	total := tally.Succeeded + tally.Failed
	w := s.window(open, closed, tally.Elapsed)
	w.Requests, w.Strained = total, s.strained(tally, open, closed)
	switch {
	case total == 0:
		s.Fail(trial.BadMetric, "no request was due in a window of %s: raise --rate or --duration",
			target.Seconds(w.Length))
		return
	case tally.Failed > tally.Succeeded:
		var cause trial.Cause
		var advice string
		if 2*tally.Rejected > tally.Failed {
			cause = trial.RequestsRejected
			advice = "; check the URL's path, and --method, --header and --body"
		}
		s.FailBecause(trial.Crashed, cause,
			"%d of %d requests failed, mostly with %s%s", tally.Failed, total, tally.Cause(), advice)
		return
	case tally.Failed > 0:
		s.Warn("Some requests failed (%s). Each counts as taking the whole time-out of %s, and as no work done.", tally.Cause(), target.Seconds(s.RequestTimeout))
	}
	if tally.Redirected > 0 {
		s.Warn("The server answers with redirects. They count as successes and are never followed, so give the URL that does the work.")
	}
	s.Result.Answers = &work.Responses{Kinds: tally.Answers, Bytes: tally.Bytes, Sizes: tally.Sizes, Encoded: tally.Encoded, Resent: tally.Resent}
	if s.Result.Answers.OftenResent() {
		s.Warn("The server closed connections without answering. Those requests were sent again, and count as errors only if that failed too.")
	}
	// Over whole periods of the collector, a window neither dodges a collection nor pays for one
	// too many.
	from, to := open, closed
	if n := len(ends); n >= 2 && w.Cycles < trial.ManyCycles &&
		ends[n-1].at.Sub(ends[0].at) > w.Length/4 && ends[n-1].succeeded > ends[0].succeeded {
		from, to = ends[0], ends[n-1]
	}
	m := s.Result.Metrics
	m[trial.CPUPerRequest] = (to.CPU - from.CPU).Seconds() / float64(to.succeeded-from.succeeded)
	m[trial.Throughput] = float64(s.answeredInWindow(tally)) / w.Length.Seconds()
	m[trial.CPU] = m[trial.CPUPerRequest] * m[trial.Throughput] * s.Duration.Seconds()
	m[trial.Errors] = float64(tally.Failed) / float64(total)
	for _, p := range trial.Percentiles {
		m[p.Metric] = tally.Latency(p.Percent).Seconds()
	}
	if w.Traced {
		m[trial.Collections] *= s.Duration.Seconds() / w.Length.Seconds()
	}
}

// answeredInWindow returns the requests that count toward the throughput. A closed loop has one under
// way on each connection when it stops. Counting those would let more connections make any server
// seem faster.
func (s *server) answeredInWindow(tally *load.Tally) int64 {
	if s.ClosedLoop {
		return max(tally.Succeeded-tally.Drained, 1)
	}
	return tally.Succeeded
}

// window records what any kind of load shows between two marks.
func (s *server) window(open, closed mark, length time.Duration) *trial.Window {
	w := &trial.Window{Length: length, Cycles: closed.cycles - open.cycles, Traced: s.Spec.Trace}
	s.SetThrottled(closed.Periods-open.Periods, closed.Throttled-open.Throttled)
	s.Result.Window = w
	if w.Traced {
		s.Result.Metrics[trial.Collections] = float64(w.Cycles)
	}
	return w
}

// strained reports whether the generator had a large part in the figures: by sending late in an
// open loop, and in a closed one by using nearly all the processors that the server left it.
func (s *server) strained(tally *load.Tally, open, closed mark) bool {
	if !s.ClosedLoop {
		return tally.Lag(99) > max(tally.Latency(99)/2, time.Millisecond)
	}
	return s.useBetween(open, closed).strained()
}
