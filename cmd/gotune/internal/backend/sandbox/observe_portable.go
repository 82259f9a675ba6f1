//go:build unix && (!linux || portable)

package sandbox

import "time"

// showsThreads reports whether an observer sees anything.
func showsThreads() bool { return false }

// An observer sees nothing on these systems, so no [Exit] has an [Activity].
type observer struct {
	Activity
	looked time.Duration
}

func newObserver(int, time.Duration) *observer { return &observer{} }

func (*observer) anyRuns() bool          { return false }
func (*observer) look() (waiting bool)   { return false }
func (*observer) follow(*tree)           {}
func (*observer) hasExited() bool        { return false }
func (*observer) stopRunning() (cpu int) { return 0 }
func (*observer) continueStopped()       {}
func (*observer) lookAtFiles()           {}

func moveSelf(int, bool) (undo func()) { return func() {} }
