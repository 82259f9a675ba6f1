package tune

import (
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/policy"
)

// This file finds out what the program's collector does, by looking and not by assuming Go's defaults.

const (
	// probePercent is the GOGC of the run that follows a baseline with no trace. It makes a program that collects at all
	// do so four times as often, or sooner.
	probePercent = "25"
	// The probe shows that GOGC matters if it takes probeCPU times the baseline's CPU time, or probeRSS times its RSS.
	probeCPU = 1.15
	probeRSS = 0.85
	// percentSlack is the factor by which a trace's GOGC must differ from another to be told from it.
	percentSlack = 1.2
)

// learnCollector adds to the baseline's facts what its traces show.
func (s *session) learnCollector() {
	s.base.ownPercent = s.ownPercent()
	side := s.newMemoryModel(s.base.runs).side(s.Plan.Knobs.Baseline())
	s.base.program = side.Program
	s.base.squeezed = !math.IsInf(s.baseRuntime().Limit, 1) && side.LimitTooTight()
}

// ownPercent returns the GOGC that the baseline went by with the variable unset, or zero if that may have been Go's.
func (s *session) ownPercent() float64 {
	settings := s.Host.Runtime.With(s.Plan.Knobs.Baseline())
	if _, adaptive := s.adaptiveCeiling(settings, 0); adaptive || settings[space.GOGC] != "" {
		return 0
	}
	usual, own := gcmodel.Defaults().Percent, 0.0
	for _, r := range s.base.runs {
		gc := r.Result.GC
		if gc == nil {
			continue
		}
		low, high := gc.Percent[0], gc.Percent[1]
		switch {
		case low > 1e6:
			own = math.Inf(1) // only its own calls of runtime.GC were traced
		case low > percentSlack*usual:
			own = max(own, math.Round(math.Sqrt(low*min(high, 2*low))))
		case high > 0 && high < usual/percentSlack && settings[space.GOMEMLIMIT] == "":
			own = max(own, math.Round(math.Sqrt(high*max(low, high/2))))
		default:
			return 0
		}
	}
	return own
}

// probes returns the whole settings that must be run before the search chooses any, for what they show.
func (s *session) probes() []space.Settings {
	baseline := s.space().Baseline()
	if s.needsProbe() {
		return []space.Settings{baseline.With(space.Settings{space.GOGC: probePercent})}
	}
	// Under a memory limit, a raised GOGC is safe only if GOMEMLIMIT works. Where code may override that, or a wrapper
	// hides the program, one run must show the heap held by it.
	_, memory := s.Limits()
	doubted := s.Program.SetsLimit || s.Program.GoVersion == ""
	if !doubted || memory == 0 || s.factor() == 1 || !s.base.program.Traced || s.base.killed || s.runtime().IgnoresLimit || !s.tunes(space.GOGC) {
		return nil
	}
	const percent, heldAt = "800", 200
	limit := min(s.base.program.LimitFor(heldAt, 1)+space.MiB, s.safeLimit(memory))
	return []space.Settings{baseline.With(space.Settings{space.GOGC: percent, space.GOMEMLIMIT: wholeMiB(limit)})}
}

// needsProbe reports whether one run must tell why a Go command wrote no trace. It may never collect, it may turn the
// collector off, or it may send its stderr elsewhere.
func (s *session) needsProbe() bool {
	return s.base.gc == nil && s.goVersion() != "" && s.Plan.Target.Service == nil && s.base.broken == "" &&
		s.baseRuntime().Percent >= gcmodel.Defaults().Percent && s.Host.Runtime[space.GOGC] != "off" &&
		slices.Contains(s.Plan.AutomaticKnobs(), space.GOGC)
}

// A silence is the reason why a baseline wrote no trace.
type silence int

const (
	unexplained   silence = iota
	endsTooSoon           // it allocates too little for a collection
	ignoresGOGC           // its collector is off, or next to free, whatever the variable says
	offByDefault          // it puts off collecting unless the variable is set
	hidesTheTrace         // it collects, and its stderr goes elsewhere
)

// probe returns the probe's result, or nil if it has none.
func (s *session) probe() *trial.Result {
	for _, r := range s.Stage(record.Search) {
		if succeeded(r) && r.Settings[space.GOGC] == probePercent && r.Settings[space.GOMAXPROCS] == s.base.runs[0].Settings[space.GOMAXPROCS] {
			return &r.Result
		}
	}
	return nil
}

