package tune

import (
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/gcmodel"
)

const (
	// probePercent is the GOGC of the run that follows a baseline with no trace. It makes a program that collects at all
	// do so four times as often, or sooner.
	probePercent = "25"
	// The probe shows that GOGC matters if it takes probeCPU times the baseline's CPU time, or probeRSS times its RSS.
	probeCPU = 1.15
	probeRSS = 0.85
)

// A probe is a run that is made before the search, to find out what the baseline left open about the collector.
type probe struct{ *subject }

// settings returns those of the probe, or nil if none is needed.
func (p probe) settings() space.Settings {
	baseline := p.space().Baseline()
	if p.lacksTrace() {
		return baseline.With(space.Settings{space.GOGC: probePercent})
	}
	// Under a memory limit, a raised GOGC is safe only if GOMEMLIMIT works. Where code may override that, or a wrapper
	// hides the program, one run must show the heap held by it.
	_, memory := p.Limits()
	doubted := p.Program.SetsLimit || p.Program.GoVersion == ""
	if !doubted || memory == 0 || p.factor() == 1 || !p.base.program.Traced || p.base.killed || p.runtime().IgnoresLimit || !p.tunes(space.GOGC) {
		return nil
	}
	const percent, heldAt = "800", 200
	limit := min(p.base.program.LimitFor(heldAt, 1)+space.MiB, p.safeLimit(memory))
	return baseline.With(space.Settings{space.GOGC: percent, space.GOMEMLIMIT: wholeMiB(limit)})
}

// lacksTrace reports whether one run must tell why a Go command wrote no trace. It may never collect, it may turn the
// collector off, or it may send its stderr elsewhere.
func (p probe) lacksTrace() bool {
	return p.subject == p.whole.largest() && p.base.gc == nil && p.goVersion() != "" && p.Plan.Target.Service == nil && p.base.broken == "" &&
		p.baseRuntime().Percent >= gcmodel.Defaults().Percent && p.Host.Runtime[space.GOGC] != "off" &&
		slices.Contains(p.Plan.AutomaticKnobs(), space.GOGC)
}

// A reason says why a baseline wrote no trace.
type reason int

const (
	unexplained   reason = iota
	endsTooSoon          // it allocates too little for a collection
	ignoresGOGC          // its collector is off, or next to free, whatever the variable says
	offByDefault         // it puts off collecting unless the variable is set
	hidesTheTrace        // it collects, and its stderr goes elsewhere
)

// result returns that of the run with probePercent, or nil if it has none.
func (p probe) result() *trial.Result {
	for _, r := range p.Stage(record.Search) {
		if r.Succeeded() && r.Settings[space.GOGC] == probePercent && r.Settings[space.GOMAXPROCS] == p.base.runs[0].Settings[space.GOMAXPROCS] {
			return &r.Result
		}
	}
	return nil
}

// whyNoTrace reads the probe's run.
func (p probe) whyNoTrace() reason {
	if !p.lacksTrace() || p.result() == nil {
		return unexplained
	}
	result, cpu, rss := p.result(), math.Inf(1), 0.0
	for _, r := range p.base.runs {
		cpu, rss = min(cpu, r.Result.CPU.Seconds()), max(rss, float64(r.Result.PeakRSS))
	}
	saved := rss - float64(result.PeakRSS)
	if gc := result.GC; gc != nil {
		if gc.Allocated > 2*gcmodel.MinHeap {
			return offByDefault
		}
		saved -= float64(gc.Allocated) // the trace accounts for so much
	}
	switch {
	case result.CPU.Seconds() > probeCPU*cpu+shortRun.Seconds()/2, saved > max((1-probeRSS)*rss, gcmodel.MinHeap/2):
		return hidesTheTrace
	case rss > 8*gcmodel.MinHeap:
		return ignoresGOGC
	case result.GC != nil, rss < gcmodel.MinHeap+space.MiB:
		return endsTooSoon
	}
	return unexplained
}

// idleKnobs returns the automatic knobs that are left as they are, because the probe has shown that they make no
// difference. They would ride along with a knob that does gain, and be recommended for no reason.
func (p probe) idleKnobs() space.Space {
	if why := p.whyNoTrace(); why != endsTooSoon && why != ignoresGOGC || p.Plan.Objective.Metric == trial.RSS || p.sizesMemory() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.space()), func(k space.Knob) bool {
		return k.Name == space.GOMAXPROCS || !slices.Contains(p.Plan.AutomaticKnobs(), k.Name)
	})
}

// read takes in what the probe has shown, once it has run, and says so.
func (p probe) read() {
	switch p.whyNoTrace() {
	case endsTooSoon:
		p.tell("probe", "The program allocates too little to need a collection, so GOGC is left alone.")
	case ignoresGOGC:
		p.warn("probe", "The baseline wrote no GC trace although it took %s, and GOGC=%s made no difference, so GOGC is left alone. The program seems to turn the collector off itself.",
			space.Bytes.Format(p.base.rss), probePercent)
	case offByDefault:
		p.base.ownPercent, p.whole.base.ownPercent = math.Inf(1), math.Inf(1)
		p.tell("probe", "With GOGC unset the program puts off collecting, but it obeys the variable.")
	case unexplained:
		if p.lacksTrace() && p.result() != nil {
			p.warn("probe", "The program wrote no GC trace even with GOGC=%s, so its heap is unknown: it may hide its stderr, or allocate next to nothing.", probePercent)
		}
	case hidesTheTrace:
		p.warn("probe", "The program collects, but its GC trace does not reach gotune, as when it sends its stderr to a log. All of its RSS is taken for live heap, which keeps GOGC low; with stderr left alone, more may be safe.")
	}
}
