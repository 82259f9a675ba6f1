package govern

import "testing"

// The program pauses the collector just before the governor's change, and resumes it before the governor has taken that back.
func TestAPauseAroundAChangeDoesNotLast(t *testing.T) {
	k, current, program := managedSetting{}, int64(100), []int64{-1, 100}
	k.manage(current)
	k.set(400, func(value int64) (before int64) {
		if len(program) > 0 {
			current, program = program[0], program[1:]
		}
		before, current = current, value
		return before
	})
	if current != 100 || !k.owns(current) {
		t.Errorf("GOGC is %d, and the governor left it at %d", current, k.last)
	}
}
