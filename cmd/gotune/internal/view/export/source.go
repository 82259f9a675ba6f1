package export

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"strings"
	"text/template"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
	"github.com/gotune/gotune/internal/gcmodel"
)

//go:embed source.go.tmpl
var sourceTemplate string

// An origin is what a source file needs to know of the measurement, beside the settings.
type origin struct {
	// heap is the largest process. Its Live is the runtime's figure under the settings, or zero if that is unknown.
	heap gcmodel.Process
	// percent is the baseline's GOGC.
	percent float64
	// ownGOGC says that the program sets GOGC in its code.
	ownGOGC bool
	// repeat is the command line that measures again, without its folder.
	repeat string
}

func originOf(e *record.Experiment, live int64) origin {
	o := origin{ownGOGC: report.OutcomeOf(e).OwnGOGC, repeat: shell.WithoutDir(e.Invocation)}
	if live > 0 {
		o.heap.Live = float64(live + space.MiB) // the trace rounds down to whole MiB
	}
	for _, r := range e.Runs {
		if gc := r.Result.GC; gc != nil {
			o.heap.Roots = max(o.heap.Roots, float64(gc.Roots))
		}
	}
	return o
}

// writeSource writes a file for package main. It will meet inputs and machines that were never measured, so a raised
// GOGC becomes a [growth.Floor], and what depends on the machine is left out.
func writeSource(out *bytes.Buffer, d *deployment) error {
	if len(d.variables) == 0 {
		return hint.With(errors.New("there is no setting to build into the program"), "%s", cmp.Or(strings.Join(d.notes, " "), "keep the program as it is"))
	}
	d.notes = d.settingNotes
	collector, leftOut := space.Settings{}, space.Settings{}
	for _, v := range d.variables {
		if v.name == space.GOGC || v.name == space.GOMEMLIMIT {
			collector[v.name] = v.value
		}
		if v.name != space.GOGC {
			leftOut[v.name] = v.value
		}
	}
	usual, tuned := gcmodel.Defaults(), pacingUnder(collector)
	if err := d.origin.checkShippable(tuned); err != nil {
		return err
	}

	file := struct {
		Comment        string
		Floor, Percent int64
	}{Percent: int64(tuned.Percent)}
	effect := fmt.Sprintf("This file sets GOGC to %d, which takes less memory than Go's own setting.", file.Percent)
	if tuned.Percent > usual.Percent {
		floor := growth.NewFloor(d.origin.heap, tuned)
		file.Floor, file.Percent = int64(floor.Bytes/space.MiB), int64(floor.Percent)
		effect = fmt.Sprintf("This file lets the heap grow to %s before it is collected, with a GOGC of at most %d. From a live heap of %s, Go collects as usual, "+
			"so a larger input takes no more memory than without it.", space.Bytes.Format(floor.Bytes), file.Percent, space.Bytes.Format(floor.Bytes/2))
		if floor.Lowered {
			d.note("The tuned GOGC could take too much memory on a smaller input. The file's is lower, and may gain less.")
		}
		if d.origin.heap.Live == 0 {
			d.note("No run showed the live heap, so the file helps only a small one, and may gain less.")
		}
	}
	if len(leftOut) > 0 {
		d.note("The file leaves out %s, which may not suit another machine, so it may gain less. 'gotune compare' measures what it gains alone.", report.Describe(leftOut))
	}
	if limits := record.DescribeLimits(d.answer.Limits.CPUs, d.answer.Limits.Memory); limits != "" {
		d.note("The answer also counts on a new limit of %s, which this file cannot set.", limits)
	}
	if d.origin.ownGOGC {
		d.note("The program sets GOGC in its own code. Take that call out, or this file has no effect.")
	}

	var paragraphs []string
	for _, text := range append([]string{effect + " A GOGC, GOMEMLIMIT or GOMAXPROCS in the environment wins.", d.summary}, d.notes...) {
		paragraphs = append(paragraphs, commentLines("//", text))
	}
	if d.origin.repeat != "" {
		line := strings.Join(strings.Fields(visible(d.origin.repeat)), " ")
		paragraphs = append(paragraphs, "// To measure again, build the program without this file, and run:\n", "//\t"+line+"\n")
	}
	file.Comment = strings.Join(paragraphs, "//\n")
	return template.Must(template.New("").Parse(sourceTemplate)).Execute(out, file)
}

func pacingUnder(settings space.Settings) gcmodel.Settings {
	usual := gcmodel.Defaults()
	return search.Runtime{Percent: usual.Percent, Limit: usual.Limit}.Under(settings).Pacing()
}

// checkShippable refuses settings whose gain a source file would not carry.
func (o origin) checkShippable(tuned gcmodel.Settings) error {
	const deploy = "set them where the program is deployed, with --format env"
	switch usual := gcmodel.Defaults(); {
	case tuned.Percent == usual.Percent || tuned.Percent == o.percent:
		return hint.With(errors.New("the answer leaves GOGC as it is, and its other settings may not suit another machine"),
			deploy+", or tune again with --knob GOGC=auto")
	case o.percent != usual.Percent:
		return hint.With(errors.New("the gain is over a GOGC other than Go's own, which is what the program's users have"),
			"tune with no GOGC in the baseline or the environment, and export that")
	case math.IsInf(tuned.Percent, 1) && math.IsInf(tuned.Limit, 1):
		return hint.With(errors.New("GOGC=off lets the heap grow without bound, so it is not safe to build in"), "tune again with --knob GOGC=auto")
	case tuned.Percent > usual.Percent && o.heap.GoalAfter(o.heap.Live, tuned) <= o.heap.GoalAfter(o.heap.Live, usual):
		return hint.With(errors.New("the settings work by their GOMEMLIMIT, which may not suit another input or machine"), deploy)
	}
	return nil
}
