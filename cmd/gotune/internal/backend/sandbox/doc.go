// Package sandbox runs a process under limits, measures it, and leaves nothing of it behind.
//
// A [Sandbox] does not start programs itself. It hands them to a supervisor: a second copy of this
// executable, which this package's init function takes over. The supervisor has three things that
// gotune lacks.
//
//   - It has one job, so on Linux it can adopt every orphan, and knows that all its descendants are the program's.
//   - It outlives gotune, so it ends the program and removes its cgroups even when gotune is killed.
//   - It has no terminal, so the program can neither wait for the keyboard nor be hit by Ctrl-C.
//
// A supervisor serves one process at a time, and is used again for the next, so a run costs a fork
// and a few messages. Two supervisors can have their processes take turns: see [Seat].
package sandbox

import (
	"io"
	"os"
	"syscall"
	"time"
)

// A Config says what to run, and within what bounds.
type Config struct {
	// Path is the program's file, which is not looked up. Args begins with the program's name.
	Path string
	Args []string
	// Env is the whole environment. The last entry for a name wins.
	Env []string
	Dir string
	// Stdin is empty if nil, and what goes to a nil Stdout or Stderr is dropped. The two are
	// written from separate goroutines, unless they are the same writer, and not after the process
	// is done. Write errors are ignored.
	Stdin          *os.File
	Stdout, Stderr io.Writer

	Limits Limits
	// MaxRSS ends the process when it and its descendants are seen to hold more bytes than this.
	// Zero means never.
	MaxRSS int64
	// Timeout ends the process. Zero means never.
	Timeout time.Duration

	// Observe asks for the [Activity] of the process. It costs a few percent of one CPU.
	Observe bool
	// Seat, if set, has the process take turns with the one in the other seat. Start returns when its
	// first turn begins. Its Wall, and the time that Timeout bounds, are then the sum of its turns.
	Seat *Seat
}

// Activity is what a look at a process and its descendants, every few milliseconds, has shown.
type Activity struct {
	// Waited is the time in which no thread was running or ready to run. Waiting for a processor
	// is not in it.
	Waited time.Duration
	// Switches counts the times that a thread began to wait.
	Switches int64
	// Files says that a file was open for writing, and Sockets that a socket was open. Neither is
	// looked for during turns.
	Files, Sockets bool
	// LeftGroup says that a descendant left the process group, which is all that a turn stops.
	LeftGroup bool
}

// Limits are what the kernel holds a process and its descendants to, by a cgroup of their own. Zero
// means no limit, and no cgroup for that controller. A limit is cut down to the caller's own, where
// that is tighter.
type Limits struct {
	CPUs   float64
	Memory int64
}

// Usage is what a process and its descendants have used.
type Usage struct {
	// CPU is user and system time.
	CPU time.Duration
	// RSS is resident memory in bytes: the present figure from [Process.Usage], and the peak in an
	// [Exit].
	RSS int64
	// Periods and Throttled count the CPU quota's periods, and those in which the quota ran out.
	// With no quota of the process's own they are those of the caller's quota, if any, while it
	// ran.
	Periods, Throttled int64
	// OOMKills counts the processes that the kernel killed for memory.
	OOMKills int64
}

// An Exit tells how a process ended.
type Exit struct {
	// Code is the exit status, or -1 after a signal.
	Code   int
	Signal syscall.Signal
	// Wall runs from the program's exec to its exit, whatever its descendants do afterwards.
	Wall time.Duration
	Usage
	// System is the part of CPU that was unusable in the kernel.
	System   time.Duration
	TimedOut bool
	// OverRSS says that the peak passed Config.MaxRSS, whether or not that was seen in time to end
	// the process.
	OverRSS bool
	// Leftovers counts the descendants that outlived the process and were ended, and Survivors
	// those that could not be.
	Leftovers, Survivors int
	// Outlived says that descendants had a file open for writing when the process ended, and were
	// given time to finish. Only Linux shows that.
	Outlived bool
	// Written is what it and its descendants wrote. It is zero where the system does not count that.
	Written Writes
	// Go is what the samples of RSS showed of the Go processes among it and its descendants.
	Go GoProcesses
	// Activity is set if the process was observed or took turns, on a system that shows its threads.
	Activity *Activity
}

// Writes counts written bytes.
type Writes struct {
	// All is what was passed to write calls: for files, pipes, sockets, stdout and stderr.
	All int64
	// Disk is the whole pages that were changed in files on a disk. It leaves out tmpfs, and pages
	// that were already waiting to be written.
	Disk int64
}

// GoProcesses counts the Go processes that lived at the same time. Each has a heap of its own, and
// all of them inherit one GOMEMLIMIT. A process that starts and ends between two samples is not in
// it.
type GoProcesses struct {
	// Sizes has an entry for each process that was alive at once: the most that the largest was
	// seen to hold, then the second largest, and so on. On Linux that leaves out the pages of
	// files.
	Sizes []int64
	// Oldest is the earliest Go that one of them was built with, such as go1.26.8, or empty if none
	// told.
	Oldest string
	// TestArgs is the command line of the first test binary among them.
	TestArgs string
}

// Success reports whether the process exited by itself with status 0, within all its bounds.
func (e Exit) Success() bool { return e.Code == 0 && !e.TimedOut && !e.OverRSS && e.OOMKills == 0 }

// A StartError means that the system would not execute the program. The sandbox itself is sound.
type StartError struct {
	Path string
	Err  error
}

func (e *StartError) Error() string { return "cannot run " + e.Path + ": " + e.Err.Error() }

func (e *StartError) Unwrap() error { return e.Err }
