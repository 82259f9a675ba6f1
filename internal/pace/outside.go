package pace

const (
	// outsideSpan, in seconds, is how long memory outside Go is allowed for after it has gone. What came once may
	// come back faster than it can be seen; until then the heap goes without.
	outsideSpan = 60

	// outsideLead, in seconds, is how far ahead its growth is allowed for: about what a cycle takes to make room.
	outsideLead = 1

	// leadSpares is the headroom, as a share of the live heap, that such an allowance leaves. It is enough to stay
	// clear of pressure.
	leadSpares = 0.4

	// outsideNoise is the growth that means nothing, since Go's total and the kernel's are not read at one instant.
	outsideNoise = 4 * mib
)

// An outsider follows the memory outside Go.
type outsider struct {
	seen    peak
	level   float64 // at the last reading that counted as a change
	at      float64 // when it was last seen at that level
	grew    float64 // when it last rose
	started bool
	growing bool
	lead    peak
}

// update returns how much to allow for, and how much more may be about to come.
func (o *outsider) update(r Reading) (held, lead float64) {
	held = o.seen.add(r.Time, r.Outside, outsideSpan)
	if growth := held - o.level; o.started && growth > outsideNoise {
		// One jump says little about the next, so it is never taken for more than its like again, twice.
		lead = growth * min(outsideLead/max(r.Time-o.at, 1e-3), 2)
		o.level, o.grew = held, r.Time
	} else if !o.started || growth < 0 {
		o.level = held
	}
	o.started, o.at = true, r.Time
	lead = o.lead.add(r.Time, lead, outsideLead)
	o.growing = lead > 0
	return held, lead
}
