package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/policy"
)

// A Finding is something amiss, and what to do about it.
type Finding struct {
	Code     string   `json:"code"` // stable, for scripts
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix"`
}

// A Severity says whether a finding calls for a change.
type Severity string

// The severities.
const (
	Problem Severity = "problem"
	Note    Severity = "note" // harmless today, in doubt, or a symptom that may have other causes
)

// The thresholds of the findings. Lower ones would find trouble sooner, and flag setups that work.
const (
	// At this ratio of GOMAXPROCS to the quota, busy threads are throttled for half of each period.
	maxProcsOverQuota = 2
	// MaxLimitShare is for GOMEMLIMIT over the memory limit. Go's GC guide advises leaving 5 to
	// 10%.
	MaxLimitShare = 0.95
	// ThrottledShare is of the quota's periods. It is enough to affect a service's p90.
	ThrottledShare = 0.25
	// stalledShare is of the time, spent waiting for memory.
	stalledShare = 0.10
)

const useGotune = `or start it with 'gotune run --'; or import _ "github.com/gotune/gotune/auto"`

// findings checks p, whose settings are still those that it was started with. A problem with a
// setting that is unknown becomes a note.
func (s facts) findings(p Process, d unknowns) []Finding {
	findings := append([]Finding{}, s.ignoredValues(p, d)...)
	if !s.build.KnownVersion() { // every check depends on it
		return append(findings, s.symptoms(p)...)
	}
	for _, check := range []struct {
		find             func(Process) []Finding
		question, reason string
	}{
		{s.checkMaxProcs, "whether GOMAXPROCS fits the CPU quota", d.procs},
		{s.checkMemoryLimit, "whether GOMEMLIMIT fits the memory limit", d.limit},
		{s.checkGCOff, "what starts a collection, with GOGC=off", cmp.Or(d.percent, d.limit, d.cycles)},
		{checkZeroGOGC, "whether GOGC stays at 0", d.percent},
		{checkTinyLimit, "whether GOMEMLIMIT stays below 4 MiB", d.limit},
	} {
		found := check.find(p)
		i := slices.IndexFunc(found, func(f Finding) bool { return f.Severity == Problem })
		if i >= 0 && check.reason != "" {
			found = []Finding{{"unknown-setting", Note, "it is unknown " + check.question + ": " + check.reason,
				"if the program sees to that itself, nothing; otherwise " + found[i].Fix}}
		}
		findings = append(findings, found...)
	}
	return append(findings, s.symptoms(p)...)
}

func (s facts) ignoredValues(p Process, d unknowns) []Finding {
	var found []Finding
	ignored := func(name string, setting Setting, reason string) string {
		if reason != "" {
			return fmt.Sprintf("Go ignores %s=%q", name, setting.Variable)
		}
		return fmt.Sprintf("Go ignores %s=%q, and uses %d", name, setting.Variable, *setting.Value)
	}
	if text := p.MaxProcs.Variable; text != "" && p.MaxProcs.Source == Default {
		fix := "write a whole number from 1 up, or unset it"
		if cpus, err := space.ParseCPUs(text); err == nil {
			fix = fmt.Sprintf("write GOMAXPROCS=%d, or unset it", policy.RoundUp(cpus))
		}
		found = append(found, Finding{"gomaxprocs-ignored", Problem, ignored("GOMAXPROCS", p.MaxProcs, d.procs), fix})
	}
	if text := p.GCPercent.Variable; text != "" && p.GCPercent.Source == Default {
		fix := "write a whole number such as 200, or off"
		meant := strings.ToLower(strings.Trim(text, "% \t\r\n\"'"))
		if _, ok := policy.ParseGCPercent(meant); ok {
			fix = "write GOGC=" + meant
		}
		found = append(found, Finding{"gogc-ignored", Problem, ignored("GOGC", p.GCPercent, d.percent), fix})
	}
	if text := p.MemoryLimit.Variable; text != "" && s.build.KnownVersion() && !s.build.HonoursMemoryLimit() {
		found = append(found, Finding{"gomemlimit-ignored", Problem,
			fmt.Sprintf("%s ignores GOMEMLIMIT=%q", p.GoVersion, text), "rebuild with Go 1.19 or later"})
	}
	return found
}

