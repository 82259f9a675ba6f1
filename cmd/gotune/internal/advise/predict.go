package advise

import (
	"fmt"
	"math"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// otherEffects is by how much the CPU time may move for reasons that the model leaves out, such
	// as the caches and the page faults of a larger heap.
	otherEffects = 0.02
	// fewerProcsSaving is the most that is expected of a GOMAXPROCS that fits the quota, from less
	// spinning and idle marking. Its gain is in latency, and the estimate leaves it out.
	fewerProcsSaving = 0.15
)

// recommend fills in w's verdict and what goes with it. w has its findings.
func (p *program) recommend(w *advice.Workload, c *choice) {
	settings := p.variables(c)
	if len(settings) == 0 && c.memory == p.memory() {
		w.Verdict, w.Summary = advice.Keep, "Nothing is worth changing: "+p.whyKeep()+"."
		if w.Problems() > 0 {
			w.Verdict, w.Summary = advice.FixFirst, "No setting of Go's would help: see the findings."
		}
		return
	}
	ratio := p.cycleRatio(c.Settings)
	w.Verdict, w.Settings = advice.Change, settings
	w.Predicted = &advice.Prediction{CPU: p.cpuRatio(c, ratio), Cycles: round(ratio), RSSChange: math.Round(p.rssChange(c))}
	if p.resident > 0 {
		w.Predicted.RSS = advice.Known(math.Round(p.rssUnder(c.Settings)))
		if p.Container.MemoryLimit.IsZero() {
			w.Predicted.Needs = int64(p.needs(c.Settings))
		}
	}
	if c.memory != p.memory() {
		w.Memory = int64(c.memory)
	}
	replicas := p.Replicas * (1 - p.Absent)
	w.Stake = advice.Stake{
		Cores: round(replicas * p.cores.Estimate * (1 - ratio)),
		GiB:   round(replicas * (p.memory() - c.memory) / space.GiB),
	}
	w.Summary, w.Prove = summary(w), p.proof(c, settings)
}

// variables returns what to set. A GOMEMLIMIT goes with any change of GOGC, which counts on it. An
// unknown GOGC is set with a higher limit, since the old one may have hidden that it is off.
func (p *program) variables(c *choice) space.Settings {
	settings := space.Settings{}
	mayBeOff := p.GOGC.IsZero() && (c.Limit > p.now.Limit || p.squeezed && c.Limit != p.now.Limit)
	if c.Percent != p.now.Percent || mayBeOff && p.mayWrite(c.Percent) {
		settings[space.GOGC] = formatPercent(c.Percent)
	}
	if (c.Limit != p.now.Limit || len(settings) > 0 && !p.squeezed) && !math.IsInf(c.Limit, 1) {
		settings[space.GOMEMLIMIT] = space.FormatSize(int64(c.Limit))
	}
	if c.procs > 0 {
		settings[space.GOMAXPROCS] = strconv.Itoa(c.procs)
	}
	return settings
}

func formatPercent(percent float64) string {
	if math.IsInf(percent, 1) {
		return "off"
	}
	return strconv.Itoa(int(percent))
}

// cycleRatio returns the collections under s over those of today.
func (p *program) cycleRatio(s gcmodel.Settings) float64 {
	if s == p.now {
		return 1
	}
	headroom := func(s gcmodel.Settings) float64 {
		return gcmodel.CycleWork(p.usual.Live, p.usual.Roots) / p.usual.Work(s)
	}
	today := headroom(p.now)
	if today < headroom(p.now.Unlimited()) && headroom(s) > today {
		// Under a limit that binds, what was allocated between cycles is better known than the model's figure.
		today = min(p.perCycle/advice.UsedHeadroom, headroom(s))
	}
	ratio := today / headroom(s)
	if !p.paced {
		return max(p.perCycle/advice.UsedHeadroom/headroom(s), 1)
	}
	forced := 0.0
	if p.cycles > 0 {
		forced = p.mean(advice.ForcedCycles) / p.cycles
	}
	return forced + (1-forced)*ratio
}

