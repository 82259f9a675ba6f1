package work

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
)

// How far a service's responses may differ from the baseline's, beyond the baseline's own
// variation. Tighter values would catch smaller changes, and reject more good settings.
const (
	// statusSlack is the share of responses that may have another status. It covers a mix of
	// requests that the end of a window cuts off midway.
	statusSlack = 0.02
	// The mean size must be at least minSizeShare·smallest − sizeSlack bytes. The slack is for a
	// setting or a time in the response that has fewer digits.
	minSizeShare, sizeSlack = 0.9, 8
	// It may be at most maxSizeFactor·largest + briefOutput. More is taken for an error page.
	maxSizeFactor = 2
	// Sizes that are still compressed may differ by a further encodedFactor, since another level
	// of compression is the same work.
	encodedFactor = 2
	// Up to resentSlack of the requests may need a second try, since any server closes an idle
	// connection now and then. How many meet a closed one is a race, which varies by resentFactor.
	resentSlack, resentFactor = 0.005, 2
)

// Responses are a service's responses to the requests that succeeded in one window.
type Responses struct {
	// Kinds counts them by their status, as in "200", or "200 empty" for one with no body.
	Kinds map[string]int64 `json:"kinds"`
	// Bytes adds up their bodies, with gzip unpacked. Encoded says that some had another encoding,
	// and count with their compressed size.
	Bytes   int64 `json:"bytes"`
	Encoded bool  `json:"encoded,omitempty"`
	// Sizes is empty if only their sum is known.
	Sizes Sizes `json:"sizes,omitempty"`
	// Resent counts those whose first try was lost.
	Resent int64 `json:"resent,omitempty"`
}

// Sizes counts responses by their size. Each class holds sizes twice as large as the one before.
type Sizes []int64

// Add counts a response of so many bytes.
func (s *Sizes) Add(bytes int64) {
	class := bits.Len64(uint64(bytes + sizeSlack))
	for len(*s) <= class {
		*s = append(*s, 0)
	}
	(*s)[class]++
}

// shareUpTo returns the share of the responses that are in that class or a smaller one.
func (a *Responses) shareUpTo(class int) float64 {
	var n int64
	for _, count := range a.Sizes[:min(class+1, len(a.Sizes))] {
		n += count
	}
	return float64(n) / a.count()
}

func (a *Responses) count() (n float64) {
	for _, count := range a.Kinds {
		n += float64(count)
	}
	return max(n, 1)
}

// resentShare leaves out the first few, which say nothing in a short window.
func (a *Responses) resentShare() float64 {
	const few = 2
	return float64(max(a.Resent-few, 0)) / a.count()
}

// OftenResent reports whether more requests needed a second try than idle connections explain.
func (a *Responses) OftenResent() bool { return a.resentShare() > resentSlack }

// Differs returns how a shows different work from the baseline's windows, or "" if it does not. It
// allows for the differences among those windows, and for sampling error.
func (a *Responses) Differs(baseline []*Responses) string {
	if len(baseline) == 0 {
		return ""
	}
	spread := func(value func(*Responses) float64) (low, high float64) {
		low, high = math.Inf(1), math.Inf(-1)
		for _, b := range baseline {
			low, high = min(low, value(b)), max(high, value(b))
		}
		return low, high
	}
	// exceeds compares a share of a's responses with the baseline's, and returns the highest of those.
	exceeds := func(own float64, share func(*Responses) float64) (high float64, does bool) {
		const deviations = 5
		low, high := spread(share)
		chance := deviations * math.Sqrt(high*(1-high)/min(a.count(), baseline[0].count()))
		return high, own > high+(high-low)+chance+statusSlack
	}
	for _, kind := range slices.Sorted(maps.Keys(a.Kinds)) {
		share := func(a *Responses) float64 { return float64(a.Kinds[kind]) / a.count() }
		if high, does := exceeds(share(a), share); does {
			return fmt.Sprintf("%.0f%% of its responses were \"%s\", and %.0f%% of the baseline's",
				100*share(a), kind, 100*high)
		}
	}
	_, resent := spread(func(a *Responses) float64 { return float64(a.Resent) / a.count() })
	if a.resentShare() > resentFactor*resent+resentSlack {
		return fmt.Sprintf("%.1f%% of its requests were dropped and had to be sent again, and %.1f%% of the baseline's",
			100*float64(a.Resent)/a.count(), 100*resent)
	}
	mean := func(a *Responses) float64 { return float64(a.Bytes) / a.count() }
	low, high := spread(mean)
	if a.Encoded != slices.ContainsFunc(baseline, func(b *Responses) bool { return b.Encoded }) {
		return "" // a compressed size says nothing of a plain one
	}
	least := minSizeShare*low - 2*(high-low)
	if len(baseline) == 1 { // nothing shows how much it varies
		least = looseShare * low
	}
	most := maxSizeFactor*high + 2*(high-low)
	if a.Encoded {
		least, most = least/encodedFactor, most*encodedFactor
	}
	if mean(a) < max(least, low/10)-min(sizeSlack, low/4) {
		return fmt.Sprintf("its responses had %s on average, and the baseline's at least %s",
			size(int64(mean(a))), size(int64(low)))
	}
	if mean(a) > most+briefOutput {
		return fmt.Sprintf("its responses had %s on average, and the baseline's at most %s",
			size(int64(mean(a))), size(int64(high)))
	}
	// A mean hides one small endpoint that answers with next to nothing. Sizes may cross into the
	// next class by chance, so the baseline is given one more.
	for class := 0; class < len(a.Sizes) && !a.Encoded && len(baseline[0].Sizes) > 0; class++ {
		if high, does := exceeds(a.shareUpTo(class), func(b *Responses) float64 { return b.shareUpTo(class + 1) }); does {
			return fmt.Sprintf("%.0f%% of its responses had under %s, and %.0f%% of the baseline's",
				100*a.shareUpTo(class), size(1<<class), 100*high)
		}
	}
	return ""
}
