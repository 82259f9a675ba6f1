package govern

// A managedSetting is the memory limit or GOGC. gotune changes it only as long as it still has the
// value that gotune last gave it. Any other value was set by the program, and is left alone.
type managedSetting struct {
	active  bool
	restore int64 // the value that the process started with
	last    int64 // the value that gotune last set, or else restore
}

// manage starts to manage a setting whose value at start-up was initial. A second call does
// nothing.
func (m *managedSetting) manage(initial int64) {
	if !m.active {
		*m = managedSetting{active: true, restore: initial, last: initial}
	}
}

// owns reports whether gotune may change the setting, given its current value.
func (m *managedSetting) owns(current int64) bool { return m.active && current == m.last }

// set changes a setting that gotune owns. swap stores a value in the runtime and returns the old
// one.
func (m *managedSetting) set(value int64, swap func(int64) int64) {
	if value == m.last {
		return
	}
	found := swap(value)
	if found == m.last {
		m.last = value
		return
	}
	// The program set a value of its own meanwhile. Put that back, and repeat if it does so again.
	for left := value; ; {
		before := swap(found)
		if before == left {
			return
		}
		left, found = found, before
	}
}

// release stops managing the setting, and restores its first value unless the program has set one.
func (m *managedSetting) release(current int64, swap func(int64) int64) {
	if m.owns(current) {
		m.set(m.restore, swap)
	}
	*m = managedSetting{}
}

func (g *Governor) swapLimit(bytes int64) int64 { return g.Runtime.SetMemoryLimit(bytes) }

func (g *Governor) swapPercent(percent int64) int64 {
	return int64(g.Runtime.SetGCPercent(int(percent)))
}

func (g *Governor) releaseLimit() { g.limit.release(g.swapLimit(-1), g.swapLimit) }

func (g *Governor) releasePercent() {
	if g.percent.active { // reading GOGC sets up runtime/metrics, which most programs need not pay for
		g.percent.release(int64(g.Runtime.ReadHeap().Percent), g.swapPercent)
	}
}
