package work

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

const (
	// strayShare of a service's answers may be of another kind than the baseline's runs give reason to expect. A mix of
	// requests that a window cuts off midway comes to less.
	strayShare = 0.02
	// An answer may be answerShare of the baseline's smallest mean size, less answerSlack bytes for a setting or a time
	// that is spelled shorter.
	answerShare, answerSlack = 0.9, 8
	// It may be answerFactor times the largest, plus a briefOutput. More than that is an error page.
	answerFactor = 2
)

// Responses are a service's responses to the requests that succeeded in one window.
type Responses struct {
	// Kinds counts them by their status, as in "200", or "200 empty" for one with no body.
	Kinds map[string]int64 `json:"kinds"`
	// Bytes adds up their bodies.
	Bytes int64 `json:"bytes"`
}

func (a *Responses) count() (n float64) {
	for _, count := range a.Kinds {
		n += float64(count)
	}
	return max(n, 1)
}

// Differs says how a shows other work than the baseline's windows do, or returns "". What those differ by among
// themselves, and what chance adds to that, is allowed for.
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
	for _, kind := range slices.Sorted(maps.Keys(a.Kinds)) {
		share := func(a *Responses) float64 { return float64(a.Kinds[kind]) / a.count() }
		low, high := spread(share)
		const deviations = 5
		chance := deviations * math.Sqrt(high*(1-high)/min(a.count(), baseline[0].count()))
		if share(a) > high+(high-low)+chance+strayShare {
			return fmt.Sprintf("%.0f%% of its answers were \"%s\", and %.0f%% of the baseline's", 100*share(a), kind, 100*high)
		}
	}
	mean := func(a *Responses) float64 { return float64(a.Bytes) / a.count() }
	low, high := spread(mean)
	least := answerShare*low - 2*(high-low)
	if len(baseline) == 1 { // nothing shows how much it varies
		least = looseShare * low
	}
	if mean(a) < max(least, low/10)-min(answerSlack, low/4) {
		return fmt.Sprintf("its answers had %s on average, and the baseline's at least %s", size(int64(mean(a))), size(int64(low)))
	}
	if mean(a) > answerFactor*high+2*(high-low)+briefOutput {
		return fmt.Sprintf("its answers had %s on average, and the baseline's at most %s", size(int64(mean(a))), size(int64(high)))
	}
	return ""
}
