package tune

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// mostInvalid is how many samples a program may mark invalid before its setting is blamed. A workload does that
// by chance too, so one says little. More would waste runs on a setting that never works.
const mostInvalid = 2

func isInvalid(r record.Run) bool { return r.Result.Status == trial.Invalid }

func countInvalid(runs []record.Run) int {
	return len(runs) - len(slices.DeleteFunc(slices.Clone(runs), isInvalid))
}

// withoutChanceInvalids leaves out the invalid samples that their settings are not blamed for, so that the search asks
// for those again. A setting is blamed once they are too many, and most of its samples.
func withoutChanceInvalids(runs []record.Run) []record.Run {
	blamed := map[string]bool{}
	for _, g := range record.Groups(runs) {
		n := countInvalid(g.Runs)
		blamed[g.Settings.Key()] = n > mostInvalid && 2*n > len(g.Runs)
	}
	return slices.DeleteFunc(slices.Clone(runs), func(r record.Run) bool { return isInvalid(r) && !blamed[r.Settings.Key()] })
}
