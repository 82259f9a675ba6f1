package rank

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// flags holds the words of a command line.
type flags []string

// take adds a flag for a field that is set, and clears the field. What stays set has found no flag.
func take[T comparable](f *flags, name string, field *T) {
	var zero T
	if *field != zero {
		*f = append(*f, name, fmt.Sprint(*field))
	}
	*field = zero
}

// takeEach is [take] for a flag that is repeated.
func takeEach[T comparable](f *flags, name string, field *[]T) {
	for _, value := range *field {
		take(f, name, &value)
	}
	*field = nil
}

// takeSwitch is [take] for a flag with no value.
func takeSwitch(f *flags, name string, field *bool) {
	if *field {
		*f = append(*f, name)
	}
	*field = false
}

// targetWords returns the flags and arguments that run e's program as e did, beside these knobs. If
// its plan has anything that they leave out, whole is false.
func targetWords(e *record.Experiment, knobs space.Settings) (words []string, whole bool) {
	var f flags
	p, t := e.Plan, e.Plan.Target
	whole = p.Kube == nil && p.Each == nil && p.Limits.Prices == trial.Prices{} && e.PipedInput == "" && !trial.IsPiped(t.Stdin)

	for _, m := range t.Metrics {
		whole = whole && m.Pattern != "" && m == trial.Metric{Name: m.Name, Pattern: m.Pattern}
		f = append(f, "--metric", m.Name+"="+m.Pattern)
	}
	if p.Objective.Maximize {
		f = append(f, "--maximize", p.Objective.Metric)
	} else {
		f = append(f, "--minimize", p.Objective.Metric)
	}
	f.addLimits(p.Limits, knobs)
	take(&f, "--stdin", &t.Stdin)
	take(&f, "--build", &t.Build)
	take(&f, "--prepare", &t.Prepare)
	take(&f, "--cleanup", &t.Cleanup)
	take(&f, "--check", &t.Check)
	takeEach(&f, "--accept-exit", &t.AcceptExit)
	takeEach(&f, "--changes-output", &t.ChangesOutput)
	takeSwitch(&f, "--same-output", &t.SameOutput)
	if t.Service != nil && !f.addService(*t.Service) {
		whole = false
	}

	if b := t.Benchmark; b != nil {
		f = append(f, shell.Words(b.BuildFlags)...)
		f = append(f, "--bench", b.Pattern, cmp.Or(b.Package, "."))
	} else {
		f = append(append(f, "--"), t.Command...)
	}
	t.Command, t.Dir, t.Metrics, t.Benchmark, t.Service = nil, "", nil, nil, nil
	return f, whole && reflect.ValueOf(t).IsZero()
}

// addLimits adds the limits that are not among the knobs.
func (f *flags) addLimits(l trial.Limits, knobs space.Settings) {
	if _, isKnob := knobs[trial.CPULimit]; !isKnob {
		take(f, "--cpus", &l.CPUs)
	}
	if _, isKnob := knobs[trial.MemoryLimit]; !isKnob && l.Memory > 0 {
		*f = append(*f, "--memory", space.FormatSize(l.Memory))
	}
	if l.Enforce != "auto" {
		take(f, "--enforce", &l.Enforce)
	}
}

// addService adds the load that gotune makes itself, and reports whether that is all there is to s.
func (f *flags) addService(s trial.Service) (whole bool) {
	whole = !strings.HasPrefix(s.Body, "@") // the flag would take it for a file
	if s.ClosedLoop {
		*f = append(*f, "--rate", "max")
	}
	if s.BodyFile != "" {
		*f = append(*f, "--body", "@"+s.BodyFile)
	}
	take(f, "--url", &s.URL)
	take(f, "--ready", &s.Ready)
	take(f, "--rate", &s.Rate)
	take(f, "--connections", &s.Connections)
	take(f, "--method", &s.Method)
	takeEach(f, "--header", &s.Headers)
	take(f, "--body", &s.Body)
	take(f, "--targets", &s.TargetsFile)
	takeSwitch(f, "--insecure", &s.Insecure)

	usual := trial.NewService()
	for _, t := range []struct {
		flag         string
		value, usual any
	}{
		{"--warmup-time", s.Warmup, usual.Warmup},
		{"--duration", s.Duration, usual.Duration},
		{"--max-duration", s.MaxDuration, trial.Lengthening * s.Duration},
		{"--ready-timeout", s.ReadyTimeout, usual.ReadyTimeout},
		{"--request-timeout", s.RequestTimeout, usual.RequestTimeout},
		{"--stop-timeout", s.StopTimeout, usual.StopTimeout},
	} {
		if t.value != t.usual {
			*f = append(*f, t.flag, fmt.Sprint(t.value))
		}
	}
	return whole && s.Load == ""
}
