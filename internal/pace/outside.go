package pace

const (
	// outsideSpan is how many seconds room is kept for memory outside Go after it was freed. It may
	// come back faster than the controller can react. The heap has that much less meanwhile.
	outsideSpan = 60

	// growthLookahead is how many seconds of further growth outside Go room is kept for: about the
	// time that a cycle takes to make room.
	growthLookahead = 1

	// sparedHeadroom is the headroom, as a share of the live heap, that such expected growth never
	// takes away. It is enough to stay clear of pressure.
	sparedHeadroom = 0.4

	// outsideNoise is the growth that means nothing, since Go's total and the kernel's are not read at one instant.
	outsideNoise = 4 * mib
)

// An outsideTracker follows the memory that the container uses outside Go, such as cgo's.
type outsideTracker struct {
	seen     recentMax
	level    float64 // at the last reading that counted as a change
	at       float64 // when it was last seen at that level
	grew     float64 // when it last rose
	started  bool
	growing  bool
	expected recentMax
}

// update returns the recent peak of the memory outside Go, and the growth to expect on top of it.
func (o *outsideTracker) update(r Reading) (held, expected float64) {
	held = o.seen.add(r.Time, r.Outside, outsideSpan)
	if growth := held - o.level; o.started && growth > outsideNoise {
		// Extrapolate the rate, but to at most twice this jump, since one jump says little about the next.
		expected = growth * min(growthLookahead/max(r.Time-o.at, 1e-3), 2)
		o.level, o.grew = held, r.Time
	} else if !o.started || growth < 0 {
		o.level = held
	}
	o.started, o.at = true, r.Time
	expected = o.expected.add(r.Time, expected, growthLookahead)
	o.growing = expected > 0
	return held, expected
}
