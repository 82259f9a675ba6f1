package doctor

import (
	"math"

	"github.com/gotune/gotune/internal/policy"
)

// A Setting is the value that a process works with, as far as its binary, its environment and its
// limits tell.
type Setting struct {
	Value    *int64 `json:"value"` // nil for off, or if the source is Unknown
	Source   Source `json:"source"`
	Variable string `json:"variable,omitempty"` // the text in the environment, used or not
	Reason   string `json:"reason,omitempty"`   // why it is Unknown
}

// unknownIf returns an unknown setting if there is a reason, and otherwise s.
func (s Setting) unknownIf(reason string) Setting {
	if reason == "" {
		return s
	}
	return Setting{Source: Unknown, Variable: s.Variable, Reason: reason}
}

// A Source says where a setting came from.
type Source string

// The sources. For a library, the value is the one that its defaults give.
const (
	Default      Source = "default"
	Environment  Source = "environment"
	Run          Source = "gotune run"
	Gotune       Source = "gotune library"
	AutoMaxProcs Source = "automaxprocs"
	AutoMemLimit Source = "automemlimit"
	Unknown      Source = "unknown"
)

// Estimated reports whether the value is what a library would choose.
func (s Setting) Estimated() bool {
	return s.Source == Gotune || s.Source == AutoMaxProcs || s.Source == AutoMemLimit
}

// hasGotune reports whether gotune's library looks after a variable.
func (s facts) hasGotune(name string) bool {
	return !policy.UserSet(s.getenv, name) && (s.linked.Apply || s.linked.Auto && !policy.AutoOff(s.getenv))
}

func (s facts) sourceOf(name string) Source {
	if policy.Marked(s.getenv, name) {
		return Run
	}
	return Environment
}

// maxProcs, memoryLimit and gcPercent return a process's settings, assuming that it has not changed
// them.
func (s facts) maxProcs() Setting {
	text, l := s.getenv("GOMAXPROCS"), s.limits
	procs, valid := policy.ParseMaxProcs(text)
	source := Default
	switch {
	case s.hasGotune("GOMAXPROCS"):
		p, _ := policy.Default().WithEnv(s.getenv)
		procs = p.MaxProcs(l.CPUs(), policy.MarkedTask(s.getenv).Tighten(l).CPUQuota)
		source = Gotune
	case valid:
		source = s.sourceOf("GOMAXPROCS")
	case s.linked.OwnMaxProcs && text == "" && l.CPUQuota > 0:
		procs, source = max(policy.RoundDown(l.CPUQuota), 1), AutoMaxProcs
	case s.linked.MaxProcs && text == "" && l.LeafQuota > 0:
		procs, source = max(policy.RoundDown(l.LeafQuota), 1), AutoMaxProcs
	default:
		quota := l.RuntimeQuota(s.build.KnowsMountRoots())
		procs = policy.GoMaxProcs(l.CPUs(), quota, s.build.ContainerAware(s.getenv("GODEBUG")))
	}
	value := int64(procs)
	return Setting{Value: &value, Source: source, Variable: text}
}

func (s facts) memoryLimit() Setting {
	text, l := s.getenv("GOMEMLIMIT"), s.limits
	bytes, valid := policy.ParseMemoryLimit(text)
	switch {
	case !s.build.HonoursMemoryLimit():
	case s.hasGotune("GOMEMLIMIT"):
		p, _ := policy.Default().WithEnv(s.getenv)
		bytes, _ = p.MemoryLimit(p.Tighten(policy.MarkedTask(s.getenv).Tighten(l)).Memory, l.MemoryHigh)
		return Setting{Value: orNil(bytes), Source: Gotune, Variable: text}
	case text != "" && bytes == math.MaxInt64:
		return Setting{Source: Environment, Variable: text}
	case text != "" && valid:
		return Setting{Value: &bytes, Source: s.sourceOf("GOMEMLIMIT"), Variable: text}
	case s.linked.AutoMemLimit && s.getenv(policy.AutoMemLimitVariable) != "off":
		its := policy.Policy{Ratio: 0.9}
		ratio := s.getenv(policy.AutoMemLimitVariable)
		if ratio != "" && its.Set(policy.RatioVariable, ratio) != "" {
			break // with a bad ratio, automemlimit sets nothing
		}
		return Setting{Value: orNil(int64(its.Ratio * float64(l.Memory))), Source: AutoMemLimit, Variable: text}
	}
	return Setting{Source: Default, Variable: text}
}

func (s facts) gcPercent() Setting {
	text := s.getenv("GOGC")
	percent, valid := policy.ParseGCPercent(text)
	value := int64(percent)
	switch {
	case !valid:
		return Setting{Value: &value, Source: Default, Variable: text}
	case percent < 0:
		return Setting{Source: s.sourceOf("GOGC"), Variable: text}
	}
	return Setting{Value: &value, Source: s.sourceOf("GOGC"), Variable: text}
}
