// Package auto fits the program to its container when it is imported:
//
//	import _ "github.com/gotune/gotune/auto"
//
// It sets GOMAXPROCS from the CPU quota and the memory limit to 90% of the container's, and follows a resize or a move
// to another cgroup. GOMAXPROCS or GOMEMLIMIT in the environment wins.
//
// With GOTUNE_GC=adaptive it also keeps the collector tuned; see [github.com/gotune/gotune.WithAdaptiveGC].
//
// It does not read profiles, and warns if GOTUNE_PROFILE names one: import [github.com/gotune/gotune/profile].
//
// It is silent, except about a variable that has to be ignored. With GOTUNE_LOG=1 it writes what it does, and why,
// to standard error; with GOTUNE_AUTO=off it does nothing.
// Package [github.com/gotune/gotune] has the details, more variables, and the same with options.
package auto

import (
	"os"

	"github.com/gotune/gotune/internal/govern"
	"github.com/gotune/gotune/internal/policy"
)

func init() {
	if policy.AutoOff(os.Getenv) {
		return
	}
	c := govern.DefaultConfig()
	c.Log = govern.LogToStderr
	govern.Process.ApplyFallback(c)
}
