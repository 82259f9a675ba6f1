package export

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gotune/gotune/internal/hint"
	"github.com/gotune/gotune/internal/policy"
	"github.com/gotune/gotune/internal/profilefile"
	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/space"
)

func writeProfile(out *bytes.Buffer, d deployment) error {
	if err := d.needIdentifiers("a profile"); err != nil {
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

// provedUnder returns the conditions that a candidate was measured in.
func provedUnder(e *record.Experiment, candidate, settings space.Settings) policy.Conditions {
	c := policy.Conditions{Go: e.Program.GoVersion, CPUs: e.Host.CPUs}
	c.CPUQuota, c.Memory = e.LimitsUnder(settings)
	_, runs := record.Sides(e.Confirmation())
	runs = append(runs, e.Tried(candidate)...)
	// A run that collects seldom can miss the peak. The others saw the same program, unless a knob changed that.
	ownKnob := func(k space.Knob) bool {
		return !slices.Contains(policy.RuntimeVariables, k.Name) && !slices.Contains(policy.Variables, k.Name)
	}
	if !slices.ContainsFunc(e.Plan.Knobs, ownKnob) {
		runs = e.Runs
	}
	for _, r := range runs {
		if gc := r.Result.GC; gc != nil && gc.Cycles > 0 {
			c.LiveHeap = max(c.LiveHeap, gc.Live, space.MiB) // the trace counts whole MiB
		}
	}
	return c
}