// FarAboveQuota reports whether a GOMAXPROCS is too high for a CPU quota.
func FarAboveQuota(procs int, quota float64) bool {
	return procs > policy.Default().MaxProcs(procs, quota) && float64(procs) >= maxProcsOverQuota*quota
}

func (s facts) checkMaxProcs(p Process) []Finding {
	l := s.limits
	if l.CPUQuota == 0 || p.MaxProcs.Estimated() {
		return nil
	}
	procs := int(*p.MaxProcs.Value)
	want := policy.Default().MaxProcs(procs, l.CPUQuota)
	tooMany := FarAboveQuota(procs, l.CPUQuota) && (p.MaxProcs.Source != Run || !s.runWouldSet(procs))
	var found []Finding

	if tooMany {
		why, fix := "", fmt.Sprintf("set GOMAXPROCS=%d; %s", want, useGotune)
		switch {
		case p.MaxProcs.Source == Run:
			why, fix = ", and is not what gotune run would set now", "restart it"
		case p.MaxProcs.Source == Environment:
			fix = fmt.Sprintf("set GOMAXPROCS=%d, unless 'gotune tune' shows that more is better", want)
		case !s.build.KnowsQuota():
			why = ", which Go before 1.25 does not read"
		case l.LeafQuota != l.CPUQuota:
			why = ", which is on a parent cgroup where Go does not look"
		case l.RuntimeQuota(s.build.KnowsMountRoots()) == 0:
			why = ", which Go before 1.26 does not find in a mount of a part of the cgroup tree"
		}
		found = append(found, Finding{"gomaxprocs-above-quota", Problem,
			fmt.Sprintf("GOMAXPROCS=%d is far above the CPU quota of %.4g%s", procs, l.CPUQuota, why), fix})
	}

	if p.MaxProcs.Source != Default || !s.build.KnowsQuota() || s.build.ContainerAware(s.getenv("GODEBUG")) {
		return found
	}
	severity := Note // until the process lands on a larger machine
	if procs > want {
		severity = Problem
	}
	switch {
	case s.build.ContainerAware(""):
		return append(found, Finding{"container-default-off", severity,
			"GODEBUG stops Go from taking GOMAXPROCS from the CPU quota", "take containermaxprocs out of GODEBUG"})
	case p.GoLine == "" || p.GoLine >= "1.25":
		return append(found, Finding{"container-default-off", severity,
			"a godebug directive in the build stops Go from taking GOMAXPROCS from the CPU quota",
			"take containermaxprocs=0 out of go.mod or the main package, and rebuild"})
	}
	return append(found, Finding{"old-go-line", severity,
		"the go line in go.mod is older than 1.25, which stops Go from taking GOMAXPROCS from the CPU quota",
		"raise it to go 1.25 and rebuild, or set GODEBUG=containermaxprocs=1,updatemaxprocs=1"})
}

// runWouldSet reports whether "gotune run" would still choose so many processors, by its flags or
// its profile.
func (s facts) runWouldSet(procs int) bool {
	l := policy.MarkedTask(s.getenv).Tighten(s.limits)
	profile := policy.MarkedProfile(s.getenv)
	if profile != nil && profile.Settings["GOMAXPROCS"] != "" {
		now := policy.Conditions{CPUQuota: l.CPUQuota, Memory: profile.Proved.Memory}
		return profile.Proved.CPUQuota > 0 && profile.Mismatch(now) == ""
	}
	p, _ := policy.Default().WithEnv(s.getenv)
	return p.MaxProcs(procs, l.CPUQuota) == procs
}

