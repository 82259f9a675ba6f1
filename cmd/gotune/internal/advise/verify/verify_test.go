package verify

import (
	"math"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const mib = space.MiB

// observed returns hours at the given loads. A replica takes 0.2 cores at rest, and cost more for each unit of load.
func observed(percent, cost float64, loads ...float64) advice.Observed {
	o := advice.Observed{GOGC: advice.Known(percent), GOMEMLIMIT: advice.Known(400 * mib), Seconds: 3600 * float64(len(loads))}
	var cpu, allocated float64
	for i, load := range loads {
		p := advice.Point{At: 3600 * float64(i+1), CPU: 0.2 + cost*load, Allocated: load * mib, Cycles: load / percent, RSS: 200 * mib}
		o.History, cpu, allocated = append(o.History, p), cpu+p.CPU/float64(len(loads)), allocated+p.Allocated/float64(len(loads))
	}
	o.Metrics = map[advice.Quantity]advice.Stat{advice.CPU: {Mean: cpu}, advice.Allocated: {Mean: allocated}, advice.RSS: {Peak: 200 * mib}}
	return o
}

func TestOutcomes(t *testing.T) {
	advised := advice.Workload{
		Settings: space.Settings{space.GOGC: "300", space.GOMEMLIMIT: "400MiB"}, Observed: observed(100, 1, 1, 1, 1, 4, 4),
		Predicted: &advice.Prediction{CPU: &advice.Interval{Estimate: 0.8, Low: 0.75, High: 0.9}, RSS: advice.Known(190 * mib)},
	}
	with := func(change func(*advice.Observed)) advice.Observed {
		o := observed(300, 0.8, 4, 4)
		change(&o)
		return o
	}
	for name, test := range map[string]struct {
		now  advice.Observed
		want Outcome
		says string
		cpu  float64
	}{
		// The mean CPU has risen by 40%, but only because the load has.
		"busy hours":   {observed(300, 0.8, 4, 4), AsPredicted, "within", 3.4 / 4.2},
		"quiet hours":  {observed(300, 1, 1, 1), Worse, "more CPU", 1},
		"a large gain": {observed(300, 0.5, 4, 4), Better, "less CPU", 2.2 / 4.2},
		"a new load":   {observed(300, 0.8, 9, 9), CannotTell, "4.1 times", 0},
		"old settings": {observed(100, 0.8, 4, 4), NotInForce, "GOGC is 100, not 300", 0},
		"no limit":     {with(func(o *advice.Observed) { o.GOMEMLIMIT = advice.None() }), NotInForce, "GOMEMLIMIT is off, not 400MiB", 0},
		"untold":       {with(func(o *advice.Observed) { o.GOGC = advice.Value{} }), AsPredicted, "whether these are in force: GOGC.", 3.4 / 4.2},
		"killed":       {with(func(o *advice.Observed) { o.Container.OOMKills = advice.Known(1) }), Worse, "killed", 3.4 / 4.2},
		"more memory":  {with(func(o *advice.Observed) { o.Metrics[advice.RSS] = advice.Stat{Peak: 240 * mib} }), Worse, "RSS reached 240", 3.4 / 4.2},
		"a gap":        {with(func(o *advice.Observed) { o.Gaps = []advice.Gap{{Text: "They differ."}} }), CannotTell, "They differ.", 3.4 / 4.2},
	} {
		c := Workload(advised, &advice.Workload{Observed: test.now})
		cpu := 0.0
		if c.Observed != nil {
			cpu = c.Observed.CPU.Or(0)
		}
		if c.Outcome != test.want || !strings.Contains(c.Summary, test.says) || math.Abs(cpu-test.cpu) > 1e-9 {
			t.Errorf("%s: %s at a CPU ratio of %g: %s", name, c.Outcome, cpu, c.Summary)
		}
	}
	brief := &advice.Workload{Observed: observed(300, 0.8, 4, 4), Verdict: advice.TooLittle, Gaps: []advice.Gap{{Text: "Only 1 s."}}}
	if c := Workload(advised, brief); c.Outcome != CannotTell || !strings.Contains(c.Summary, "Only 1 s.") {
		t.Errorf("too little data is %s: %s", c.Outcome, c.Summary)
	}
	if c := Workload(advised, nil); c.Outcome != NotSeen {
		t.Errorf("a workload that is gone is %s", c.Outcome)
	}
}

// Where no series shows the change of settings, the time before the replicas started must not count.
func TestOnlyTheTimeSinceTheRolloutCounts(t *testing.T) {
	before, now := observed(100, 1, 4, 4), observed(100, 1, 4, 4, 4, 4)
	now.History[0].RSS, now.History[2].CPU, now.History[3].CPU, now.Uptime = 900*mib, 2.1, 2.1, advice.Known(2*3600)
	if after := measure(before, now); math.Abs(after.CPU.Or(0)-0.5) > 1e-9 || after.RSS != advice.Known(200*mib) {
		t.Errorf("got %+v", after)
	}
}
