// Package lab has ready-made studies of Go's scheduler and collector. Each is a sweep of the
// program in ./builder/workloads.
//
//  1. [Find] a study, and begin its plan with [NewPlan].
//  2. Give the plan its toolchains, and call [Study.AddCells].
//  3. Compile the program with package builder, and run the sweep.
//  4. [Conclude] returns the study's tables and conclusions.
//
// To add a study, define a [Study] and list it in [Studies].
package lab

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

// A Size says how much work a study does.
type Size string

// The sizes.
const (
	Quick    Size = "quick"
	Standard Size = "usual"
	Full     Size = "full"
)

// bySize returns the value for the given size.
func bySize[T any](size Size, quick, standard, full T) T {
	switch size {
	case Quick:
		return quick
	case Full:
		return full
	}
	return standard
}

// A Study is a question, the cells that answer it, and the way to read them.
type Study struct {
	Name, Question string
	// Published is what others have measured.
	Published string
	// Warmup names a workload to run first, if the others need one.
	Warmup string

	design func(Size, record.Host) design
	// tables and conclude read the cells of one toolchain. The conclusion lacks its capital and its
	// full stop.
	tables   func(results) []sweep.Table
	conclude func(results) string
}

// Studies lists them all.
var Studies = []Study{scheduler, parallel, quota, goroutines, collector}

// Find returns the study of that name.
func Find(name string) (Study, bool) {
	if i := slices.IndexFunc(Studies, func(s Study) bool { return s.Name == name }); i >= 0 {
		return Studies[i], true
	}
	return Study{}, false
}

// The knobs that choose a workload, and the metrics that the program prints beside its times.
const (
	workloadKnob, sizeKnob   = "workload", "size"
	bytesMetric, procsMetric = "B/op", "procs"
)

// A design is a study's cells for one toolchain.
type design struct {
	rounds int
	// memory is about what the largest cell takes, in bytes.
	memory int64
	// scale names the knob to fit a law of scaling to, if any.
	scale string
	cells []record.Cell
}

// A task is a workload at one size, and about how many seconds it takes on one core.
type task struct {
	workload, size string
	seconds        float64
}

// with returns the task's cell under these knobs, given as name and value. An empty value leaves a
// knob unset.
func (j task) with(knobs ...string) record.Cell {
	c := record.Cell{Settings: space.Settings{workloadKnob: j.workload, sizeKnob: j.size}, Seconds: j.seconds}
	for pair := range slices.Chunk(knobs, 2) {
		if pair[1] != "" {
			c.Settings[pair[0]] = pair[1]
		}
	}
	return c
}

// compare adds cells that are all compared with the one at index reference among them.
func (d *design) compare(reference int, cells ...record.Cell) {
	reference += len(d.cells)
	for _, c := range cells {
		c.Reference = reference
		d.cells = append(d.cells, c)
	}
}

// NewPlan returns what the plans of all studies share.
func NewPlan() record.Plan {
	p := record.Plan{Sweep: &record.Sweep{}, Objective: trial.Objective{Metric: trial.SecPerOp}}
	p.Target.Command = []string{trial.BinaryPlaceholder, "{" + workloadKnob + "}", "{" + sizeKnob + "}"}
	for _, m := range [][2]string{
		{trial.Time, "seconds"}, {trial.SecPerOp, "sec/op"}, {bytesMetric, "B/op"}, {procsMetric, "procs"},
	} {
		p.Target.Metrics = append(p.Target.Metrics, trial.Metric{Name: m[0], Pattern: m[1] + `=(\S+)`})
	}
	return p
}

// AddCells gives p the study's cells for each of its toolchains, or says why the host cannot run
// them.
func (s Study) AddCells(p *record.Plan, size Size, host record.Host) error {
	d := s.design(size, host)
	if free := host.FreeMemory; free > 0 && d.memory > free {
		err := fmt.Errorf("the study %s needs %s of memory, and only %s can be spared here",
			s.Name, space.Bytes.Format(float64(d.memory)), space.Bytes.Format(float64(free)))
		if least := s.design(Quick, host).memory; least <= free {
			return hint.With(err, "with --quick it needs %s", space.Bytes.Format(float64(least)))
		}
		return hint.With(err, "free some memory, or raise the container's limit")
	}
	p.Sweep.Study, p.Sweep.Size, p.Sweep.Scale = s.Name, string(size), d.scale
	p.Runs = cmp.Or(p.Runs, d.rounds)
	for _, t := range p.Sweep.Toolchains {
		first := len(p.Sweep.Cells)
		for _, c := range d.cells {
			c.Settings = c.Settings.With(space.Settings{record.GoKnob: t.Name})
			c.Reference += first
			p.Sweep.Cells = append(p.Sweep.Cells, c)
		}
	}
	p.Knobs = knobsOf(p.Sweep.Cells)
	return sweep.Validate(*p)
}

// knobsOf lists the values that occur in the cells.
func knobsOf(cells []record.Cell) (knobs space.Space) {
	for _, k := range []space.Knob{
		{Name: workloadKnob, Kind: space.Word}, {Name: sizeKnob, Kind: space.Word},
		{Name: record.GoKnob, Kind: space.Word}, {Name: trial.CPULimit, Kind: space.Real},
		{Name: space.GOMAXPROCS, Kind: space.Integer}, {Name: space.GOGC, Kind: space.Integer},
	} {
		for _, c := range cells {
			if value := c.Settings[k.Name]; !slices.Contains(k.Values, value) {
				k.Values = append(k.Values, value)
			}
		}
		if slices.Max(k.Values) != "" {
			k.Baseline = cells[cells[0].Reference].Settings[k.Name]
			knobs = append(knobs, k)
		}
	}
	return knobs
}
