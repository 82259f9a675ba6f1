//go:build !linux

package load

import "time"

// An alarm is the runtime's own sleep, which kqueue times finely enough.
type alarm struct{}

func newAlarm() alarm { return alarm{} }

func (alarm) sleep(d time.Duration) { time.Sleep(d) }

func (alarm) close() {}
