package engine

import (
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// A lockedScreen lets one goroutine at a time use a screen.
type lockedScreen struct {
	mu     sync.Mutex
	screen Screen
}

func (l *lockedScreen) Step(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.screen.Step(text)
}

func (l *lockedScreen) Say(m study.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.screen.Say(m)
}

func (l *lockedScreen) Progress(p study.Progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.screen.Progress(p)
}

func (l *lockedScreen) RunFinished(e *record.Experiment, r record.Run) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.screen.RunFinished(e, r)
}
