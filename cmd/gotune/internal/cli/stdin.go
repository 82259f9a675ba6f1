package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// podPatience is how long a pipe is given to show that it has input, which no pod could be given.
const podPatience = 2 * time.Second

// resolveStdin makes a file that is redirected to gotune the input of each run, which then needs no copy. It refuses
// input that could not reach a cluster.
func resolveStdin(ctx context.Context, d *config.Draft) error {
	t := &d.Plan.Target
	if d.Plan.Kube == nil {
		if path := local.WholeFile(os.Stdin); path != "" && (d.Plan.TakesStdin() || t.Stdin == trial.OwnStdin) {
			for _, t := range d.Plan.Targets() {
				t.Stdin = path
			}
		}
		return nil
	}
	const inImage = "put the input in the image or in a volume of --pod-template, and name it with --stdin FILE"
	has, open := t.Stdin == trial.OwnStdin, false
	if d.Plan.TakesStdin() {
		has, open = local.Waiting(ctx, os.Stdin, podPatience)
	}
	if has {
		return hint.With(hint.With(errors.New("the input on gotune's stdin cannot reach the pods"), inImage), "if it is not meant for the program, add </dev/null")
	}
	if open {
		d.Warnings = append(d.Warnings, "gotune's stdin is an open pipe, and nothing that comes on it reaches the pods. If the program needs it, "+inImage+".")
	}
	return nil
}
