package compare

import (
	"cmp"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// BenchRound returns the length of a full round of each of so many benchmarks. A long one includes
// the collections that its allocations cause, but the first few of each must fit into the budget.
func BenchRound(p record.Plan, cases int) time.Duration {
	const shortest, longest, rounds = 50 * time.Millisecond, 400 * time.Millisecond, 30
	share := cmp.Or(p.Budget, usualBudget(p, cases)) / time.Duration(rounds*max(cases, 1))
	return cmp.Or(p.BenchTime, min(max(share, shortest), longest))
}
