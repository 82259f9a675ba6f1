package doctor

import (
	"cmp"
	"slices"

	"github.com/gotune/gotune/internal/policy"
)

// doubts say why each setting may differ from what the process's start implies. An empty one is no doubt.
type doubts struct {
	procs, limit, percent string
	cycles                string // why there may be collections that no setting starts
}

const (
	byOptions  = "its library has options that cannot be seen"
	byProfile  = "a profile may be in force"
	byAdaptive = "the adaptive collector may move it"
	byLimits   = "it follows from limits that cannot be seen"
)

func (s subject) doubts(p Process) doubts {
	d := doubts{
		procs:   cmp.Or(s.unreadable(), when(s.linked.SetsMaxProcs, "the program can set GOMAXPROCS in code"), s.procsDoubt(p)),
		percent: cmp.Or(s.unreadable(), when(s.linked.SetsGCPercent, "the program can set GOGC in code"), s.steering("GOGC")),
		cycles:  when(s.linked.Collects, "the program can start one in code"),
	}
	if s.build.HonoursMemoryLimit() || !s.build.KnownVersion() {
		d.limit = cmp.Or(s.unreadable(), when(s.linked.SetsMemoryLimit, "the program can set GOMEMLIMIT in code"), s.limitDoubt(p))
	}
	return d
}

func when(condition bool, doubt string) string {
	if condition {
		return doubt
	}
	return ""
}

func (s subject) unreadable() string {
	return cmp.Or(
		when(s.linked.Unreadable, "the binary's functions cannot be read"),
		when(!s.build.KnownVersion(), "the binary does not tell its release of Go"))
}

func (s subject) procsDoubt(p Process) string {
	const name = "GOMAXPROCS"
	byLibrary := s.hasGotune(name) || (s.linked.MaxProcs || s.linked.OwnMaxProcs) && s.getenv(name) == ""
	if !byLibrary && p.MaxProcs.Source != Default {
		return ""
	}
	hidden := p.CPUs == 0 ||
		byLibrary && slices.Contains(p.Unknown, "cpu_quota") ||
		s.limits.CPUQuotaUnsure && s.build.ContainerAware(s.getenv("GODEBUG"))
	return cmp.Or(when(s.profiled(name), byProfile), when(byLibrary && s.linked.ProcsOptions, byOptions), when(hidden, byLimits))
}

func (s subject) limitDoubt(p Process) string {
	if !p.MemoryLimit.Estimated() {
		return ""
	}
	options := s.linked.MemoryOptions || p.MemoryLimit.Source == AutoMemLimit && s.getenv("AUTOMEMLIMIT_EXPERIMENT") != ""
	return cmp.Or(s.steering("GOMEMLIMIT"), when(options, byOptions), when(slices.Contains(p.Unknown, "memory_limit"), byLimits))
}

// steering is the doubt about a setting of the collector's that gotune's library may change as the program runs.
func (s subject) steering(name string) string {
	tuned, _ := policy.Policy{Adaptive: s.linked.Adaptive}.WithEnv(s.getenv)
	return cmp.Or(when(s.profiled(name), byProfile), when(s.hasGotune(name) && tuned.Adaptive, byAdaptive))
}

// profiled reports whether gotune's library may have applied a profile to a setting, or have taken one back.
func (s subject) profiled(name string) bool {
	named := s.linked.ReadsProfile && s.getenv(policy.ProfileVariable) != ""
	return s.hasGotune(name) && (named || s.linked.LoadsProfile || policy.MarkedProfile(s.getenv) != nil)
}
