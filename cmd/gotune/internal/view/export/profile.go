package export

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/policy"
	"github.com/gotune/gotune/internal/profilefile"
)

func writeProfile(out *bytes.Buffer, d *deployment) error {
	if err := d.checkNames("a profile"); err != nil {
		return err
	}
	p := policy.Profile{Settings: map[string]string{}, Proved: d.proved}
	for _, v := range d.variables {
		p.Settings[v.name] = v.value
	}
	about := []string{visible(d.summary)}
	for _, note := range d.notes {
		about = append(about, visible(note))
	}
	data, err := profilefile.Encode(&p, about...)
	if err != nil {
		return hint.With(fmt.Errorf("cannot write a profile: %w", err), "export as env or json, which take any value")
	}
	out.Write(data)
	return nil
}

// profileConditions returns the conditions that a candidate was measured in.
func profileConditions(e *record.Experiment, candidate, settings space.Settings) policy.Conditions {
	c := policy.Conditions{Go: e.Program.GoVersion, CPUs: e.Host.CPUs}
	c.CPUQuota, c.Memory = e.LimitsUnder(settings)
	// The library compares LiveHeap with the runtime's live heap, which includes what was allocated during a cycle and
	// so depends on GOGC. Only the candidate's runs give that figure. Other runs add what was really reachable.
	key := e.Plan.Knobs.Baseline().With(candidate).Key()
	if baseline := e.Stage(record.Baseline); len(baseline) > 0 {
		key = baseline[0].Settings.With(candidate).Key()
	}
	ownKnob := func(k space.Knob) bool {
		return !slices.Contains(policy.RuntimeVariables, k.Name) && !slices.Contains(policy.Variables, k.Name)
	}
	sameProgram := !slices.ContainsFunc(e.Plan.Knobs, ownKnob)
	for _, r := range e.Runs {
		switch gc := r.Result.GC; {
		case gc == nil || gc.Cycles == 0:
		case r.Settings.Key() == key:
			c.LiveHeap = max(c.LiveHeap, gc.Live, space.MiB) // the trace counts whole MiB
		case sameProgram: // a run that collects seldom can miss the peak, which the others saw
			c.LiveHeap = max(c.LiveHeap, cmp.Or(gc.Reachable/space.MiB*space.MiB, gc.Live), space.MiB)
		}
	}
	return c
}
