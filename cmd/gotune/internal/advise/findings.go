package advise

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/doctor"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/gcmodel"
)

// saturatedShare of a CPU quota, used on average, cannot be reached without throttling.
const saturatedShare = 0.9

// findings returns what is wrong, with the problems first. A fix has numbers only if there is a choice.
func (p *program) findings(c *choice) []advice.Finding {
	found := []advice.Finding{}
	for _, check := range []func(*choice) *advice.Finding{
		p.checkLeak, p.checkThrashing, p.checkOOM, p.checkPercent, p.checkLowLimit, p.checkLimit,
		p.checkThrottling, p.checkProcs, p.checkSize,
	} {
		if f := check(c); f != nil {
			found = append(found, *f)
		}
	}
	slices.SortStableFunc(found, func(a, b advice.Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return found
}

func problem(code advice.Code, text, fix string) *advice.Finding {
	return &advice.Finding{Code: code, Severity: advice.Problem, Text: text, Fix: fix}
}

func note(code advice.Code, text, fix string) *advice.Finding {
	return &advice.Finding{Code: code, Severity: advice.Note, Text: text, Fix: fix}
}

// memoryFix says what a choice changes of the memory. Without one, or if it changes nothing, it
// returns otherwise.
func (p *program) memoryFix(c *choice, otherwise string) string {
	if c == nil {
		return otherwise
	}
	var steps []string
	if c.memory != p.memory() {
		steps = append(steps, "give the container "+size(c.memory))
	}
	if settings := p.variables(&choice{Settings: c.Settings}); len(settings) > 0 {
		steps = append(steps, "set "+settings.Line())
	}
	if p.Container.MemoryLimit.IsZero() && c.Limit > p.now.Limit {
		steps = append(steps, "see first that the container has at least "+size(p.needs(c.Settings)))
	}
	return cmp.Or(strings.Join(steps, ", and "), otherwise)
}

func (p *program) checkLeak(*choice) *advice.Finding {
	l := p.leak
	if l == nil {
		return nil
	}
	text := fmt.Sprintf("the live heap grew from %s to %s in %s, and has not settled", size(l.from), size(l.to), span(l.seconds))
	if l.outside {
		text = fmt.Sprintf("the RSS grew from %s to %s in %s, mostly outside the heap, and has not settled", size(l.from), size(l.to), span(l.seconds))
	}
	if l.runs > 1 {
		text += fmt.Sprintf("; it did so in %d runs between restarts", l.runs)
	}
	if l.end < p.History[len(p.History)-1].At {
		text += "; the time since its last restart does not yet show whether that has ended"
	}
	if l.outside {
		return problem(advice.HeapGrowing, text,
			"look for goroutines that never end, and for memory of cgo's that is not freed; if it is a mapped file, ask again once that has stopped growing")
	}
	if memory := p.memory(); memory > 0 {
		room := p.scenario(p.peak, p.now, memory).GrowthWithin(memory)
		if left := (room - 1) * p.marked / (l.to - l.from) * l.seconds; left > 0 {
			text += fmt.Sprintf("; at that pace it is predicted to fill the container in %s", span(left))
		}
	}
	return problem(advice.HeapGrowing, text,
		"find what keeps it, with 'go tool pprof -base' on two heap profiles; if it is a cache that is still filling, ask again once that is full")
}

func (p *program) checkThrashing(c *choice) *advice.Finding {
	if !p.thrashes() {
		return nil
	}
	text := fmt.Sprintf("a live heap of %s leaves the collector too little room under GOMEMLIMIT=%s", size(p.marked), size(p.now.Limit))
	switch stacks := p.Metrics[advice.Stacks].Peak; {
	case p.squeezed && p.partlyTight:
		text = fmt.Sprintf("at its peak, a live heap of %s has a goal of only %s, so GOMEMLIMIT, which is unknown, is too low",
			size(p.marked), size(p.Metrics[advice.Goal].Peak))
	case p.squeezed:
		text = fmt.Sprintf("a live heap of %s has a goal of only %s, so GOMEMLIMIT, which is unknown, or else GOGC is too low",
			size(p.usualMarked()), size(p.mean(advice.Goal)))
	case p.peak.Stacks > p.marked:
		text = fmt.Sprintf("the live heap is only %s, but %s outside it (%s of goroutines' stacks) fills GOMEMLIMIT=%s",
			size(p.marked), size(p.peak.Stacks), size(stacks), size(p.now.Limit))
	}
	if cycles := p.Metrics[advice.Cycles]; cycles.Mean > 0 {
		text += fmt.Sprintf("; it runs %.3g times a second", cycles.Mean)
		if cycles.Peak > 2*cycles.Mean {
			text += fmt.Sprintf(" (%.3g at worst)", cycles.Peak)
		}
		text += fmt.Sprintf(", for about %.2g cores", p.cores.Estimate)
	}
	return problem(advice.Thrashing, text, p.memoryFix(c, "raise GOMEMLIMIT, and the container's memory with it"))
}

func (p *program) checkOOM(c *choice) *advice.Finding {
	if !p.atRisk() {
		return nil
	}
	var evidence []string
	if p.killed() {
		evidence = append(evidence, fmt.Sprintf("OOM kills in %s: %.0f", span(p.Seconds), p.Container.OOMKills.Or(0)))
	}
	memory := p.memory()
	if memory > 0 && p.resident > 0 {
		evidence = append(evidence, fmt.Sprintf("its RSS reached %s, %.0f%% of the limit", size(p.resident), 100*p.resident/memory))
	}
	if p.Earlier != nil && p.Earlier.Memory > p.resident {
		evidence = append(evidence, "under earlier settings it took "+size(p.Earlier.Memory))
	}
	if memory > 0 && p.marked > 0 {
		switch room := p.scenario(p.peak, p.now, memory).GrowthWithin(p.full()); {
		case room < 1.01:
			evidence = append(evidence, fmt.Sprintf("it is predicted to fill the container's %s with the live heap that it has", size(memory)))
		case room < p.growth:
			evidence = append(evidence, fmt.Sprintf("it is predicted to fill the container's %s once the live heap of %s grows by %.0f%%",
				size(memory), size(p.marked), 100*(room-1)))
		}
	}
	if p.GOMEMLIMIT.IsZero() && !p.tooOldForLimit() && !p.killed() {
		evidence = append(evidence, "a GOMEMLIMIT may prevent that, but it is unknown whether there is one")
	}
	otherwise := "raise the container's memory, and keep GOMEMLIMIT below it by what lives outside Go"
	if p.leak != nil {
		otherwise = "stop its growth; more memory only puts the kill off"
	}
	return problem(advice.OOMRisk, strings.Join(evidence, "; "), p.memoryFix(c, otherwise))
}

func (p *program) checkPercent(*choice) *advice.Finding {
	switch {
	case p.neverCollects() && p.tooOldForLimit():
		return problem("gc-off-old-go", fmt.Sprintf("GOGC=off, and %s is too old for GOMEMLIMIT: nothing is ever collected", p.GoVersion),
			"set GOGC to a number, or rebuild with Go 1.19 or later")
	case p.neverCollects():
		return problem("gc-off-no-limit", "GOGC=off without a GOMEMLIMIT: nothing is ever collected", "set GOMEMLIMIT, or set GOGC to a number")
	case p.GOGC.Or(1) == 0:
		return problem("gogc-zero", "GOGC=0 makes the collector run without pause",
			"raise GOGC; to switch the collector off, write GOGC=off with a GOMEMLIMIT")
	}
	return nil
}

func (p *program) checkLowLimit(c *choice) *advice.Finding {
	const code = "gomemlimit-too-low"
	switch {
	case p.squeezed:
	case p.now.Limit < gcmodel.MinHeap:
		return problem(code, fmt.Sprintf("GOMEMLIMIT is only %s, which makes the collector run without pause", size(p.now.Limit)),
			"write it with a unit, like GOMEMLIMIT=512MiB")
	case p.marked > 0 && !p.thrashes() && p.peak.Grown(p.growth).Thrashes(p.now):
		return note(code, fmt.Sprintf("the collector is predicted to thrash under GOMEMLIMIT=%s before the live heap of %s has grown by %.0f%%",
			size(p.now.Limit), size(p.marked), 100*(p.growth-1)), p.memoryFix(c, "raise GOMEMLIMIT, and the container's memory with it, before that"))
	}
	return nil
}

// checkLimit sets GOMEMLIMIT against the container. Far from its limit, a fault there is only a note.
func (p *program) checkLimit(c *choice) *advice.Finding {
	memory, finding := p.memory(), note
	if p.atRisk() {
		finding = problem
	}
	fix := "set GOMEMLIMIT below it, by what lives outside Go"
	if c != nil && p.safeLimit(c.memory) > 0 {
		fix = "set GOMEMLIMIT=" + space.FormatSize(int64(min(c.Limit, p.safeLimit(c.memory))))
	}
	limit, known := p.GOMEMLIMIT.Get()
	switch {
	case p.tooOldForLimit() && limit > 0 && !math.IsInf(limit, 1):
		return problem("gomemlimit-ignored", p.GoVersion+" ignores GOMEMLIMIT", "rebuild with Go 1.19 or later")
	case p.tooOldForLimit() && p.Container.MemoryLimit != advice.None():
		return note("no-gomemlimit", p.GoVersion+" has no GOMEMLIMIT, so the collector knows nothing of a container's memory limit",
			"rebuild with Go 1.19 or later")
	case memory == 0 || !known:
	case math.IsInf(limit, 1):
		return finding("no-gomemlimit", "no GOMEMLIMIT is set, so the collector knows nothing of the memory limit of "+size(memory), fix)
	case limit > doctor.MaxLimitShare*memory:
		return finding("gomemlimit-too-high", fmt.Sprintf("GOMEMLIMIT is %.0f%% of the memory limit of %s, which leaves no room for memory outside Go",
			100*limit/memory, size(memory)), fix)
	}
	return nil
}

func (p *program) checkThrottling(*choice) *advice.Finding {
	quota, limited := p.Container.CPULimit.Finite()
	var text string
	switch share, known := p.Container.Throttled.Get(); {
	case share >= doctor.ThrottledShare:
		text = fmt.Sprintf("it was throttled in %.0f%% of its CPU quota's periods", 100*share)
	case !known && limited && p.cpu >= saturatedShare*quota:
		text = fmt.Sprintf("it used %.2g cores of a quota of %.4g, which it cannot do without being throttled", p.cpu, quota)
	default:
		return nil
	}
	fix := "raise the CPU limit"
	switch {
	case p.thrashes():
		fix = "end the thrashing first, and then " + fix + " if it is still throttled"
	case p.fewerProcs() > 0:
		fix = "lower GOMAXPROCS first, and then " + fix + " if it is still throttled"
	case p.GOMAXPROCS.IsZero():
		fix += ", and check that GOMAXPROCS, which is unknown, is not far above it"
	}
	return problem(advice.Throttled, text, fix)
}

func (p *program) checkProcs(*choice) *advice.Finding {
	procs := p.fewerProcs()
	if procs == 0 {
		return nil
	}
	return problem("gomaxprocs-above-quota",
		fmt.Sprintf("GOMAXPROCS=%.0f is far above the CPU quota of %.4g", p.GOMAXPROCS.Or(0), p.Container.CPULimit.Or(0)),
		fmt.Sprintf("set GOMAXPROCS=%d", procs))
}

// checkSize finds an oversized container. It names a size only from a day or more under load.
func (p *program) checkSize(c *choice) *advice.Finding {
	judged := choice{Settings: p.now}
	if c != nil {
		judged = *c
	}
	need := p.smallerContainer(judged)
	shrinks := c != nil && c.memory < p.memory()
	// A brief look may have missed the peak, and so needs load and a wider margin.
	brief := p.Snapshot || p.Seconds < day
	if need == 0 && !shrinks || brief && (c == nil || need > p.reserved()/4) {
		return nil
	}
	text := fmt.Sprintf("its RSS peaked at %s of the container's %s, with a live heap of %s", size(p.resident), size(p.reserved()), size(p.marked))
	if p.Earlier != nil && p.Earlier.Memory > p.resident {
		text += fmt.Sprintf("; under earlier settings it took %s", size(p.Earlier.Memory))
	}
	switch {
	case shrinks:
		return note(advice.Oversized, text, p.memoryFix(c, ""))
	case c != nil && !brief:
		return note(advice.Oversized, text, "lower its memory request to "+size(need))
	}
	return note(advice.Oversized, text, "before you shrink it, give a day or more of it under load, as with --prometheus")
}
