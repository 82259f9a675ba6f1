package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// order returns the agent's instructions for a segment, as the value of an environment variable.
func (b *builder) order(s segment, probe bool) (string, error) {
	t := b.plan.Target
	o := agent.Order{
		Protocol: agent.Protocol, Version: version.Own().Version,
		Target: b.inPod(t), Baseline: b.forProgram(b.baselineIn(s)),
		Limits: s.limits, Timeout: b.plan.Timeout, Warmups: s.warmups,
	}
	if probe && b.plan.Each != nil {
		o.Each = b.plan.Each.Clone()
		for i, in := range o.Each.Inputs {
			o.Each.Inputs[i].Target = b.inPod(in.Target)
		}
	}
	for _, k := range b.plan.Knobs {
		if probe && t.IsVariable(k.Name) {
			o.Variables = append(o.Variables, k.Name)
		}
		// A search takes its baseline from the image, so its probe must leave the variable alone.
		if slices.Contains(k.Values, "") && (!probe || b.plan.Study() != record.TuneStudy) {
			o.Unset = append(o.Unset, k.Name)
		}
	}
	if t.Service != nil {
		o.Socket = loadSocket
	}
	for i, spec := range s.specs {
		spec.Settings, spec.Target = b.forProgram(spec.Settings), b.inPod(spec.Target)
		if i == 0 {
			o.Target = spec.Target
		}
		if sameJSON(spec.Target, o.Target) {
			spec.Target = trial.Target{} // the agent then uses o.Target, which keeps the order small
		}
		o.Trials = append(o.Trials, spec)
	}
	// Many more people may read a Job than a Secret, so the secrets go into the Secret.
	o = redact.Copy(b.secrets, o)
	o.Gaps = slices.Sorted(maps.Keys(b.secrets.Withheld()))
	if len(o.Gaps) > 0 {
		o.Secrets = secretDir + "/" + secretsFile
	}
	if err := b.addSecretsFile(); err != nil {
		return "", err
	}
	text, err := json.Marshal(o)
	// Kubernetes would expand $(NAME) and $$ in it.
	order := strings.ReplaceAll(string(text), "$", `\u0024`)
	if len(order) > maxOrderSize {
		err := fmt.Errorf("the trials of one pod take %d KiB to describe, and the limit is %d",
			len(order)>>10, maxOrderSize>>10)
		return "", hint.With(err, "put long arguments in a file in the image, and a long body in a file for --body @FILE")
	}
	return order, err
}

// baselineIn returns the settings that a segment's container prepares the target with. A knob that
// chooses the image keeps the segment's value: it may also name the program, and the baseline's
// program is in another image.
func (b *builder) baselineIn(s segment) space.Settings {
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
