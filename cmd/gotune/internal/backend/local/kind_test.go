//go:build unix

package local

import (
	"context"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// twice is a kind of target that no other code knows of. It runs its command two times.
type twice struct{}

func init() { target.Register("twice", twice{}) }

func (twice) Objective(trial.Target) trial.Objective       { return trial.Objective{Metric: "bytes"} }
func (twice) Serves() bool                                 { return false }
func (twice) Check(*target.Prepared, space.Settings) error { return nil }

func (twice) Prepare(_ context.Context, p *target.Prepared, _ target.Options) error {
	p.Target.Command = []string{"sh", "-c", `echo "word $WORD"; test "$WORD" != crash`}
	return nil
}

func (twice) Measure(ctx context.Context, r *target.Run) error {
	env, argv := r.Command()
	for range 2 {
		if err := r.Execute(ctx, env, argv, r.Stdout); err != nil {
			return err
		}
	}
	r.Result.Metrics["bytes"] = float64(len(r.StdoutTail()))
	return nil
}

func (twice) Verify(r *target.Run) {
	if r.Result.Metrics["word"] < 0 {
		r.Fail(trial.WrongOutput, "the word is negative")
	}
}

func TestANewKindNeedsOnlyToBeRegistered(t *testing.T) {
	described := trial.Target{
		Kind:    "twice",
		Metrics: []trial.Metric{{Name: "word", Pattern: `word (\S+)`}},
		Check:   `test "$(wc -l)" -eq 2`,
	}
	p, err := target.Prepare(t.Context(), described, target.Options{})
	if err != nil {
		t.Fatal(err)
	}
	with := func(word string) trial.Spec {
		return trial.Spec{Target: p.Target, Settings: space.Settings{"WORD": word}}
	}
	m := expect(t, with("42"), trial.OK, "").Metrics
	if m["bytes"] != float64(2*len("word 42\n")) || m["word"] != 42 || m[trial.Time] <= 0 {
		t.Errorf("metrics %v", m)
	}
	expect(t, with("-1"), trial.WrongOutput, "the word is negative")
	expect(t, with("crash"), trial.Crashed, "exit status 1")

	p.Target.Kind = "thrice"
	_, err = open(t).Run(t.Context(), with("42"))
	if err == nil || !strings.Contains(err.Error(), `"thrice"`) {
		t.Errorf("a kind that is not registered: got %v", err)
	}
}
