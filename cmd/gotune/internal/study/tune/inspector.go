package tune

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/policy"
)

const (
	// littleShare is the collector's share of the time below which tuning it is hardly worth the wait.
	littleShare = 0.03
	// noisy is the spread between runs from which only large gains can be shown.
	noisy = 0.25
)

// An inspector tells the user what the plan and the runs show. It decides nothing.
type inspector struct {
	*subject
	// inspected counts the runs that it has seen, and doubts those that disagreed with each knob.
	inspected int
	doubts    map[string]int
}

func newInspector(s *subject) *inspector { return &inspector{subject: s, doubts: map[string]int{}} }

// checkPlan warns of what can be seen before any run.
func (s *inspector) checkPlan() {
	s.checkAdaptive()
	_, percent := policy.ParseGCPercent(s.Host.Runtime[space.GOGC])
	_, procs := policy.ParseMaxProcs(s.Host.Runtime[space.GOMAXPROCS])
	valid := map[string]bool{space.GOGC: percent, space.GOMAXPROCS: procs}
	for _, name := range []string{space.GOGC, space.GOMAXPROCS} {
		if value := s.Host.Runtime[name]; value != "" && !valid[name] {
			s.warn("bad "+name, "Go ignores %s=%s in your environment, so the baseline runs with the default.", name, value)
		}
	}
}

// checkGoVersion warns of a Go that is unknown, or too old for GOMEMLIMIT.
func (s *inspector) checkGoVersion() {
	if s.goVersion() == "" && s.tunes(record.RuntimeKnobs...) {
		s.warn("build info", "%s has no Go build info, as with a wrapper script, so its Go version is unknown. Go before 1.19 ignores GOMEMLIMIT.",
			s.Plan.Target.Command[0])
	}
	if _, limit := s.Limits(); s.runtime().IgnoresLimit && (limit > 0 || s.tunes(space.GOMEMLIMIT)) {
		s.warn("ignores "+space.GOMEMLIMIT, "The program was built with %s, which ignores GOMEMLIMIT: nothing will hold its heap under a limit. Go 1.19 or later would.",
			s.goVersion())
	}
}

// describeBaseline says what the baseline showed, while the user can still save the wait.
func (s *inspector) describeBaseline() {
	objective := s.Plan.Objective.Metric
	values := record.Values(s.base.runs, objective)
	if len(values) > 0 {
		parts := []string{objective + " " + s.Unit(objective).Format(stats.GeoMean(values))}
		if len(values) > 1 {
			parts[0] += fmt.Sprintf(" ± %.0f%%", 100*stats.RelativeStdDev(values))
		}
		if objective != trial.RSS {
			parts = append(parts, "peak RSS "+space.Bytes.Format(s.base.rss))
		}
		if s.goVersion() != "" {
			parts = append(parts, s.goVersion())
		}
		s.tell("baseline", "Baseline: %s.", strings.Join(parts, ", "))
	}
	if s.base.broken != "" {
		s.tell("broken", "The baseline %s, so the job is now to find a setting that holds.", s.base.broken)
	}
	newInspector(s.whole).checkGoVersion()
	s.describeCollector()

	wall := s.base.slowest
	if wall < shortRun && s.timed() && len(s.Plan.Target.Metrics) == 0 && !s.base.killed {
		s.warn("short", "A run takes only %s, too short to tell settings apart from the cost of starting a process. Give the program more work.",
			space.Seconds.Format(wall.Seconds()))
	}
	if s.Plan.Limits.CPUs > 0 && wall < trial.ThrottleRun && !s.base.killed {
		s.warn("throttle", "A run takes only %s, too short to be throttled as a longer one would be under the CPU quota. Give the program a second of work or more.",
			space.Seconds.Format(wall.Seconds()))
	}
	if spread := stats.RelativeStdDev(values); spread > noisy {
		s.warn("noise", "Baseline runs differ by %.0f%%, so only a large gain can be shown. A quieter machine or longer runs would help.", 100*spread)
	}
}

func (s *inspector) inspectNewRuns() {
	for ; s.inspected < len(s.Runs); s.inspected++ {
		s.inspect(s.Runs[s.inspected])
	}
}

