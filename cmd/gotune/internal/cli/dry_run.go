package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/kube"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/host"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// showPlan prints a draft's plan. It runs nothing, and stores nothing.
func showPlan(cmd *cobra.Command, d *config.Draft, asJSON bool) error {
	p, secrets := d.Plan, secretsOf(cmd)
	secrets.Learn(p)
	if p.Kube != nil {
		return showManifests(cmd, d, asJSON)
	}
	found, err := checkTarget(p)
	if err != nil {
		return hint.Usage(err)
	}
	warnings := append(append([]string{}, d.Warnings...), found...)
	if p.Study() == record.TuneStudy {
		p = withDefaults(cmd.Context(), p)
	}
	p = redact.Copy(secrets, p)
	for i, text := range warnings {
		warnings[i] = secrets.Text(text)
	}
	if asJSON {
		return writeJSON(cmd.OutOrStdout(), struct {
			Plan     record.Plan `json:"plan"`
			Warnings []string    `json:"warnings"`
		}{p, warnings})
	}
	printWarnings(cmd, warnings...)
	_, err = io.WriteString(cmd.OutOrStdout(), shell.Printable(describePlan(p)))
	return err
}

func checkTarget(p record.Plan) (warnings []string, err error) {
	for i := 1; i < p.Inputs() && p.Study() == record.TuneStudy; i++ {
		if _, err := target.Check(p.On(i).Target, p.Knobs.Baseline()); err != nil {
			return nil, fmt.Errorf("%s: %w", p.Each.Label(i), err)
		}
	}
	switch {
	case p.Study() == record.CompareStudy:
		return nil, nil // its programs have been found, or are yet to be built
	case p.Study() == record.TuneStudy:
		return target.Check(p.Target, p.Knobs.Baseline())
	case !p.IsLab():
		return target.Check(sweep.Trial(p, p.Knobs.Baseline()))
	}
	return nil, nil // a study's program is yet to be built
}

// withDefaults fills in the automatic knobs and the runs that a search would have on this machine.
func withDefaults(ctx context.Context, p record.Plan) record.Plan {
	automatic := p.AutomaticKnobs()
	_, sized := p.Knobs.Find(trial.MemoryLimit)
	if sized || p.Limits.Memory == 0 && host.Limits(ctx).Memory == 0 {
		automatic = slices.DeleteFunc(automatic, func(name string) bool { return name == space.GOMEMLIMIT })
	}
	p.Runs, p.Automatic = cmp.Or(p.Runs, tune.DefaultRuns(p, len(p.Knobs)+len(automatic))), automatic
	return p
}

// showManifests prints the Jobs of the first pod, and of one that runs the baseline or a round of the sweep.
func showManifests(cmd *cobra.Command, d *config.Draft, asJSON bool) error {
	p := d.Plan
	var specs []trial.Spec
	for i := range p.Inputs() {
		specs = append(specs, trial.Spec{Target: p.On(i).Target, Settings: p.Knobs.Baseline(), Limits: p.Limits, Trace: true, Timeout: p.Timeout})
	}
	switch p.Study() {
	case record.CompareStudy:
		specs = nil
		for _, isNew := range []bool{false, true} {
			t, settings := p.SideTrial(record.Run{Candidate: isNew})
			specs = append(specs, trial.Spec{Target: t, Settings: settings, Limits: p.Limits, Timeout: p.Timeout})
		}
	case record.SweepStudy:
		specs = nil
		for _, c := range p.Sweep.Cells {
			t, settings := sweep.WithInput(p, c.Settings)
			specs = append(specs, trial.Spec{Target: t, Settings: settings, Limits: p.Limits, Trace: p.Target.Service != nil, Timeout: p.Timeout})
		}
	}
	manifests, err := kube.Manifests(p, specs)
	if err != nil {
		return err
	}
	printWarnings(cmd, d.Warnings...)
	if asJSON {
		return writeJSON(cmd.OutOrStdout(), map[string]any{"apiVersion": "v1", "kind": "List", "items": manifests})
	}
	out := yaml.NewEncoder(cmd.OutOrStdout(), yaml.CustomMarshaler(yamlString))
	for _, manifest := range manifests {
		if err := out.Encode(manifest); err != nil {
			return err
		}
	}
	return nil
}

// yamlString writes text so that kubectl reads the same. Left alone, the encoder puts escapes in single quotes, where
// they mean nothing, and leaves 1e3 bare.
func yamlString(text string) ([]byte, error) {
	_, notNumber := strconv.ParseFloat(text, 64)
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return []byte(strconv.Quote(text)), nil
	case notNumber == nil:
		return []byte("'" + text + "'"), nil
	}
	return yaml.MarshalWithOptions(text, yaml.UseSingleQuote(true))
}
