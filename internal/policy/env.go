package policy

import (
	"math"
	"strconv"
	"strings"
)

// The variables that adjust the policy without a change of code.
const (
	RoundVariable    = "GOTUNE_ROUND"
	MinProcsVariable = "GOTUNE_MIN_PROCS"
	RatioVariable    = "GOTUNE_MEMORY_RATIO"
	ReserveVariable  = "GOTUNE_MEMORY_RESERVE"
	BudgetVariable   = "GOTUNE_MEMORY_BUDGET"
	GCVariable       = "GOTUNE_GC"
	TargetVariable   = "GOTUNE_GC_TARGET"
	FailFastVariable = "GOTUNE_GC_FAIL_FAST"
)

// AutoMemLimitVariable is automemlimit's name for [RatioVariable], and is used where that is not
// set. A deployment that sets it needs the room for memory outside Go, and could be killed without.
const AutoMemLimitVariable = "AUTOMEMLIMIT"

// Variables lists gotune's variables in the order in which they are applied. GOTUNE_GC comes last,
// so that "off" wins over a target, which turns the adaptive collector on.
var Variables = []string{
	RoundVariable, MinProcsVariable, RatioVariable, ReserveVariable, BudgetVariable, TargetVariable, FailFastVariable, GCVariable,
}

// ValidTarget reports whether share is one that the collector can be held to. The runtime itself stops it at half.
func ValidTarget(share float64) bool { return share >= 0.001 && share <= 0.5 }

// ValidRatio reports whether ratio is a share of memory that Go can be given.
func ValidRatio(ratio float64) bool { return ratio > 0 && ratio <= 1 }

// WithEnv returns p as the environment adjusts it, and a warning for each value that it had to ignore.
func (p Policy) WithEnv(getenv func(string) string) (Policy, []string) {
	var warnings []string
	if text := getenv(AutoMemLimitVariable); text != "" && getenv(RatioVariable) == "" && !UserSet(getenv, "GOMEMLIMIT") {
		if advice := p.Set(RatioVariable, text); advice != "" {
			warnings = append(warnings, "ignored "+AutoMemLimitVariable+"="+strconv.Quote(text)+": "+advice+", or set GOMEMLIMIT=off")
		}
	}
	for _, name := range Variables {
		if text := getenv(name); text != "" {
			if advice := p.Set(name, text); advice != "" {
				warnings = append(warnings, "ignored "+name+"="+strconv.Quote(text)+": "+advice)
			}
		}
	}
	return p, warnings
}

// Set adjusts p by one of the variables. For a bad value it changes nothing, and returns what to write instead.
func (p *Policy) Set(name, text string) (advice string) {
	switch name {
	case RoundVariable:
		switch text {
		case "up":
			p.Round = RoundUp
		case "down":
			p.Round = RoundDown
		default:
			return "write up or down"
		}
	case MinProcsVariable:
		n, ok := ParseMaxProcs(text)
		if !ok {
			return "write a whole number from 1 up"
		}
		p.MinProcs = n
	case RatioVariable:
		ratio, err := strconv.ParseFloat(text, 64)
		if err != nil || !ValidRatio(ratio) {
			return "write a number above 0 and up to 1, like 0.8"
		}
		p.Ratio = ratio
	case ReserveVariable:
		bytes, ok := parseSize(text)
		if lostUnit := bytes > 0 && bytes < 64<<10; !ok || lostUnit {
			return "write a size with its unit, like 150MiB or 1.5Gi"
		}
		p.Reserve = bytes
	case BudgetVariable:
		bytes, ok := parseSize(text)
		if !ok || bytes < MinBudget {
			return "write a size from 8MiB up, like 512MiB or 1.5Gi"
		}
		p.Budget = bytes
	case GCVariable:
		if text != "adaptive" && text != "off" {
			return "write adaptive or off"
		}
		p.Adaptive = text == "adaptive"
	case TargetVariable:
		number, percent := strings.CutSuffix(text, "%")
		share, err := strconv.ParseFloat(number, 64)
		if percent {
			share /= 100
		}
		if err != nil || !ValidTarget(share) {
			return "write a share from 0.001 to 0.5, like 0.03 or 3%"
		}
		p.Adaptive, p.Target = true, share
	case FailFastVariable:
		on, err := strconv.ParseBool(text)
		if err != nil {
			return "write 1 or 0"
		}
		p.FailFast = on
	}
	return ""
}

// parseSize reads a size as Go or Kubernetes write it, such as 150MiB or 1.5Gi. The command has a
// fuller parser, which is too large to link into services.
func parseSize(text string) (int64, bool) {
	number, scale := strings.TrimSuffix(text, "B"), 1.0
	for i, prefix := range []string{"K", "M", "G", "T"} {
		if rest, ok := strings.CutSuffix(number, prefix+"i"); ok {
			number, scale = rest, float64(int64(1)<<(10*(i+1)))
			break
		}
		if rest, ok := strings.CutSuffix(strings.Replace(number, "k", "K", 1), prefix); ok {
			number, scale = rest, math.Pow10(3*(i+1))
			break
		}
	}
	n, err := strconv.ParseFloat(number, 64)
	if n *= scale; err != nil || !(n >= 0 && n < 1<<62) {
		return 0, false
	}
	return int64(math.Round(n)), true
}

// AutoOff reports whether GOTUNE_AUTO tells the blank import to set nothing. It accepts "false"
// too, since YAML turns an unquoted off into that.
func AutoOff(getenv func(string) string) bool {
	text := getenv("GOTUNE_AUTO")
	on, err := strconv.ParseBool(text)
	return strings.EqualFold(text, "off") || err == nil && !on
}
