package record

import (
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// GuardShare is the part of a known memory limit that a setting may take. The rest is for inputs larger than the one
// measured, and for the page cache and kernel memory that count against a container.
const GuardShare = 0.85

// Headroom says how far the live heap can grow under the recommended settings. It is worked out from the pacer's
// rule, not measured. Sizes are in bytes.
type Headroom struct {
	// Live is the largest live heap of one process, without what was allocated during a cycle.
	Live int64 `json:"live_heap"`
	// Most is the live heap at which the trouble starts, or zero if there is no limit to run into.
	Most int64 `json:"most,omitempty"`
	// Limit is what it runs into: GOMEMLIMIT if Thrashes is set, and else the container's memory.
	Limit    int64 `json:"limit,omitempty"`
	Thrashes bool  `json:"thrashes,omitempty"`
	// Growth is the memory that each further byte of live heap takes where there is no limit.
	Growth float64 `json:"growth,omitempty"`
}

func (h Headroom) String() string {
	size := func(bytes int64) string { return fmt.Sprintf("%.0f MiB", float64(bytes)/space.MiB) }
	live := size(h.Live)
	if h.Live < space.MiB {
		live = "under 1 MiB"
	}
	trouble := fmt.Sprintf("the program passes its memory limit of %s", size(h.Limit))
	if h.Thrashes {
		trouble = fmt.Sprintf("the collector thrashes under the GOMEMLIMIT of %s", size(h.Limit))
	}
	switch {
	case h.Limit == 0:
		return fmt.Sprintf("The live heap is %s, and each MiB that it grows by is predicted to take about %.1f MiB of memory. With --memory, gotune says how far it can grow.", live, h.Growth)
	case h.Most <= h.Live:
		return fmt.Sprintf("The live heap of %s is predicted to have no room to grow: with any more, %s.", live, trouble)
	}
	return fmt.Sprintf("The live heap of %s is predicted to have room up to about %s, before %s.", live, size(h.Most), trouble)
}
