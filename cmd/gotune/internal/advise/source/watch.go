package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/remote"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// maxScrape and scrapeTimeout bound one answer. The timeout is Prometheus's own default.
	maxScrape     = 64 * space.MiB
	scrapeTimeout = 10 * time.Second

	// maxOwnShare is the most of a program's CPU time that watching it may cause.
	maxOwnShare = 1.0 / 3

	// patience is for how long an endpoint that has answered may fail, as during a restart.
	patience = time.Minute
)

// interval returns the time between two scrapes of a watch. More of them find the peak better, but
// each costs the program some CPU and garbage.
func interval(length time.Duration) time.Duration {
	const leastScrapes = 10
	return min(max(length/advice.MaxPoints, time.Second), 15*time.Second, max(length/leastScrapes, 100*time.Millisecond))
}

// Progress is how far a watch has come.
type Progress struct {
	Elapsed time.Duration
	// Cycles is the collections seen so far.
	Cycles int
}

// Watch scrapes an endpoint for a length of time, or just once if that is zero. If ctx ends or the
// endpoint stops answering, it returns what it has seen, with a warning.
func Watch(ctx context.Context, server *remote.Server, length time.Duration, progress func(Progress)) (Result, error) {
	w := watch{processes: map[string]*watched{}, interval: interval(length)}
	readings, err := w.fetch(ctx, server)
	if err != nil {
		return Result{}, err
	}
	if length == 0 {
		var result Result
		for _, r := range readings {
			result.Processes = append(result.Processes, Process{r.name, r.snapshot()})
		}
		return result, nil
	}
	start := time.Now()
	// The monotonic clock gives the intervals, so that setting the time does not bend a rate.
	at := func(elapsed time.Duration) float64 { return float64(start.UnixMilli())/1e3 + elapsed.Seconds() }
	w.add(at(0), readings)
	ticker := time.NewTicker(w.interval)
	defer ticker.Stop()
	var answered, elapsed time.Duration
	for elapsed < length && elapsed-answered < patience && ctx.Err() == nil {
		progress(Progress{elapsed, int(w.cycles)})
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
		readings, err := w.fetch(ctx, server)
		elapsed = time.Since(start)
		if err == nil {
			w.add(at(elapsed), readings)
			answered = elapsed
		} else if ctx.Err() == nil {
			w.failures, w.failure = w.failures+1, err
		}
	}
	result := w.result()
	if answered < length-w.interval {
		result.Warnings = append(result.Warnings, fmt.Sprintf("Only the first %v of the %v were seen.", answered.Round(time.Second), length))
	}
	return result, nil
}

// fetch makes one scrape.
func (w *watch) fetch(ctx context.Context, server *remote.Server) ([]reading, error) {
	body, err := get(ctx, server, remote.Request{
		Accept: "text/plain;version=0.0.4, application/json;q=0.5, */*;q=0.1", MaxBytes: maxScrape, Timeout: scrapeTimeout,
	})
	if err != nil {
		return nil, err
	}
	w.bytes = len(body)
	readings, _, err := parseMetrics(string(body))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", server.Address(), err)
	}
	return readings, nil
}

// get returns the body of an answer with the status 200.
func get(ctx context.Context, server *remote.Server, r remote.Request) ([]byte, error) {
	resp, err := server.Read(ctx, r)
	switch {
	case errors.Is(err, remote.ErrTooLarge), errors.Is(err, remote.ErrTooSlow):
		return nil, hint.With(err, "check that the address is not that of a stream or a download")
	case errors.Is(err, remote.ErrCutOff):
		return nil, hint.With(err, "try again, and look for a proxy that ends long answers")
	case err != nil:
		return nil, err
	case resp.Status == http.StatusOK:
		return resp.Body, nil
	}
	err = fmt.Errorf("%s answered %d %s", server.Address(), resp.Status, http.StatusText(resp.Status))
	if resp.Status == http.StatusTooManyRequests || resp.Status >= http.StatusInternalServerError {
		return nil, hint.With(err, "it is busy or not ready: try again later")
	}
	return nil, hint.With(err, "check the path: metrics are usually at /metrics or /debug/vars, and a CPU profile at /debug/pprof/profile")
}

// A watch holds what an endpoint has told so far.
type watch struct {
	processes map[string]*watched
	interval  time.Duration
	bytes     int // of the latest answer
	cycles    float64
	failures  int
	failure   error // the latest
}

// watched is one process of an endpoint. A restart begins a new tally, and the longest one counts.
type watched struct {
	latest, longest *tally
	restarts        int
	mostLive        float64 // in any run
}

func (w *watch) add(at float64, readings []reading) {
	for _, r := range readings {
		p := w.processes[r.name]
		switch {
		case p == nil:
			first := newTally(at, r)
			p = &watched{latest: first, longest: first}
			w.processes[r.name] = p
		case restarted(p.latest.last, r):
			p.latest = newTally(at, r)
			p.restarts++
		default:
			if before, had := p.latest.last.values[advice.Cycles]; had {
				w.cycles += max(r.values[advice.Cycles]-before, 0)
			}
			p.latest.add(at, r)
		}
		p.mostLive = max(p.mostLive, r.live())
		if p.latest.seconds() >= p.longest.seconds() {
			p.longest = p.latest
		}
	}
}

// restarted reports whether two readings are of different processes.
func restarted(before, now reading) bool {
	// The start is worked out from the time of boot, which the kernel rounds.
	const startJitter = 2
	if a, b := before.values[series.Started], now.values[series.Started]; a > 0 && b > 0 && math.Abs(a-b) > startJitter {
		return true
	}
	return slices.ContainsFunc([]advice.Quantity{advice.Cycles, advice.Allocated, advice.CPU}, func(q advice.Quantity) bool {
		v, has := now.values[q]
		return has && v < before.values[q]
	})
}

// ownCPU estimates the cores that the program spends on answering the scrapes.
func (w *watch) ownCPU() float64 {
	const perScrape, perByte = 1e-3, 50e-9
	return (perScrape + perByte*float64(w.bytes)) / w.interval.Seconds()
}

func (w *watch) result() Result {
	var result Result
	for _, name := range slices.Sorted(maps.Keys(w.processes)) {
		p := w.processes[name]
		o := p.longest.observed(true, 0)
		setRestarts(&o, p.restarts, p.mostLive)
		if cpu, known := o.Metrics[advice.CPU]; known && w.ownCPU() > maxOwnShare*cpu.Mean && cpu.Mean > 0 {
			o.Gaps = append(o.Gaps, advice.Gap{
				Text:    "Answering gotune's scrapes is much of the program's work.",
				Collect: "Watch it under load, or for longer, which scrapes less often.",
			})
		}
		result.Processes = append(result.Processes, Process{name, o})
		if p.restarts > 0 {
			result.Warnings = append(result.Warnings, restartWarning(name, p.restarts))
		}
	}
	if w.failures > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("Scrapes that failed: %d. The last: %v", w.failures, w.failure))
	}
	return result
}
