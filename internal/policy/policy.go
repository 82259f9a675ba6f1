// Package policy turns limits into runtime settings. Its functions are pure, and the library,
// "gotune run", "gotune limits" and "gotune doctor" all use them, so that they agree:
//
//	p, warnings := policy.Default().WithEnv(os.Getenv)
//	procs := p.MaxProcs(cpus, limits.CPUQuota)
//	bytes, _ := p.MemoryLimit(limits.Memory, limits.MemoryHigh)
//
// It also decides whether a [Profile] applies, and defines the [Marker] through which "gotune run"
// hands its settings over to the library.
//
// Throughout, a quota or limit of zero means that there is none.
package policy

import (
	"cmp"
	"math"

	"github.com/gotune/gotune/internal/cgroup"
)

// GoMaxProcs returns the GOMAXPROCS that the Go runtime chooses by itself on that many CPUs. A runtime is aware of
// containers from Go 1.25 on, unless that is switched off, and even then sees the quota of the leaf cgroup alone.
func GoMaxProcs(cpus int, leafQuota float64, aware bool) int {
	if !aware {
		return max(cpus, 1)
	}
	return Default().MaxProcs(cpus, leafQuota)
}

// A Policy says how limits become settings.
type Policy struct {
	Round    func(quota float64) int // nil for the runtime's rule: up, and to at least 2
	MinProcs int                     // the least GOMAXPROCS under a quota; 0 leaves it to the rounding
	Ratio    float64                 // the share of the memory limit that Go may use
	Reserve  int64                   // bytes kept for memory outside Go, at least; AutoReserve for the default
	Budget   int64                   // a memory limit to keep to, beside any that the kernel has

	Adaptive bool    // whether the adaptive collector is on
	Target   float64 // the collector's share of CPU, if so
	FailFast bool    // whether to outgrow the memory limit rather than thrash under it
}

const (
	// DefaultRatio leaves a tenth for what GOMEMLIMIT does not count: the binary's pages, kernel memory, and the
	// heap's overshoot while a cycle runs. More spares collections near the limit, and risks an OOM kill.
	DefaultRatio = 0.9

	// AutoReserve keeps defaultReserve, but at most a quarter of the limit.
	AutoReserve = -1

	// defaultReserve, in bytes, matters below 160 MiB, where a tenth is less than a service's own code and sockets
	// take. More would cost small containers much of their heap.
	defaultReserve = 16 << 20

	// DefaultTarget is the collector's share of CPU. Half of it would save about 1% more, for twice the headroom.
	DefaultTarget = 0.025

	// MinBudget is the smallest memory budget, in bytes. No Go program fits in less, so a smaller
	// number is taken for a size whose unit was forgotten.
	MinBudget = 8 << 20

	mebibyte = 1 << 20
)

// Default rounds as the runtime does, up and to at least 2, and gives Go 90% of the memory.
func Default() Policy {
	return Policy{Ratio: DefaultRatio, Reserve: AutoReserve, Target: DefaultTarget}
}

// RoundUp returns the least number of processors that can use all of a quota.
func RoundUp(quota float64) int { return int(math.Ceil(min(quota, math.MaxInt32))) }

// RoundDown returns the most processors that a quota keeps busy without throttling.
func RoundDown(quota float64) int { return int(min(quota, math.MaxInt32)) }

// MaxProcs returns GOMAXPROCS for a quota. It is never more than the CPUs, nor less than 1.
func (p Policy) MaxProcs(cpus int, quota float64) int {
	round, least := p.Round, p.MinProcs
	if round == nil {
		round, least = RoundUp, cmp.Or(least, 2)
	}
	if quota > 0 {
		cpus = min(cpus, max(round(quota), least))
	}
	return max(cpus, 1)
}

// MemoryLimit returns GOMEMLIMIT under a hard limit and memory.high, or 0 if there is neither. With
// limit the lower of the two, it is
//
//	min(limit * Ratio, limit - Reserve)
//
// rounded down to whole MiB. By default that is 460 MiB of 512, and 48 MiB of 64.
//
// If the reserve would take the whole limit, fits is false and the default reserve is used.
func (p Policy) MemoryLimit(hard, high int64) (bytes int64, fits bool) {
	limit := Tightest(hard, high) // past memory.high the kernel stalls the process
	if limit == 0 {
		return 0, true
	}
	reserve := p.Reserve
	fits = reserve < limit
	if reserve < 0 || !fits {
		reserve = min(defaultReserve, limit/4)
	}
	bytes = limit - reserve
	if share := float64(limit) * p.Ratio; share < float64(bytes) {
		bytes = int64(share)
	}
	if bytes >= mebibyte {
		bytes -= bytes % mebibyte
	}
	return max(bytes, 1), fits
}

// BudgetSource is given in place of a file's name where the memory limit is the budget.
const BudgetSource = "the memory budget"

// Tighten returns limits with the budget in place of a memory limit that is looser.
func (p Policy) Tighten(limits cgroup.Limits) cgroup.Limits {
	if memory := Tightest(limits.Memory, p.Budget); memory != limits.Memory {
		limits.Memory, limits.MemoryFile = memory, BudgetSource
	}
	return limits
}

// ReserveTooLarge is the warning for a reserve that does not fit.
const ReserveTooLarge = "ignored the memory reserve, which would leave Go nothing"

// Tightest returns the lower of two limits, either of which may be none.
func Tightest[T int64 | float64](a, b T) T {
	if a <= 0 || b > 0 && b < a {
		return max(b, 0)
	}
	return a
}
