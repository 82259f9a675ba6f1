package auto_test

import (
	"fmt"
	"runtime/debug"

	"github.com/gotune/gotune"
	_ "github.com/gotune/gotune/auto" // sets GOMAXPROCS and GOMEMLIMIT, and follows a resize
)

// The import has done its work before main starts, and there is nothing to call. A value that the program sets wins.
func Example() {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(200 << 20))

	limit := gotune.Current().MemoryLimit
	fmt.Printf("GOMEMLIMIT=%dMiB: %s\n", limit.Value>>20, limit.Reason)
	// Output: GOMEMLIMIT=200MiB: set by the program
}
