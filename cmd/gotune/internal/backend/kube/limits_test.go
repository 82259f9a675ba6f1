package kube

import (
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/agent"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func TestNoResultIsFiledUnderOtherLimits(t *testing.T) {
	const memory = 1_000_000_000
	found := func(l agent.Limits) func(*fakeJob) {
		return func(j *fakeJob) { j.log = append(j.log, agent.Event{Limits: &l}) }
	}
	admitted := func(limits object) func(*fakeJob) {
		return func(j *fakeJob) { j.spec().children("containers")[0]["resources"] = object{"limits": limits} }
	}
	for name, c := range map[string]struct {
		mutate func(*fakeJob)
		want   string // in the error, if there is one
	}{
		"as ordered":          {found(agent.Limits{Quota: 2, Memory: memory, CPUs: 8}), ""},
		"rounded":             {found(agent.Limits{Quota: 2.009, Memory: memory &^ (64*space.KiB - 1), CPUs: 8}), ""},
		"exclusive CPUs":      {found(agent.Limits{Memory: memory, CPUs: 2}), ""},
		"a sandbox":           {found(agent.Limits{CPUs: 8}), ""},
		"an unreadable quota": {found(agent.Limits{QuotaUnsure: true, Memory: memory, CPUs: 8}), ""},
		"spelled otherwise":   {admitted(object{"cpu": "2000m", "memory": "1G"}), ""},
		"another quota":       {found(agent.Limits{Quota: 2.01, Memory: memory, CPUs: 8}), "node held it to cpu=2010m"},
		"no quota":            {found(agent.Limits{Memory: memory, CPUs: 8}), "node held it to cpu=8"},
		"less memory":         {found(agent.Limits{Quota: 2, Memory: 256 * space.MiB}), "held it to cpu=2 memory=256Mi"},
		"raised":              {admitted(object{"cpu": "2", "memory": "2Gi"}), "gave its container cpu=2 memory=2Gi"},
		"removed":             {admitted(object{"memory": "1G"}), "gave its container cpu=none"},
		"lowered and killed": {func(j *fakeJob) {
			admitted(object{"cpu": "2", "memory": "64Mi"})(j)
			j.log = j.log[:2]
			j.end(137, "OOMKilled")
		}, "memory=64Mi"},
	} {
		t.Run(name, func(t *testing.T) {
			f, b := newFake(t), batch(1, 1)
			cluster := f.probed(plan())
			f.mutate, b.Specs[0].Settings = c.mutate, space.Settings{trial.CPULimit: "2", trial.MemoryLimit: "1G"}
			cluster.Start(b)
			results, err := cluster.Wait(t.Context())
			if c.want == "" {
				must(t, err)
				return
			}
			wantError(t, err, "was to have cpu=2 memory=1000000000", c.want)
			equal(t, len(results), 0)
		})
	}
}
