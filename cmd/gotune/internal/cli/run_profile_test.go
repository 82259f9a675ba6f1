package cli_test

import (
	"fmt"
	"math"
	"runtime"

	"github.com/gotune/gotune"
)

func init() {
	// A program with the library in it, whose cost is least at a target of 2%.
	programs["adapts"] = func() {
		_, _ = gotune.Apply()
		runtime.GC()
		s, cost := gotune.Current(), 10.0
		if s.Adaptive {
			cost = 5 + math.Abs(math.Log(s.GCTarget/0.02))
		}
		fmt.Printf("cost=%.3f target=%v memory=%d\n", cost, s.GCTarget, s.Memory>>20)
	}
}
