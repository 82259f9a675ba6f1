package govern

import "sync"

// An alarm calls the program when memory pressure begins and ends: one call at a time, on a goroutine of its own, so
// that a slow one holds up neither the controller nor the log. A nil alarm calls nobody.
type alarm struct {
	call func(bool)

	mu                sync.Mutex
	on, told, ringing bool
}

func (a *alarm) set(on bool) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.on = on; on != a.told && !a.ringing {
		a.ringing = true
		go a.ring()
	}
}

func (a *alarm) ring() {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer func() { a.ringing = false }()
	for a.told != a.on {
		on := a.on
		a.told = on
		unlocked(&a.mu, func() {
			defer func() { _ = recover() }() // a program that is short of memory has trouble enough
			a.call(on)
		})
	}
}
