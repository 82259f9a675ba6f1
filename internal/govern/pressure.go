package govern

import "sync"

// A pressureNotifier calls the program's callback when memory pressure begins and ends. It makes
// one call at a time, on a goroutine of its own, so that a slow callback delays neither the
// adaptive collector nor the log. A nil pressureNotifier does nothing.
type pressureNotifier struct {
	call func(bool)

	mu                    sync.Mutex
	on, reported, running bool
}

// set records whether there is pressure, and starts a call if the callback has not seen that state.
func (n *pressureNotifier) set(on bool) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.on = on
	if on != n.reported && !n.running {
		n.running = true
		go n.run()
	}
}

// run calls the callback until it has seen the latest state.
func (n *pressureNotifier) run() {
	n.mu.Lock()
	defer n.mu.Unlock()
	defer func() { n.running = false }()
	for n.reported != n.on {
		on := n.on
		n.reported = on
		unlocked(&n.mu, func() {
			defer func() { _ = recover() }() // a panic in the callback must not end the program
			n.call(on)
		})
	}
}
