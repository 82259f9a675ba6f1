// Package gcmodel is gotune's one model of Go's memory: the heap goal, the RSS that a program settles at, the point at
// which the collector thrashes, and what collecting costs.
//
// It has two levels. The functions in this file are the pacer's own rules, for a caller that has the runtime's
// figures. A [Process] adds what lies around them, for a caller that predicts from outside.
//
// The rules follow mgcpacer.go in the runtime and "A Guide to the Go Garbage Collector". Sizes are in bytes and times
// in seconds. Everything is a pure function, and services link it, so it imports only package math.
package gcmodel

import "math"

const mib = 1 << 20

// Settings are the two variables that decide when Go collects. Either is infinite when it is off.
type Settings struct {
	Percent float64 // GOGC
	Limit   float64 // GOMEMLIMIT
}

// Defaults returns Go's own settings: GOGC=100 and no limit.
func Defaults() Settings { return Settings{Percent: 100, Limit: math.Inf(1)} }

// Unlimited returns s without its GOMEMLIMIT.
func (s Settings) Unlimited() Settings { return Settings{Percent: s.Percent, Limit: math.Inf(1)} }

const (
	// MinHeap is the smallest heap goal at GOGC=100. It scales with GOGC.
	MinHeap = 4 * mib

	// sweepRoom is the least headroom that GOGC leaves, so that sweeping can finish before the next cycle.
	sweepRoom = 1 * mib

	// The pacer aims limitClearance below a memory limit, as a share, and at least leastClearance bytes. Go 1.19
	// keeps only the latter.
	limitClearance = 0.03
	leastClearance = 1 * mib

	// FloatingShare of the headroom is the most that the pacer plans to have allocated while a cycle runs: it starts
	// none before 70% is used. All of that counts as live in the next goal, though it is mostly garbage.
	FloatingShare = 0.3

	// ThrashShare of a memory limit, taken by the live heap and the runtime's overhead, is where thrashing begins.
	// Cycles come about seven times as often there as at GOGC=100, and their cost climbs without bound after it.
	ThrashShare = 0.85
)

// Headroom returns what GOGC lets a program allocate between two cycles. Roots are its stacks and globals:
//
//	max((live + roots) * percent/100, 4 MiB * percent/100 - live)
func Headroom(live, roots, percent float64) float64 {
	return max(max(live+roots, 1)*percent/100, MinHeap*percent/100-live)
}

// PercentFor returns the GOGC that gives so much headroom. It is the inverse of [Headroom].
func PercentFor(live, roots, headroom float64) float64 {
	return 100 * min(headroom/max(live+roots, 1), (live+headroom)/MinHeap)
}

// LimitGoal returns the largest heap that a memory limit allows. Overhead is all else that the limit counts: stacks,
// the runtime's metadata and half-used spans. It does not count code, globals, or memory outside Go.
func LimitGoal(limit, overhead float64) float64 {
	room := limit - overhead
	return min((1-limitClearance)*room, room-leastClearance)
}

// Thrashes reports whether the collector has too little room under a memory limit.
func Thrashes(live, overhead, limit float64) bool { return live+overhead >= ThrashShare*limit }
