//go:build !unix

package sandbox

import (
	"context"
	"errors"
	"time"
)

var errUnsupported = errors.New("trials run on Linux and macOS only")

// A Sandbox starts processes. On this system it refuses to.
type Sandbox struct{}

// A Process is never started on this system.
type Process struct{}

// A Seat is never taken on this system.
type Seat struct{}

// NewSeats fails on this system.
func NewSeats() (first, second *Seat, err error) { return nil, nil, errUnsupported }

// Close does nothing.
func (*Seat) Close() {}

// A Scratch is never made on this system.
type Scratch struct{ Dir string }

// NewScratch fails on this system.
func NewScratch(string) (*Scratch, error) { return nil, errUnsupported }

// Close does nothing.
func (*Scratch) Close() error { return nil }

// Open fails on this system.
func Open() (*Sandbox, error) { return nil, errUnsupported }

// Check fails on this system.
func (*Sandbox) Check(Limits) error { return errUnsupported }

// Granted returns limits as they are.
func (*Sandbox) Granted(limits Limits) Limits { return limits }

// Start fails on this system.
func (*Sandbox) Start(Config) (*Process, error) { return nil, errUnsupported }

// Run fails on this system.
func (*Sandbox) Run(context.Context, Config) (Exit, error) { return Exit{}, errUnsupported }

// Close does nothing.
func (*Sandbox) Close() error { return nil }

// Pid returns 0.
func (*Process) Pid() int { return 0 }

// Done returns nil.
func (*Process) Done() <-chan struct{} { return nil }

// Wait fails on this system.
func (*Process) Wait() (Exit, error) { return Exit{}, errUnsupported }

// Stop fails on this system.
func (*Process) Stop(time.Duration) (Exit, error) { return Exit{}, errUnsupported }

// Usage returns nothing.
func (*Process) Usage() Usage { return Usage{} }
