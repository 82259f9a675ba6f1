package pace

// A recentMax is the highest of the recent values. It remembers each for between one and two spans.
type recentMax struct{ since, current, previous float64 }

func (p *recentMax) add(now, value, span float64) float64 {
	switch age := now - p.since; {
	case age >= 2*span:
		*p = recentMax{since: now}
	case age >= span:
		*p = recentMax{since: now, previous: p.current}
	}
	p.current = max(p.current, value)
	return max(p.current, p.previous)
}
