package doctor

import (
	"cmp"
	"slices"

	"github.com/gotune/gotune/internal/policy"
)

// unknowns holds, for each setting, why it may differ from what the process was started with. An
// empty reason means that the setting is known.
type unknowns struct {
	procs, limit, percent string
	cycles                string // why there may be collections that no setting starts
}

const (
	byOptions  = "its library has options that cannot be seen"
	byProfile  = "a profile may be in force"
	byAdaptive = "the adaptive collector may move it"
	byLimits   = "it follows from limits that cannot be seen"
)

func (s facts) unknowns(p Process) unknowns {
	inCode := func(sets bool, name string) string {
		return cmp.Or(s.unreadable(), when(sets, "the program can set "+name+" in code"))
	}
	d := unknowns{
		procs:   cmp.Or(inCode(s.linked.SetsMaxProcs, "GOMAXPROCS"), s.whyProcsUnknown(p)),
		percent: cmp.Or(inCode(s.linked.SetsGCPercent, "GOGC"), s.whyLibraryMayChange("GOGC")),
		cycles:  when(s.linked.Collects, "the program can start one in code"),
	}
	if s.build.HonoursMemoryLimit() || !s.build.KnownVersion() {
		d.limit = cmp.Or(inCode(s.linked.SetsMemoryLimit, "GOMEMLIMIT"), s.whyLimitUnknown(p))
	}
	return d
}

func when(condition bool, reason string) string {
	if condition {
		return reason
	}
	return ""
}

func (s facts) unreadable() string {
	return cmp.Or(
		when(s.linked.Unreadable, "the binary's functions cannot be read"),
		when(!s.build.KnownVersion(), "the binary does not tell its release of Go"))
}

func (s facts) whyProcsUnknown(p Process) string {
	const name = "GOMAXPROCS"
	byLibrary := s.hasGotune(name) || (s.linked.MaxProcs || s.linked.OwnMaxProcs) && s.getenv(name) == ""
	if !byLibrary && p.MaxProcs.Source != Default {
		return ""
	}
	hidden := p.CPUs == 0 ||
		byLibrary && slices.Contains(p.Unknown, "cpu_quota") ||
		s.limits.CPUQuotaUnsure && s.build.ContainerAware(s.getenv("GODEBUG"))
	return cmp.Or(when(s.profiled(name), byProfile),
		when(byLibrary && s.linked.ProcsOptions, byOptions), when(hidden, byLimits))
}

func (s facts) whyLimitUnknown(p Process) string {
	if !p.MemoryLimit.Estimated() {
		return ""
	}
	options := s.linked.MemoryOptions ||
		p.MemoryLimit.Source == AutoMemLimit && s.getenv("AUTOMEMLIMIT_EXPERIMENT") != ""
	return cmp.Or(s.whyLibraryMayChange("GOMEMLIMIT"), when(options, byOptions),
		when(slices.Contains(p.Unknown, "memory_limit"), byLimits))
}

// whyLibraryMayChange returns why gotune's library may change GOGC or GOMEMLIMIT as the program
// runs, or "".
func (s facts) whyLibraryMayChange(name string) string {
	tuned, _ := policy.Policy{Adaptive: s.linked.Adaptive}.WithEnv(s.getenv)
	return cmp.Or(when(s.profiled(name), byProfile), when(s.hasGotune(name) && tuned.Adaptive, byAdaptive))
}

// profiled reports whether gotune's library may have applied a profile to a setting, or have taken
// one back.
func (s facts) profiled(name string) bool {
	named := s.linked.ReadsProfile && s.getenv(policy.ProfileVariable) != ""
	return s.hasGotune(name) && (named || s.linked.LoadsProfile || policy.MarkedProfile(s.getenv) != nil)
}
