package local

import (
	"strconv"

	"github.com/gotune/gotune/internal/policy"
)

// adaptiveEnv returns what a run's environment needs for gotune's adaptive collector to behave as
// it would in production, and warns if the environment keeps the knob from working.
func (r *run) adaptiveEnv(env []string) []string {
	getenv := func(name string) string { return lookup(env, name) }
	if _, tuned := r.Spec.Settings[policy.TargetVariable]; tuned {
		for _, name := range []string{policy.GCVariable, "GOTUNE_AUTO"} {
			if _, knob := r.Spec.Settings[name]; !knob && getenv(name) == "off" {
				r.Warn("%s=off in your environment can keep %s from having any effect. Unset it.",
					name, policy.TargetVariable)
			}
		}
	}
	// A limit that is only watched is in no cgroup, where the library would find its ceiling.
	if p, _ := policy.Default().WithEnv(getenv); p.Adaptive && r.watched >= policy.MinBudget {
		return []string{policy.BudgetVariable + "=" + strconv.FormatInt(policy.Tightest(r.watched,
			p.Budget), 10)}
	}
	return nil
}
