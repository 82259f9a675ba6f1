package gotune

import (
	"fmt"

	"github.com/gotune/gotune/internal/govern"
	"github.com/gotune/gotune/internal/policy"
)

// WithAdaptiveGC makes [Apply] keep the collector tuned. After each cycle, the heap gets the least headroom that keeps
// the collector near 2.5% of the CPU, inside a ceiling: the memory limit that Apply would set, lowered by the memory that
// is measured outside Go. With no memory limit, the headroom is at most 128 MiB or the live heap, whichever is more.
//
// The runtime's memory limit always stands at the ceiling or below, to catch a spike between cycles. Memory goes back
// to the system when the load falls.
func WithAdaptiveGC() Option { return Option{set: func(c *govern.Config) { c.Policy.Adaptive = true }} }

// WithGCTarget is [WithAdaptiveGC] with another share of CPU for the collector, from 0.001 to 0.5. Half the share takes
// twice the headroom.
//
// It is a share of the CPU time that the program uses. A quiet program counts as using half of its quota, or one CPU if
// it has none, so that its headroom falls with its load.
func WithGCTarget(share float64) Option {
	if !policy.ValidTarget(share) {
		return Option{err: fmt.Errorf("gotune: WithGCTarget(%v): want a share from 0.001 to 0.5, like 0.03", share)}
	}
	return Option{set: func(c *govern.Config) { c.Policy.Adaptive, c.Policy.Target = true, share }}
}

// WithFailFast makes the adaptive collector prefer an out-of-memory kill to thrashing. The heap then keeps a tenth of its
// live size as headroom even past the ceiling, so a program that outgrows its container runs at a fair speed until the
// kernel kills it.
//
// The default is to hold the ceiling for as long as possible, at the price of up to half of the CPU.
func WithFailFast() Option { return Option{set: func(c *govern.Config) { c.Policy.FailFast = true }} }

// WithPressureFunc makes [Apply] call f with true when the live heap nears the ceiling, so that the program can shed
// load or drop caches, and with false when that is over or Apply is undone. It works with or without
// [WithAdaptiveGC], wherever there is a memory limit.
//
// Pressure begins at 85% of the ceiling, or sooner if the program allocates faster than the collector can hold the
// limit, and ends at 75%. The calls come one at a time, on a goroutine of their own. f may call this package.
func WithPressureFunc(f func(high bool)) Option {
	return Option{set: func(c *govern.Config) { c.Pressure = f }}
}
