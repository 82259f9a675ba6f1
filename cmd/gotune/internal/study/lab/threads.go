package lab

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// addThreadSeries adds each task at rising GOMAXPROCS, compared with itself on one thread. With
// more threads it is expected to take that share of its time.
func (d *design) addThreadSeries(host record.Host, share float64, jobs ...task) {
	for _, j := range jobs {
		var cells []record.Cell
		for i, n := range sweep.Ladder(host, 4) {
			cells = append(cells, j.with(space.GOMAXPROCS, n))
			if i > 0 {
				cells[i].Seconds *= share
			}
		}
		d.compare(0, cells...)
	}
}

// threadCounts returns GOMAXPROCS for one thread, and for all that the host has.
func threadCounts(host record.Host) []string {
	all := sweep.Ladder(host, 1)
	return []string{all[0], all[len(all)-1]}
}

var scheduler = Study{
	Name: "scheduler", Question: "What do more threads cost a program that has no use for them?",
	Published: "Published for Go 1.5: a slowdown of under 1.1x for the chain and 1.2x for the series, " +
		"against over 10x for Go 1.0.",
	design: func(size Size, host record.Host) design {
		d := design{rounds: bySize(size, 10, 20, 6), memory: 128 * space.MiB}
		messages, seconds := bySize(size, "8000", "10000", "100000"), bySize(size, 0.15, 0.2, 2)
		d.addThreadSeries(host, 1, task{"chain", messages, seconds}, task{"chain-buffered", messages, seconds},
			task{"sieve", bySize(size, "1000", "1500", "10000"), bySize(size, 0.12, 0.3, 13)},
			task{"series", bySize(size, "12", "16", "200"), seconds})
		return d
	},
	tables: func(r results) []sweep.Table {
		return []sweep.Table{table("time against one thread", r.cells,
			[]column{knob(workloadKnob), knob(space.GOMAXPROCS)}, timeColumn, ratio("slowdown", false), cpuColumn)}
	},
	conclude: func(r results) string {
		cells := r.compared()
		if len(cells) == 0 {
			return ""
		}
		slower := r.where(func(c sweep.Cell) bool { return c.Mark == sweep.Worse })
		if len(slower) == 0 {
			worst := largest(cells, func(c sweep.Cell) float64 { return c.Ratio.High })
			return fmt.Sprintf("more threads were not shown to slow any workload, "+
				"and the runs rule out a slowdown beyond %sx", factor(worst.Ratio.High))
		}
		worst := largest(slower, cost)
		return fmt.Sprintf("the worst slowdown shown from more threads is %s, for %s at GOMAXPROCS=%g",
			times(*worst.Ratio), workload(worst), procs(worst))
	},
}

var parallel = Study{
	Name: "parallel", Question: "What do more threads gain a program that has work for them?",
	Warmup: "warm",
	design: func(size Size, host record.Host) design {
		d := design{rounds: bySize(size, 3, 8, 5), scale: space.GOMAXPROCS}
		d.memory = bySize[int64](size, 512, 768, 2048) * space.MiB
		d.addThreadSeries(host, 0.6,
			task{"parser", bySize(size, "16x2", "64x1", "512x4"), bySize(size, 0.3, 0.8, 16)},
			task{"http", bySize(size, "4000", "10000", "200000"), bySize(size, 0.15, 0.35, 7)},
			task{"json", bySize(size, "40", "80", "1500"), bySize(size, 0.15, 0.3, 6)},
			task{"build", bySize(size, "1", "1", "2"), bySize(size, 0.7, 0.7, 90)},
			task{"list", bySize(size, "1", "1", "5"), bySize(size, 0.5, 0.5, 2.5)})
		last := len(d.cells)
		d.addThreadSeries(host, 0.6, task{"test-c", bySize(size, "1", "1", "3"), bySize(size, 2.0, 2, 6)})
		for i := last; i < len(d.cells) && size == Quick; i++ {
			d.cells[i].Runs = 1
		}
		return d
	},
	tables: func(r results) []sweep.Table {
		return []sweep.Table{table("speed against one thread", r.cells, []column{knob(workloadKnob), knob(space.GOMAXPROCS)},
			timeColumn, ratio("speed-up", true), efficiencyColumn, rssColumn)}
	},
	conclude: func(r results) string {
		cells := r.compared()
		if len(cells) == 0 {
			return ""
		}
		most := procs(largest(cells, procs))
		all := slices.DeleteFunc(cells, func(c sweep.Cell) bool { return procs(c) != most })
		faster := r.where(func(c sweep.Cell) bool { return procs(c) == most && c.Mark == sweep.Better })
		if len(faster) == 0 {
			return fmt.Sprintf("%g threads were not shown to speed up any of the %d workloads", most, len(all))
		}
		best, least := largest(faster, gain), largest(faster, cost)
		text := fmt.Sprintf("%g threads were shown to speed up %d of the %d workloads, by as much as %s for %s",
			most, len(faster), len(all), times(inverse(*best.Ratio)), workload(best))
		if len(faster) > 1 {
			text += fmt.Sprintf(" and as little as %s for %s", times(inverse(*least.Ratio)), workload(least))
		}
		return text
	},
}
