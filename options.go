package gotune

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gotune/gotune/internal/govern"
	"github.com/gotune/gotune/internal/policy"
)

// An Option adjusts [Apply] or [Read]. The zero Option does nothing.
type Option struct {
	set func(*govern.Config)
	err error
}

func configure(options []Option) (govern.Config, error) {
	c := govern.DefaultConfig()
	var err error
	for _, option := range options {
		err = errors.Join(err, option.err)
		if option.set != nil {
			option.set(&c)
		}
	}
	return c, err
}

// WithRounding sets how a CPU quota becomes GOMAXPROCS; see [RoundUp] and [RoundDown]. The result is kept between 1 and
// the number of CPUs. round is called at each reading of the limits, and must not call this package.
//
// The default, and nil, is the runtime's rule: up, and to at least 2. No rule is best for every program;
// "gotune tune" measures which is for yours.
func WithRounding(round func(quota float64) int) Option {
	return Option{set: func(c *govern.Config) { c.Policy.Round = round }}
}

// RoundUp makes 2 of a quota of 1.5. The program can use all of its quota, and may be throttled.
func RoundUp(quota float64) int { return policy.RoundUp(quota) }

// RoundDown makes 1 of a quota of 1.5. The program is seldom throttled, and leaves part of its quota unused.
func RoundDown(quota float64) int { return policy.RoundDown(quota) }

// WithMinProcs sets the least GOMAXPROCS under a quota, as far as there are that many CPUs. It must be at least 1.
// The default is 2, or 1 with [WithRounding].
func WithMinProcs(n int) Option {
	if n < 1 {
		return Option{err: fmt.Errorf("gotune: WithMinProcs(%d): want 1 or more", n)}
	}
	return Option{set: func(c *govern.Config) { c.Policy.MinProcs = n }}
}

// WithMemoryRatio sets the share of the container's memory that Go may use, above 0 and up to 1. The default is 0.9.
func WithMemoryRatio(ratio float64) Option {
	if !policy.ValidRatio(ratio) {
		return Option{err: fmt.Errorf("gotune: WithMemoryRatio(%v): want a share above 0 and up to 1, like 0.8", ratio)}
	}
	return Option{set: func(c *govern.Config) { c.Policy.Ratio = ratio }}
}

// WithMemoryReserve sets how many bytes, at least, are kept for memory outside Go: cgo, mmap, other processes.
// Go gets the ratio of the limit or the limit less the reserve, whichever is less.
//
// The default is 16 MiB, or a quarter of the limit if that is less. It also stands in, with a warning, for a reserve
// that would leave Go nothing.
func WithMemoryReserve(bytes int64) Option {
	if bytes < 0 {
		return Option{err: fmt.Errorf("gotune: WithMemoryReserve(%d): want 0 or more bytes", bytes)}
	}
	return Option{set: func(c *govern.Config) { c.Policy.Reserve = bytes }}
}

// WithMemoryBudget sets a memory limit in bytes, 8 MiB or more, to keep to as if it were the container's. It is for a
// program that has none, or that is to take only a part of it. The lower of the two counts.
func WithMemoryBudget(bytes int64) Option {
	if bytes < policy.MinBudget {
		return Option{err: fmt.Errorf("gotune: WithMemoryBudget(%d): want 8 MiB or more, in bytes", bytes)}
	}
	return Option{set: func(c *govern.Config) { c.Policy.Budget = bytes }}
}

// WithoutMaxProcs makes [Apply] leave GOMAXPROCS alone.
func WithoutMaxProcs() Option { return Option{set: func(c *govern.Config) { c.SkipMaxProcs = true }} }

// WithoutMemoryLimit makes [Apply] leave the memory limit alone.
func WithoutMemoryLimit() Option {
	return Option{set: func(c *govern.Config) { c.SkipMemoryLimit = true }}
}

// WithInterval sets how often [Apply] reads the limits again. The default is 8 seconds; 0 reads them only once.
func WithInterval(interval time.Duration) Option {
	if interval < 0 {
		return Option{err: fmt.Errorf("gotune: WithInterval(%v): want 0 or more", interval)}
	}
	return Option{set: func(c *govern.Config) { c.Interval = interval }}
}

// WithLogger makes [Apply] log each setting, at first and when it changes, at level Info with the attributes "name",
// "value" and "reason"; and each warning once, at level Warn. Without one, or with nil, only a variable or
// profile that has to be ignored is reported, on standard error.
//
// The adaptive collector's values are logged when their reason changes, or when they have moved by half.
func WithLogger(logger *slog.Logger) Option {
	return Option{set: func(c *govern.Config) {
		c.Log = func(e govern.Event) {
			switch {
			case logger == nil:
			case e.Warning != "":
				logger.Warn("gotune: warning", "warning", e.Warning)
			default:
				logger.Info("gotune: runtime setting", "name", e.Setting, "value", e.Value, "reason", e.Reason)
			}
		}
	}}
}
