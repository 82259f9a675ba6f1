package stats

import "math"

// An open test has no planned number of pairs: it ends when its time is up, and may be given more
// time afterwards. It shares [Alpha] among all its looks by Bonferroni's rule, which holds however
// the looks depend on each other:
//
//	10 early looks, after 6, 12, 24, … pairs    0.15% each
//	the end                                     2.5%
//	the ends of extensions                      0.5%, 0.25%, …
const (
	openLooks = 10
	// EarlyLevel is the two-sided error rate of an open test's early looks.
	EarlyLevel = 0.3 * Alpha / openLooks
)

// EarlyLooks returns the numbers of pairs, up to reached, after which an open test may stop early.
func EarlyLooks(reached int) (looks []int) {
	for n := firstLook; n <= reached && len(looks) < openLooks; n *= 2 {
		looks = append(looks, n)
	}
	return looks
}

// EndLevel returns the two-sided error rate of an open test's last look, after so many extensions.
func EndLevel(extensions int) float64 {
	const most = 30 // further halving would round to no error at all
	if extensions <= 0 {
		return 0.5 * Alpha
	}
	return 0.2 * Alpha * math.Pow(0.5, float64(min(extensions, most)))
}