// inspect passes on a run's warnings, and holds its trace against the settings that it was given.
func (s *inspector) inspect(r record.Run) {
	for _, text := range r.Result.Warnings {
		s.whole.warn(text, "%s", text)
	}
	s.inspectWindow(r)
	gc := r.Result.GC
	if gc == nil || r.Result.Status != trial.OK {
		return
	}
	// One trace can mislead, as when a large allocation moves a goal. Two that disagree with a knob do not.
	doubt := func(name, format string, args ...any) {
		if s.doubts[name]++; s.doubts[name] >= 2 && s.tunes(name) {
			s.whole.warn("ignores "+name, format, args...)
		}
	}
	asked := s.runtime().Under(r.Settings)
	_, procsSet := s.Host.Runtime.With(r.Settings)[space.GOMAXPROCS]
	quota, _ := s.Limits()
	switch {
	case procsSet && float64(gc.Procs) != asked.Procs:
		doubt(space.GOMAXPROCS, "The program overrides GOMAXPROCS: given %.0f, it ran with %d.", asked.Procs, gc.Procs)
	case !procsSet && quota == 0 && s.Program.GoVersion != "" && gc.Procs != s.defaultProcs():
		doubt(space.GOMAXPROCS, "The program sets GOMAXPROCS itself, to %d, and may override the variable.", gc.Procs)
	}
	limited := float64(gc.Heap) > asked.Limit/2 || asked.Limit < 32*space.MiB
	_, percentSet := s.Host.Runtime.With(r.Settings)[space.GOGC]
	if low, high := gc.Percent[0], gc.Percent[1]; percentSet && high > 0 && !math.IsInf(asked.Percent, 1) &&
		(low > 1.2*asked.Percent || high < asked.Percent/1.2 && !limited) {
		doubt(space.GOGC, "The program overrides GOGC or sets a memory limit of its own: given GOGC=%.0f, it collected as if GOGC were %s.",
			asked.Percent, describePercent(low, high))
	}
	if float64(gc.Heap) > 1.2*asked.Limit && float64(gc.Live) < asked.Limit/2 && float64(gc.Heap) > 3*float64(gc.Live) {
		doubt(space.GOMEMLIMIT, "The program ignores GOMEMLIMIT: given %s, its heap grew to %s with only %s live.",
			space.Bytes.Format(asked.Limit), space.Bytes.Format(float64(gc.Heap)), space.Bytes.Format(float64(gc.Live)))
	}
}

func describePercent(low, high float64) string {
	if low > 1e6 {
		return "off"
	}
	if low == high {
		return fmt.Sprintf("about %.0f", low)
	}
	return fmt.Sprintf("between %.0f and %.0f", low, high)
}

// checkCandidate warns of what a gain on these runs would not show.
func (s *inspector) checkCandidate(changes space.Settings) {
	base := s.baseRuntime()
	r := base.Under(changes)
	if r.Procs > base.Procs {
		s.whole.warn("races", "The candidate raises GOMAXPROCS, and more parallelism can expose data races: test it with the race detector.")
	}
	s.checkServiceCandidate(changes)
	if r.Percent <= base.Percent {
		return
	}
	if _, limit := s.LimitsUnder(changes); limit > 0 && r.Limit*float64(len(s.base.program.Shares)) > (1-growth.LimitMargin)*float64(limit) && r.Limit > s.safeLimit(limit) {
		s.whole.warn("unguarded", "The candidate raises GOGC with no GOMEMLIMIT in effect safely under the %s limit, so a larger live heap can end in an OOM kill.",
			space.Bytes.Format(float64(limit)))
	}
	c, _ := record.Collector(s.Tried(changes))
	switch {
	case s.Plan.Target.Service != nil, s.subject != s.whole && len(s.Tried(changes)) == 0:
	case c.Cycles == 0 && math.IsInf(r.Limit, 1) && math.IsInf(r.Percent, 1):
		s.warn("cycles", "The candidate never collects, so its memory grows without bound with the input.")
	case s.base.gc == nil:
	case s.Plan.Target.Benchmark != nil && c.Cycles < minCycles:
		s.warn("cycles", "A round of the benchmark holds fewer than %d collections under the candidate, so it leaves garbage unpaid for and may understate memory. A longer --benchtime would tell.", minCycles)
	case c.Cycles == 0 && math.IsInf(r.Limit, 1) && s.factor() == 1:
		s.warn("cycles", "The candidate ends before its first collection, so a larger input takes more memory: the heap grows to %s before Go collects at all.",
			space.Bytes.Format(gcmodel.Headroom(0, 0, r.Percent)))
	}
}

// warnOfUntriedWords names the gaps in a search. A number that was not run lies near some that were, but a word
// might be anything.
func (s *inspector) warnOfUntriedWords() {
	for _, k := range s.space() {
		untried := slices.DeleteFunc(slices.Clone(k.Values), func(value string) bool {
			return slices.ContainsFunc(s.Runs, func(r record.Run) bool { return r.Settings[k.Name] == value })
		})
		if k.Kind == space.Word && len(untried) > 0 {
			s.warn("untried "+k.Name, "The search never tried %d of the %d values of %s, such as %s, so a better one may be among them; raise --runs.",
				len(untried), len(k.Values), k.Name, shell.Quote(untried[0]))
		}
	}
}

// warnOfKilledRuns says which runs were killed without the user's asking for that.
func (s *inspector) warnOfKilledRuns() {
	killed := slices.DeleteFunc(slices.Clone(s.Runs), func(r record.Run) bool { return !r.Killed() || r.Result.Status == trial.Outrun })
	if len(killed) == 0 || s.Fleet.Disposable {
		return
	}
	which, checked := fmt.Sprintf("Run %d was", killed[0].Index+1), ""
	if len(killed) > 1 {
		which = fmt.Sprintf("Run %d and %d more were", killed[0].Index+1, len(killed)-1)
	}
	if slices.ContainsFunc(s.Stage(record.Recheck), record.Run.Succeeded) {
		checked = " The baseline still worked afterwards."
	}
	s.warn("ended", "%s ended halfway (%s).%s If the program rewrites files, look at those.", which, killed[0].Result.Reason, checked)
}
