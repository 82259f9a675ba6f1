package tune

import (
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	// tailSamples is how many requests must lie beyond a percentile that a verdict rests on. With fewer, one slow
	// request moves it.
	tailSamples = 10
	// strayErrors is the share of failed requests that the search does not tell from none, and that a rescue may have.
	strayErrors = 0.001
	// errorNoise is the factor by which shares of errors that are really equal may seem to differ.
	errorNoise = 1.25
)

// serviceSpec returns spec, the trial for r, as a service needs it.
func (s *subject) serviceSpec(r record.Run, spec trial.Spec) trial.Spec {
	// The trace costs a little for each collection, so confirmation does without it where they are many. Where they
	// are few it costs nothing, and is needed to give the window its length.
	sparse := slices.ContainsFunc(s.Runs, func(earlier record.Run) bool {
		return earlier.Settings.Key() == r.Settings.Key() && earlier.Result.Window.Short(trial.ManyCycles)
	})
	spec.Trace = spec.Trace || sparse || slices.Contains(s.Plan.Metrics(), trial.Collections)
	spec.Target.Service = s.WithoutNeedlessWait(*spec.Target.Service)
	if r.Stage == record.Soak {
		spec.Target.Service = lengthened(*spec.Target.Service, s.soakRounds())
		if !r.Candidate {
			spec.Ceiling = s.Host.FreeMemory // it is run to learn what the guard should be
		}
	}
	return spec
}

// overloaded says how runs of the baseline fell behind, if most of them did. Fewer may be the machine's hiccups.
func overloaded(runs []record.Run) string {
	behind := slices.DeleteFunc(slices.Clone(runs), func(r record.Run) bool { return r.Result.Status != trial.Overloaded })
	if 2*len(behind) <= len(runs) {
		return ""
	}
	return strings.TrimPrefix(behind[0].Result.Reason, "it ")
}

// withinErrorNoise reports whether a candidate's errors pass for no worse than the baseline's. Where both have
// some, equal shares would otherwise fail on the toss of a coin. Where the baseline has none, so must the candidate.
func withinErrorNoise(c trial.Constraint, ratio stats.Interval, baseline []float64) bool {
	return c.Metric == trial.Errors && c.Relative && !c.AtLeast && stats.GeoMean(baseline) > 0 &&
		ratio.Low <= c.Bound && ratio.Estimate <= errorNoise*c.Bound
}

// inspectWindow warns of what a service's window was too short or too crowded to show.
func (s *inspector) inspectWindow(r record.Run) {
	w := r.Result.Window
	if w == nil || r.Result.Status != trial.OK {
		return
	}
	if w.Strained {
		s.doubts["generator"]++
	}
	if n := s.doubts["generator"]; n >= 2 && 4*n > len(s.Runs) {
		s.warn("generator", "The load generator was the bottleneck in several runs, so their latency and throughput say as much of it as of the server. Leave it a free processor: lower --cpus or --rate, or stop other work.")
	}
	if r.Stage != record.Baseline {
		return
	}
	for _, p := range trial.Percentiles {
		beyond := 1.0
		if slices.Contains(s.Plan.Metrics(), p.Metric) {
			beyond = tailSamples
			if share := r.Result.Metrics[trial.Errors]; w.Requests > 0 && s.Plan.Target.Service.Load == "" && 100*share > 100-p.Percent {
				s.warn("failures", "%.1f%% of the baseline's requests fail and count as time-outs, so its %s is the time-out, and cannot show that a setting is slower. Mend those requests, or bound a lower percentile.",
					100*share, p.Metric)
			}
		}
		if need := math.Round(beyond * 100 / (100 - p.Percent)); w.Requests > 0 && float64(w.Requests) < need {
			window := "--duration"
			if s.Plan.Target.Service.Load != "" {
				window = "load"
			}
			s.warn("samples", "A window holds %d requests, too few for %s, which needs %.0f. A %s of %.0fs would have them.",
				w.Requests, p.Metric, need, window, math.Ceil(w.Length.Seconds()*need/float64(w.Requests)))
		}
	}
	if w.Predicted {
		s.warn("baseline predicted", "A window of %s holds fewer than %d of the baseline's collections. Its peak RSS of %s is a prediction, and its other figures may miss their cost; %s would measure them.",
			space.Seconds.Format(w.Length.Seconds()), fullCycles, space.Bytes.Format(r.Result.Metrics[trial.RSS]), s.longer())
	}
}

// checkServiceCandidate says which of the candidate's figures are predictions.
func (s *inspector) checkServiceCandidate(changes space.Settings) {
	for _, r := range s.Tried(changes) {
		if w := r.Result.Window; w != nil && w.Predicted && s.base.program.Traced {
			s.warn("predicted", "The candidate collects so seldom that a window of %s ends before its heap is full. Its peak RSS of %s is a prediction, as is the collector's part of its CPU time, and its latency may miss a collection; %s would measure them.",
				space.Seconds.Format(w.Length.Seconds()), space.Bytes.Format(r.Result.Metrics[trial.RSS]), s.longer())
		}
	}
}

func (s *inspector) longer() string {
	if s.Plan.Target.Service.Load != "" {
		return "a load command that runs for longer"
	}
	return "a longer --max-duration"
}