// silence reads the probe's run.
func (s *session) silence() silence {
	if !s.needsProbe() || s.probe() == nil {
		return unexplained
	}
	probe, cpu, rss := s.probe(), math.Inf(1), 0.0
	for _, r := range s.base.runs {
		cpu, rss = min(cpu, r.Result.CPU.Seconds()), max(rss, float64(r.Result.PeakRSS))
	}
	saved := rss - float64(probe.PeakRSS)
	if gc := probe.GC; gc != nil {
		if gc.Allocated > 2*gcmodel.MinHeap {
			return offByDefault
		}
		saved -= float64(gc.Allocated) // the trace accounts for so much
	}
	switch {
	case probe.CPU.Seconds() > probeCPU*cpu+shortRun.Seconds()/2, saved > max((1-probeRSS)*rss, gcmodel.MinHeap/2):
		return hidesTheTrace
	case rss > 8*gcmodel.MinHeap:
		return ignoresGOGC
	case probe.GC != nil, rss < gcmodel.MinHeap+space.MiB:
		return endsTooSoon
	}
	return unexplained
}

// idleKnobs returns the automatic knobs that are left as they are, because the probe has shown that they make no
// difference. They would ride along with a knob that does gain, and be recommended for no reason.
func (s *session) idleKnobs() space.Space {
	if why := s.silence(); why != endsTooSoon && why != ignoresGOGC || s.Plan.Objective.Metric == trial.RSS || s.sizesMemory() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.space()), func(k space.Knob) bool {
		return k.Name == space.GOMAXPROCS || !slices.Contains(s.Plan.AutomaticKnobs(), k.Name)
	})
}

// readProbe takes in what the probe has shown, once it has run, and says so.
func (s *session) readProbe() {
	switch s.silence() {
	case endsTooSoon:
		s.tell("probe", "The program allocates too little to need a collection, so GOGC is left alone.")
	case ignoresGOGC:
		s.warn("probe", "The baseline wrote no GC trace although it took %s, and GOGC=%s made no difference, so GOGC is left alone. The program seems to turn the collector off itself.",
			space.Bytes.Format(s.base.rss), probePercent)
	case offByDefault:
		s.base.ownPercent = math.Inf(1)
		s.tell("probe", "With GOGC unset the program puts off collecting, but it obeys the variable.")
	case unexplained:
		if s.needsProbe() && s.probe() != nil {
			s.warn("probe", "The program wrote no GC trace even with GOGC=%s, so its heap is unknown: it may hide its stderr, or allocate next to nothing.", probePercent)
		}
	case hidesTheTrace:
		s.warn("probe", "The program collects, but its GC trace does not reach gotune, as when it sends its stderr to a log. All of its RSS is taken for live heap, which keeps GOGC low; with stderr left alone, more may be safe.")
	}
}

// describeCollector says what the baseline's traces showed.
func (s *session) describeCollector() {
	c, traced := record.Collector(s.base.runs)
	switch {
	case !s.tunes(space.GOGC, space.GOMEMLIMIT, policy.TargetVariable) || s.base.killed:
	case s.needsProbe():
		s.Say(Message{Text: "The baseline wrote no GC trace. A run with GOGC=" + probePercent + " will tell why."})
	case !traced && math.IsInf(s.baseRuntime().Percent, 1):
		s.Say(Message{Text: "The collector is off in the baseline."})
	case !traced && s.goVersion() == "":
		s.warn("trace", "The baseline wrote no GC trace, so its heap is unknown: it may not be Go, may hide its stderr, or may never collect.")
	case !traced:
		s.warn("trace", "The baseline wrote no GC trace, so its heap is unknown: it may hide its stderr, turn the collector off itself, or end before its first collection.")
	case !s.base.program.Traced:
		s.warn("trace", "The GC trace accounts for only a part of the program's memory, as when it or its children send their stderr elsewhere. The rest is taken for live heap, which keeps GOGC low; with stderr left alone, more may be safe.")
	default:
		s.Say(Message{Text: "Collector: " + c.String() + "."})
		if c.Share < littleShare && s.base.broken == "" && s.Plan.Objective.Metric != trial.RSS {
			s.warn("little", "The collector takes only about %.1f%% of the time, so there is little to gain from GOGC.", 100*c.Share)
		}
	}
	if n := len(s.base.program.Shares); n > 1 {
		s.tell("processes", "%d Go processes run at once, and each of them gets the settings.", n)
	}
	if own := s.base.ownPercent; own != 0 && s.tunes(space.GOGC) {
		s.tell("own GOGC", "With GOGC unset the program collects as if it were %s: it has a default, or a memory limit, of its own.", describePercent(own, own))
	}
	if s.base.squeezed {
		s.warnOfThrashing()
	}
}

func (s *session) warnOfThrashing() {
	p, usual := s.base.program, gcmodel.Defaults().Percent
	need := wholeMiB(p.LimitFor(usual, 1) + space.MiB)
	if s.factor() > 1 {
		need += " for this input, or " + s.higherLimits()[0] + " for the larger one"
	}
	s.warn("thrashing", "The baseline's GOMEMLIMIT of %s is too low for its live heap of %s, so the collector thrashes. If there is memory to spare, raise it to %s.",
		space.Bytes.Format(s.baseRuntime().Limit), space.Bytes.Format(p.Live), need)
}