func (s facts) checkMemoryLimit(p Process) []Finding {
	l := s.limits
	limit := policy.Tightest(l.Memory, l.MemoryHigh)
	if limit == 0 || p.MemoryLimit.Estimated() {
		return nil
	}
	name := "memory limit"
	if limit != l.Memory {
		name = "memory.high"
	}
	under := fmt.Sprintf("the %s of %s", name, space.Bytes.Format(float64(limit)))
	want, _ := policy.Default().MemoryLimit(l.Memory, l.MemoryHigh)
	set := "set GOMEMLIMIT=" + space.FormatSize(want)

	switch value := p.MemoryLimit.Value; {
	case !s.build.HonoursMemoryLimit():
		return []Finding{{"no-gomemlimit", Note,
			fmt.Sprintf("%s has no GOMEMLIMIT, so the collector knows nothing of %s", p.GoVersion, under),
			"rebuild with Go 1.19 or later, and " + set}}
	case value == nil:
		return []Finding{{"no-gomemlimit", Problem,
			"no GOMEMLIMIT is set, so the collector knows nothing of " + under, set + "; " + useGotune}}
	case float64(*value) > MaxLimitShare*float64(limit):
		return []Finding{{"gomemlimit-too-high", Problem,
			fmt.Sprintf("GOMEMLIMIT is %.0f%% of %s, which leaves no room for memory outside Go",
				100*float64(*value)/float64(limit), under),
			set + ", or less with cgo or mmap"}}
	}
	return nil
}

func (s facts) checkGCOff(p Process) []Finding {
	switch {
	case p.GCPercent.Value != nil || p.MemoryLimit.Value != nil:
		return nil
	case !s.build.HonoursMemoryLimit():
		return []Finding{{"gc-off-old-go", Problem,
			fmt.Sprintf("GOGC=off, and %s is too old for GOMEMLIMIT: nothing is ever collected", p.GoVersion),
			"set GOGC to a number, or rebuild with Go 1.19 or later"}}
	}
	return []Finding{{"gc-off-no-limit", Problem,
		"GOGC=off without a GOMEMLIMIT: nothing is ever collected", "set GOMEMLIMIT, or set GOGC to a number"}}
}

func checkZeroGOGC(p Process) []Finding {
	if percent := p.GCPercent.Value; percent == nil || *percent != 0 {
		return nil
	}
	return []Finding{{"gogc-zero", Problem,
		"GOGC=0 makes the collector run without pause",
		"unset GOGC; to switch the collector off, write GOGC=off with a GOMEMLIMIT"}}
}

// checkTinyLimit finds a GOMEMLIMIT below the runtime's minimum heap. Its unit was probably
// forgotten.
func checkTinyLimit(p Process) []Finding {
	limit := p.MemoryLimit.Value
	if limit == nil || *limit >= gcmodel.MinHeap || p.MemoryLimit.Source != Environment {
		return nil
	}
	return []Finding{{"gomemlimit-too-low", Problem,
		fmt.Sprintf("GOMEMLIMIT is only %s, which makes the collector run without pause",
			space.Bytes.Format(float64(*limit))),
		"write it with a unit, like GOMEMLIMIT=512MiB"}}
}

// symptoms belong to the whole cgroup and to its past, so they are notes: no change to the process
// would clear them.
func (s facts) symptoms(p Process) []Finding {
	var found []Finding
	if p.OOMKills != nil && *p.OOMKills > 0 {
		found = append(found, Finding{"oom-kills", Note,
			fmt.Sprintf("its cgroup has had OOM kills: %d", *p.OOMKills),
			"keep GOMEMLIMIT below the limit by what lives outside Go; " +
				"if the live heap itself does not fit, raise the limit"})
	}
	if p.ThrottledShare != nil && *p.ThrottledShare >= ThrottledShare {
		found = append(found, Finding{"throttled", Note,
			fmt.Sprintf("its cgroup was throttled in %.0f%% of periods", 100**p.ThrottledShare),
			fmt.Sprintf("raise the quota, or let 'gotune tune --cpus %.4g' find the GOMAXPROCS that suffers least",
				s.limits.CPUQuota)})
	}
	if p.MemoryPressure != nil && *p.MemoryPressure >= stalledShare {
		found = append(found, Finding{"memory-pressure", Note,
			fmt.Sprintf("its cgroup waited for memory in %.0f%% of the last minute", 100**p.MemoryPressure),
			"lower GOMEMLIMIT, or raise the limit"})
	}
	return found
}
