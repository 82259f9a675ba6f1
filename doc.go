// Package gotune fits a Go program to its container: it sets GOMAXPROCS from the CPU quota and the runtime's memory
// limit (GOMEMLIMIT) from the memory limit, and follows them when they change.
//
// Most programs need only the blank import, and not this package:
//
//	import _ "github.com/gotune/gotune/auto"
//
// To choose the rounding or the share of memory, or to get a log, call [Apply] early in main. To learn the limits and
// change nothing, call [Read].
//
// [WithAdaptiveGC], or GOTUNE_GC=adaptive with the blank import, also keeps GOGC tuned as the heap and the load change.
// Package [github.com/gotune/gotune/profile] applies settings that "gotune tune" has proved. [Current] tells
// what is in force and why, and packages [github.com/gotune/gotune/expvar] and
// [github.com/gotune/gotune/promtext] publish that.
//
// # Who wins
//
// GOMAXPROCS, GOMEMLIMIT or GOGC in the environment wins, unless "gotune run" put it there. So does a value that
// the program sets with [runtime.GOMAXPROCS], [runtime/debug.SetMemoryLimit] or [runtime/debug.SetGCPercent]. Where the
// runtime has the right GOMAXPROCS by itself, it is left alone, so that its own updates go on.
//
// These variables win over the options of the same meaning:
//
//	GOTUNE_ROUND           up or down
//	GOTUNE_MIN_PROCS       1 or more
//	GOTUNE_MEMORY_RATIO    above 0 and up to 1; where it is not set, AUTOMEMLIMIT stands in
//	GOTUNE_MEMORY_RESERVE  a size, such as 150MiB
//	GOTUNE_MEMORY_BUDGET   a size, such as 512MiB
//	GOTUNE_INTERVAL        a duration, such as 2s
//	GOTUNE_GC              adaptive or off
//	GOTUNE_GC_TARGET       a share, such as 0.03 or 3%
//	GOTUNE_GC_FAIL_FAST    1 or 0
//
// # What it sees
//
// The limits are the tightest over the process's cgroup and its visible ancestors, on cgroup v1, v2 or a mix. It does
// not see limits above the container's own cgroup where the container hides them (on Amazon ECS, import
// [github.com/gotune/gotune/ecs]), and only the adaptive collector sees what other processes in the container
// use. Off Linux it finds no limits. It uses the standard library alone, opens no connection and does not panic.
//
// # Versions of Go
//
// The module needs Go 1.22 or later and requires no other module. Before Go 1.25, and in a program whose go line is
// older than that, the runtime ignores the CPU quota, and this package sets GOMAXPROCS under every quota.
package gotune
