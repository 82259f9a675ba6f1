// Package maxprocs has the API and the behaviour of go.uber.org/automaxprocs/maxprocs 1.6, so that a program moves over
// by changing the import path.
//
// What differs is the detection, which is gotune's: it finds the quota of a parent cgroup, and copes with unusual
// mounts. The log lines are worded differently. New code is better served by [github.com/gotune/gotune].
package maxprocs

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/goprocs"
	"github.com/gotune/gotune/internal/policy"
)

// Version is the release of automaxprocs that this package stands in for.
const Version = "1.6.0"

const variable = "GOMAXPROCS"

// An Option adjusts [Set].
type Option interface{ adjust(*settings) }

type settings struct {
	printf func(string, ...any)
	round  func(float64) int
	least  int
	root   fs.FS
}

type option func(*settings)

func (o option) adjust(s *settings) { o(s) }

// Logger makes [Set] and its undo function each report in one line. Without it they are silent.
func Logger(printf func(string, ...any)) Option {
	return option(func(s *settings) { s.printf = printf })
}

// Min keeps GOMAXPROCS at n or more under a quota. An n below 1 has no effect.
func Min(n int) Option {
	return option(func(s *settings) {
		if n > 0 {
			s.least = n
		}
	})
}

// RoundQuotaFunc replaces rounding down as the way from a quota, in CPUs, to GOMAXPROCS.
func RoundQuotaFunc(round func(quota float64) int) Option {
	return option(func(s *settings) { s.round = round })
}

// Set makes GOMAXPROCS the CPU quota, rounded down and at least 1, even where that is more than the machine has. It
// reads the quota once, and setting GOMAXPROCS ends the runtime's own updates until undo, which is never nil.
//
// It changes nothing where there is no quota, as off Linux, or where the user has put GOMAXPROCS in the environment.
// It fails if it found no quota and a file that might have held one is broken.
func Set(options ...Option) (undo func(), err error) {
	s := settings{least: 1, root: cgroup.Host()}
	for _, o := range options {
		if o != nil {
			o.adjust(&s)
		}
	}
	if s.printf == nil {
		s.printf = func(string, ...any) {}
	}
	if s.round == nil {
		s.round = policy.RoundDown
	}
	unchanged := func() { s.printf("maxprocs: nothing to undo") }

	value, inEnvironment := os.LookupEnv(variable)
	if inEnvironment && !policy.Marked(os.Getenv, variable) {
		s.printf("maxprocs: GOMAXPROCS=%q comes from the environment, and stays", value)
		return unchanged, nil
	}
	quota, warnings := cgroup.ReadQuota(s.root)
	quota = policy.Tightest(quota, policy.MarkedTask(os.Getenv).CPUQuota)
	switch {
	case quota == 0 && len(warnings) > 0:
		return unchanged, errors.New("maxprocs: cannot tell the CPU quota: " + strings.Join(warnings, "; "))
	case quota == 0:
		s.printf("maxprocs: GOMAXPROCS=%d stays, as there is no CPU quota", runtime.GOMAXPROCS(0))
		return unchanged, nil
	}

	procs, why := s.round(quota), "from"
	if procs < s.least {
		procs, why = s.least, "the minimum, under"
	}
	before := runtime.GOMAXPROCS(procs)
	s.printf("maxprocs: GOMAXPROCS=%d, %s a CPU quota of %v", procs, why, quota)
	return func() {
		s.printf("maxprocs: back to GOMAXPROCS=%d", before)
		goprocs.SetDefault() // so that the runtime's updates go on, if the old value was its own
		if inEnvironment || runtime.GOMAXPROCS(0) != before {
			runtime.GOMAXPROCS(before)
		}
	}, nil
}
