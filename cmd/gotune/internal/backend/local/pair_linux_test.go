//go:build !portable

package local

import (
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestActivityShowsWhatAProgramCouldShare(t *testing.T) {
	r := open(t)
	for text, shows := range map[string]func(trial.Activity) bool{
		"echo out; echo err >&2":  func(a trial.Activity) bool { return !a.Files && !a.Wrote && !a.Sockets && !a.LeftGroup },
		"echo 1 > file":           func(a trial.Activity) bool { return a.Wrote },
		"exec 3> lock; sleep 0.1": func(a trial.Activity) bool { return a.Files && a.Waited > 0 },
		"setsid -w sleep 0.1; :":  func(a trial.Activity) bool { return a.LeftGroup },
	} {
		spec := trial.Spec{Target: script(text), Observe: true}
		spec.Target.Dir = t.TempDir()
		var result trial.Result
		for range 20 { // a loaded machine may keep the supervisor from looking in time
			if result, _ = r.Run(t.Context(), spec); result.Activity != nil && shows(*result.Activity) {
				break
			}
		}
		if result.Activity == nil || !shows(*result.Activity) {
			t.Errorf("%s: got %+v", text, result.Activity)
		}
	}
}

func TestBothSidesOfAPairGetAllOfTheInput(t *testing.T) {
	f := newFed(t)
	_, _ = f.w.WriteString("a\nb\nc\n")
	f.w.Close()
	if n, err := f.count(t, "wc -l"); n != 3 || err != nil {
		t.Fatal(n, err)
	}
	reads := trial.Spec{Target: script("[ $(wc -l) = 3 ]"), Pairing: trial.InTurns}
	missing := trial.Spec{Target: trial.Target{Command: []string{"./missing"}}, Pairing: trial.InTurns}
	if got, err := f.RunInTurns(t.Context(), [2]trial.Spec{reads, reads}); err != nil || got[0].Status != trial.OK || got[1].Status != trial.OK {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := f.RunInTurns(t.Context(), [2]trial.Spec{reads, missing}); err != nil || got[0].Status != trial.OK || got[1].Status != trial.Crashed {
		t.Errorf("beside one that cannot start: got %+v, %v", got, err)
	}
}
