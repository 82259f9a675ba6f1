package lab

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/internal/policy"
)

// A rule is a way to choose GOMAXPROCS under a quota. Rules that choose alike share a cell.
type rule struct {
	name, label string // for a sentence, and for a table
	value       string
}

// rules returns all rules, with the reference first. The runtime's leaves the variable unset, so
// that its choice is measured and not assumed.
func rules(cpus int, quota float64) []rule {
	return []rule{
		{"the host's CPU count", "host's CPU count", strconv.Itoa(cpus)},
		{"the runtime's default", "runtime's default", ""},
		{"automaxprocs's rule", "automaxprocs", strconv.Itoa(max(policy.RoundDown(quota), 1))},
		{"gotune's rule", "gotune", strconv.Itoa(policy.Default().MaxProcs(cpus, quota))},
	}
}

// quotas returns the two largest of the usual ones that are less than the host can give. A quick
// study has one.
func quotas(size Size, host record.Host) []float64 {
	all := policy.Tightest(float64(host.CPUs), host.CPUQuota)
	below := slices.DeleteFunc([]float64{0.5, 1, 2}, func(quota float64) bool { return quota >= all })
	if len(below) == 0 {
		return []float64{all / 2}
	}
	return below[max(len(below)-bySize(size, 1, 2, 2), 0):]
}

func (r results) rulesOf(c sweep.Cell) (own []rule) {
	for _, known := range rules(r.host.CPUs, trial.Limits{}.Under(c.Settings).CPUs) {
		if known.value == c.Settings[space.GOMAXPROCS] {
			own = append(own, known)
		}
	}
	return own
}

var quota = Study{
	Name: "quota", Question: "Which GOMAXPROCS suits a CPU quota?",
	Published: "Published: at 1 CPU on 8 cores, the sieve took 25.0 s with GOMAXPROCS=8 " +
		"against 14.4 s with 1; at 2 CPUs on 12 cores, about 20% of the throughput of fib was lost.",
	design: func(size Size, host record.Host) design {
		d := design{rounds: bySize(size, 4, 10, 5), memory: 128 * space.MiB}
		for _, name := range []string{"sieve", "fib"} {
			for _, quota := range quotas(size, host) {
				// A run lasts for five of the quota's periods or more, since the first is not
				// throttled.
				j := task{name, bySize(size, "550", "600", "5000"), bySize(size, 0.55, 0.6, 5)}
				if name == "sieve" {
					primes := "2100"
					if quota < 1 {
						primes = "1500"
					}
					j = task{name, bySize(size, primes, primes, "10000"), bySize(size, 0.7, 0.7, 16/min(quota, 1))}
				}
				var cells []record.Cell
				for _, r := range rules(host.CPUs, quota) {
					c := j.with(trial.CPULimit, strconv.FormatFloat(quota, 'f', -1, 64), space.GOMAXPROCS, r.value)
					same := func(other record.Cell) bool { return other.Settings.Key() == c.Settings.Key() }
					if !slices.ContainsFunc(cells, same) {
						cells = append(cells, c)
					}
				}
				d.compare(0, cells...)
			}
		}
		return d
	},
	tables: func(r results) []sweep.Table {
		t := table("speed against GOMAXPROCS at the host's CPU count", r.cells,
			[]column{knob(workloadKnob), {"quota", knob(trial.CPULimit).text}, {"rule", workload}},
			column{space.GOMAXPROCS, func(c sweep.Cell) string { return fmt.Sprint(procs(c)) }},
			column{"result", func(c sweep.Cell) string {
				if workload(c) == "fib" {
					return fmt.Sprintf("%.2f M/s", 1e-6/c.Metrics[trial.SecPerOp])
				}
				return timeColumn.text(c)
			}},
			ratio("speed-up", true), metric("throttled", trial.Throttled, space.Share))
		rows := t.Rows[:1:1]
		for i, c := range r.cells {
			for _, own := range r.rulesOf(c) {
				row := slices.Clone(t.Rows[i+1])
				row[2] = own.label
				rows = append(rows, row)
			}
		}
		t.Rows = rows
		return []sweep.Table{t}
	},
	conclude: func(r results) string {
		if len(r.compared()) == 0 {
			return ""
		}
		var found []string
		for _, name := range []string{"sieve", "fib"} {
			// Where the runtime chooses the host's count, its cell is the reference over again.
			differs := func(c sweep.Cell, mark sweep.Mark) bool {
				return workload(c) == name && c.Mark == mark && procs(c) != procs(r.reference(c))
			}
			shown := r.where(func(c sweep.Cell) bool { return differs(c, sweep.Better) })
			if len(shown) == 0 {
				shown = r.where(func(c sweep.Cell) bool { return differs(c, sweep.Worse) })
			}
			if len(shown) == 0 {
				if slices.ContainsFunc(r.compared(), func(c sweep.Cell) bool { return workload(c) == name }) {
					found = append(found, "no rule was shown to change the speed of "+name)
				}
				continue
			}
			best := largest(shown, gain)
			var names []string
			likeBest := func(c sweep.Cell) bool { return c.Reference == best.Reference && procs(c) == procs(best) }
			for _, c := range r.where(likeBest) {
				for _, own := range r.rulesOf(c) {
					names = append(names, own.name)
				}
			}
			found = append(found, fmt.Sprintf(
				"under a quota of %s %s runs %s as fast at GOMAXPROCS=%g (%s) as at the host's %d",
				best.Settings[trial.CPULimit], name, times(inverse(*best.Ratio)), procs(best), list(names), r.host.CPUs))
		}
		return strings.Join(found, ", and ")
	},
}
