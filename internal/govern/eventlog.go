package govern

import (
	"slices"
	"sync"
)

// The index of each setting in an eventLog.
const (
	procsSlot = iota
	limitSlot
	percentSlot
	slots
)

const (
	// logFactor is how far a value of the adaptive collector must move to be logged again. It
	// adjusts GOGC whenever the live heap moves, which would flood a log.
	logFactor = 1.5

	// maxQueued is the most events that wait for a blocked logger. The oldest are dropped.
	maxQueued = 100
)

// An eventLog holds the present settings and warnings, and logs each when it changes. Events are
// queued under the governor's lock, which guards all but the queue, and written by flush.
type eventLog struct {
	config   *Config
	settings [slots]Event // the present state
	logged   [slots]Event // the state that was last logged
	warnings []Event      // those that apply, and have been logged
	previous []Event      // the same, but kept by reset
	changes  uint64       // how often a setting has changed its value

	mu       sync.Mutex
	queue    []logEntry
	flushing bool
}

// A logEntry is a queued event, with the configuration whose logger is to get it.
type logEntry struct {
	config *Config
	Event
}

// reset forgets what has been logged, so that a new logger gets the whole state.
func (l *eventLog) reset() { l.logged, l.warnings = [slots]Event{}, nil }

// warn records the warnings that now apply, and logs the new ones. Without a logger, a new mistake
// goes to standard error, unless an earlier logger has had it.
func (l *eventLog) warn(warnings []Event) {
	for _, w := range warnings {
		if !slices.Contains(l.warnings, w) {
			l.add(w)
		}
		if w.Mistake && l.config.Log == nil && !slices.Contains(l.previous, w) {
			l.enqueue(logEntry{&Config{Log: LogToStderr}, w})
		}
	}
	l.warnings, l.previous = warnings, warnings
}

// setting records a setting's state, and logs it if it changed. An event without a reason means
// that gotune does not manage the setting. A volatile one is logged only when its reason changes or
// its value has moved by logFactor.
func (l *eventLog) setting(slot int, e Event, volatile bool) {
	if e.Reason == "" {
		e = Event{}
	}
	if before := l.settings[slot]; e.Reason != "" && before.Reason != "" && e.Value != before.Value {
		l.changes++
	}
	l.settings[slot] = e
	logged := l.logged[slot]
	ratio := float64(e.Value) / float64(logged.Value)
	if e == logged || volatile && e.Reason == logged.Reason && ratio < logFactor && ratio > 1/logFactor {
		return
	}
	l.logged[slot] = e
	if e.Reason != "" {
		l.add(e)
	}
}

func (l *eventLog) add(e Event) {
	if l.config.Log != nil {
		l.enqueue(logEntry{l.config, e})
	}
}

func (l *eventLog) enqueue(entry logEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue[max(len(l.queue)-maxQueued, 0):], entry)
}

// flush logs the queued events in order. Call it without the governor's lock, since a logger may be
// slow or call back into gotune.
func (l *eventLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.flushing {
		return
	}
	defer func() { l.flushing = false }()
	l.flushing = true
	for len(l.queue) > 0 {
		next := l.queue[0]
		l.queue = l.queue[1:]
		unlocked(&l.mu, func() { next.config.log(next.Event) })
	}
}

// unlocked calls f with mu released. It locks mu again even if f ends the goroutine, as t.Fatal
// does.
func unlocked(mu *sync.Mutex, f func()) {
	mu.Unlock()
	defer mu.Lock()
	f()
}
