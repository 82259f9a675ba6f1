package trial

import "testing"

func TestAnInputInACheckDoesNotReachTheProgram(t *testing.T) {
	for want, target := range map[bool]Target{
		false: {Command: []string{"app"}, Check: "cmp out {N}.want"},
		true:  {Command: []string{"app", "{N}"}, Check: "cmp out {N}.want"},
	} {
		if filled, got := target.WithInput("N", "a"); got != want || filled.Check == target.Check {
			t.Errorf("%v: got %t, and the check %q", target.Command, got, filled.Check)
		}
	}
}
