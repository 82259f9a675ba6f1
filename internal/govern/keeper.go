package govern

// A keeper looks after the memory limit or GOGC, for as long as the program does not set it itself.
type keeper struct {
	active  bool
	restore int64 // the value that the process started with
	last    int64 // the value as the keeper left it
}

// take begins to look after a setting that the process started with at initial, unless that has begun.
func (k *keeper) take(initial int64) {
	if !k.active {
		*k = keeper{active: true, restore: initial, last: initial}
	}
}

// owns reports whether the current value is the keeper's to change.
func (k *keeper) owns(current int64) bool { return k.active && current == k.last }

// put changes a value that the keeper owns. swap sets it and returns the one before.
func (k *keeper) put(value int64, swap func(int64) int64) {
	if value == k.last {
		return
	}
	found := swap(value)
	if found == k.last {
		k.last = value
		return
	}
	// The program got in between, and may do so again while its value is put back.
	for left := value; ; {
		before := swap(found)
		if before == left {
			return
		}
		left, found = found, before
	}
}

// release puts back what was there, unless the program has set a value of its own since.
func (k *keeper) release(current int64, swap func(int64) int64) {
	if k.owns(current) {
		k.put(k.restore, swap)
	}
	*k = keeper{}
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
