package lab

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

var collector = Study{
	Name: "gc", Question: "What does GOGC buy in time, and cost in memory?",
	Published: "Published for Go 1.13 on two 48-thread servers: " +
		"signing 1.33x and 7.8x as fast at GOGC=25600, with no figure for memory.",
	design: func(size Size, host record.Host) design {
		d := design{rounds: bySize(size, 7, 13, 5), memory: bySize[int64](size, 256, 256, 3072) * space.MiB}
		// Each task makes enough garbage to fill its largest heap, or its peak RSS would be too
		// low.
		for _, part := range []struct {
			task
			percents []string
		}{
			{task{"ecdsa", bySize(size, "3500", "8000", "200000"), bySize(size, 0.13, 0.3, 7)},
				bySize(size, []string{"100", "400"}, []string{"50", "100", "400", "800"},
					[]string{"50", "100", "400", "1600", "25600"})},
			{task{"parser", bySize(size, "4x10", "8x10", "256x10"), bySize(size, 0.28, 0.55, 18)},
				bySize(size, []string{"50", "100", "400"}, []string{"50", "100", "200", "400"},
					[]string{"50", "100", "200", "400", "800"})},
		} {
			for i, threads := range threadCounts(host) {
				var cells []record.Cell
				for _, percent := range part.percents {
					c := part.with(space.GOMAXPROCS, threads, space.GOGC, percent)
					c.Seconds *= 1 - 0.4*float64(i)
					cells = append(cells, c)
				}
				d.compare(slices.Index(part.percents, "100"), cells...)
			}
		}
		return d
	},
	tables: func(r results) []sweep.Table {
		return []sweep.Table{table("speed against GOGC=100", r.cells,
			[]column{knob(workloadKnob), knob(space.GOMAXPROCS), knob(space.GOGC)},
			timeColumn, ratio("speed-up", true), rssColumn)}
	},
	conclude: func(r results) string {
		var found []string
		for _, name := range []string{"ecdsa", "parser"} {
			cells := slices.DeleteFunc(r.compared(), func(c sweep.Cell) bool { return workload(c) != name })
			faster := r.where(func(c sweep.Cell) bool { return workload(c) == name && c.Mark == sweep.Better })
			switch {
			case len(faster) > 0:
				best := largest(faster, gain)
				found = append(found, fmt.Sprintf("%s gains most from GOGC=%s at GOMAXPROCS=%g, "+
					"where it runs %s as fast as at 100 in %s instead of %s",
					name, best.Settings[space.GOGC], procs(best), times(inverse(*best.Ratio)),
					space.Bytes.Format(best.RSS), space.Bytes.Format(r.reference(best).RSS)))
			case len(cells) > 0:
				found = append(found, "no GOGC was shown to beat 100 for "+name)
			}
		}
		return strings.Join(found, ", and ")
	},
}
