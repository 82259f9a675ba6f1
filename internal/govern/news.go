package govern

import (
	"slices"
	"sync"
)

// The places of the settings in a newsroom.
const (
	procsSlot = iota
	limitSlot
	percentSlot
	slots
)

const (
	// notable is the factor by which a value of the controller's must move to be logged. It trims GOGC whenever the
	// live heap moves, which would flood a log.
	notable = 1.5

	// backlog is the most events that wait for a logger that is stuck. The oldest are dropped.
	backlog = 100
)

// A newsroom knows how things stand, and logs what is new. The governor's lock guards all but the queue.
type newsroom struct {
	config   *Config
	settings [slots]Event
	told     [slots]Event
	warnings []Event
	heard    []Event // the same, but not forgotten for a new logger
	changes  uint64

	mu         sync.Mutex
	queue      []letter
	delivering bool
}

type letter struct {
	to *Config
	Event
}

// forget makes everything news again, for a new logger.
func (n *newsroom) forget() { n.told, n.warnings = [slots]Event{}, nil }

// warn takes the warnings that now apply. A mistake must be seen even with no logger. It goes to standard error then,
// unless an earlier logger has had it.
func (n *newsroom) warn(warnings []Event) {
	for _, w := range warnings {
		if !slices.Contains(n.warnings, w) {
			n.post(w)
		}
		if w.Mistake && n.config.Log == nil && !slices.Contains(n.heard, w) {
			n.send(letter{&Config{Log: LogToStderr}, w})
		}
	}
	n.warnings, n.heard = warnings, warnings
}

// setting takes a setting's state, which has no reason if gotune has nothing to do with it. One that is restless is
// logged only when it has moved far.
func (n *newsroom) setting(slot int, e Event, restless bool) {
	if e.Reason == "" {
		e = Event{}
	}
	if before := n.settings[slot]; e.Reason != "" && before.Reason != "" && e.Value != before.Value {
		n.changes++
	}
	n.settings[slot] = e
	told := n.told[slot]
	ratio := float64(e.Value) / float64(told.Value)
	if e == told || restless && e.Reason == told.Reason && ratio < notable && ratio > 1/notable {
		return
	}
	if n.told[slot] = e; e.Reason != "" {
		n.post(e)
	}
}

func (n *newsroom) post(e Event) {
	if n.config.Log != nil {
		n.send(letter{n.config, e})
	}
}

func (n *newsroom) send(l letter) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.queue = append(n.queue[max(len(n.queue)-backlog, 0):], l)
}

// deliver logs in order. The governor's lock must be free, since a logger may be slow or call back.
func (n *newsroom) deliver() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.delivering {
		return
	}
	defer func() { n.delivering = false }()
	for n.delivering = true; len(n.queue) > 0; {
		next := n.queue[0]
		n.queue = n.queue[1:]
		unlocked(&n.mu, func() { next.to.log(next.Event) })
	}
}

// unlocked calls the program's code, and has the lock back also if that ends the goroutine, as a test's Fatal does.
func unlocked(mu *sync.Mutex, f func()) {
	mu.Unlock()
	defer mu.Lock()
	f()
}
