package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// order returns a stretch's order as the value of a variable.
func (b *builder) order(s stretch, probe bool) (string, error) {
	t := b.plan.Target
	o := agent.Order{
		Protocol: agent.Protocol, Target: b.parcel.ship(t), Baseline: b.forProgram(b.baselineIn(s)), Limits: s.limits, Timeout: b.plan.Timeout,
		Warmups: s.warmups,
	}
	for _, k := range b.plan.Knobs {
		if probe && t.IsVariable(k.Name) {
			o.Variables = append(o.Variables, k.Name)
		}
		// A search's probe must see the image's value, which is the baseline.
		if slices.Contains(k.Values, "") && (!probe || b.plan.Sweep != nil) {
			o.Unset = append(o.Unset, k.Name)
		}
	}
	if t.Service != nil {
		o.Socket = loadSocket
	}
	for i, spec := range s.specs {
		spec.Settings, spec.Target = b.forProgram(spec.Settings), b.parcel.ship(spec.Target)
		if i == 0 {
			o.Target = spec.Target
		}
		if sameJSON(spec.Target, o.Target) {
			spec.Target = trial.Target{}
		}
		o.Trials = append(o.Trials, spec)
	}
	// A Job can be read by many more than a Secret can.
	o = redact.Copy(b.secrets, o)
	if o.Gaps = slices.Sorted(maps.Keys(b.secrets.Withheld())); len(o.Gaps) > 0 {
		o.Secrets = parcelDir + "/" + secretsFile
	}
	if err := b.packSecrets(); err != nil {
		return "", err
	}
	text, err := json.Marshal(o)
	// Kubernetes would expand $(NAME) and $$ in it.
	order := strings.ReplaceAll(string(text), "$", `\u0024`)
	if len(order) > longestOrder {
		return "", hint.With(fmt.Errorf("the trials of one pod take %d KiB to describe, and %d fit", len(order)>>10, longestOrder>>10),
			"put long arguments in a file in the image, and a long body in a file for --body @FILE")
	}
	return order, err
}

// baselineIn returns the settings that a stretch gets the target ready for. A knob that chooses the image keeps the
// stretch's value, since it may name the program too, and the baseline's is in another image.
func (b *builder) baselineIn(s stretch) space.Settings {
	baseline := baselineOf(b.plan).With(nil)
	for _, name := range imageKnobs(b.plan.Kube) {
		if len(s.specs) > 0 {
			baseline[name] = s.specs[0].Settings[name]
		}
	}
	return baseline
}

func sameJSON(a, b any) bool {
	x, _ := json.Marshal(a)
	y, _ := json.Marshal(b)
	return string(x) == string(y)
}