// cpuRatio returns the CPU time under c over that of today, or nil if today's is unknown:
//
//	1 - share × (1 - cycles under c / cycles today)
func (p *program) cpuRatio(c *choice, cycles float64) *advice.Interval {
	if p.share == nil {
		return nil
	}
	at := func(share float64) float64 { return 1 - share*(1-cycles) }
	low, high := min(at(p.share.Low), at(p.share.High)), max(at(p.share.Low), at(p.share.High))
	if p.GOGC.IsZero() && p.GOMEMLIMIT.IsZero() && p.now.Percent < likeDefaultLow && !p.tooOldForLimit() {
		high = max(high, 1) // it may be a GOMEMLIMIT that holds the heap down
	}
	if c.procs > 0 {
		low *= 1 - fewerProcsSaving
	}
	return &advice.Interval{Estimate: round(at(p.share.Estimate)), Low: round(low * (1 - otherEffects)), High: round(high * (1 + otherEffects))}
}

// rssUnder returns the peak RSS under s, at the largest live heap that was seen.
func (p *program) rssUnder(s gcmodel.Settings) float64 { return p.scenario(p.peak, s, 0).Peak(1) }

func (p *program) rssChange(c *choice) float64 { return p.rssUnder(c.Settings) - p.rssUnder(p.now) }

// whyKeep says why today's settings stay.
func (p *program) whyKeep() string {
	cost := fmt.Sprintf("the collector takes about %.2g cores", p.cores.Estimate)
	if p.share != nil {
		cost = fmt.Sprintf("the collector takes about %.0f%% of the CPU", 100*p.share.Estimate)
	}
	switch {
	case p.cores.Estimate < 2*p.worthSaving():
		return cost
	case p.mostlyForced():
		return cost + ", but it is runtime.GC that starts it, whatever the settings"
	case !p.paced:
		return cost + ", but it starts before the heap is full, so more room would not make it run less often"
	}
	return cost + ", but no setting that saves much of that is safe in the memory that there is"
}

// summary says in a sentence what a change is predicted to do.
func summary(w *advice.Workload) string {
	what := w.Settings.Line()
	switch {
	case w.Memory > 0 && what == "":
		what = "A container of " + size(float64(w.Memory))
	case w.Memory > 0:
		what += " in a container of " + size(float64(w.Memory))
	}
	predicted := w.Predicted
	cpu := fmt.Sprintf("collections by %+.0f%%", 100*(predicted.Cycles-1))
	if ratio := predicted.CPU; ratio != nil {
		cpu = fmt.Sprintf("CPU by %+.0f%% (%+.0f%% to %+.0f%%)", 100*(ratio.Estimate-1), 100*(ratio.Low-1), 100*(ratio.High-1))
	}
	if rss, known := predicted.RSS.Get(); known {
		return fmt.Sprintf("%s is predicted to change %s, with a peak RSS of %s.", what, cpu, size(rss))
	}
	return fmt.Sprintf("%s is predicted to change %s, and the peak RSS by %+.0f MiB.", what, cpu, predicted.RSSChange/space.MiB)
}

// proof returns the "gotune tune" line that tries the settings against today's, or "" if there are none.
func (p *program) proof(c *choice, settings space.Settings) string {
	if len(settings) == 0 {
		return ""
	}
	today := space.Settings{}
	if percent, known := p.GOGC.Get(); known && percent != gcmodel.Defaults().Percent {
		today[space.GOGC] = formatPercent(percent)
	}
	if limit, finite := p.GOMEMLIMIT.Finite(); finite {
		today[space.GOMEMLIMIT] = space.FormatSize(int64(limit))
	}
	if c.procs > 0 {
		today[space.GOMAXPROCS] = strconv.Itoa(int(p.GOMAXPROCS.Or(0)))
	}
	words := []string{"gotune", "tune", "--url", "http://127.0.0.1:{port}/"}
	if quota, finite := p.Container.CPULimit.Finite(); finite {
		words = append(words, "--cpus", strconv.FormatFloat(quota, 'g', -1, 64))
	}
	if c.memory > 0 {
		words = append(words, "--memory", space.FormatSize(int64(c.memory)))
	}
	if p.growth == 1 {
		words = append(words, "--growth", "1")
	}
	// A setting that stays is a knob with one value, so that both sides have it.
	for _, entry := range today.With(settings).Entries() {
		words = append(words, "--knob", entry)
	}
	for _, entry := range today.Entries() {
		words = append(words, "--baseline", entry)
	}
	return shell.Join(append(words, "--", "./server"))
}
