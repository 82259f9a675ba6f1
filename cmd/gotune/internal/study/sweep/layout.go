package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/policy"
)

var errNothingToCompare = hint.With(errors.New("the gate has nothing to compare"), "give a knob or --go two values: the first is the reference")

// LayOut turns a plan's knobs and the named toolchains into its cells, and checks the result. With nothing to vary and
// no gate, it varies GOMAXPROCS. getenv is the environment that the knobs' baselines came from. Its errors are usage errors.
func LayOut(p *record.Plan, host record.Host, toolchains, per []string, getenv func(string) string) error {
	if len(p.Knobs)+len(p.Automatic)+len(toolchains) == 0 {
		if p.Sweep.Gate != nil {
			return hint.Usage(errNothingToCompare)
		}
		p.Automatic = []string{space.GOMAXPROCS}
	}
	var knobs space.Space
	if len(toolchains) > 0 {
		knobs = append(knobs, space.Knob{Name: record.GoKnob, Kind: space.Word, Values: toolchains, Baseline: toolchains[0]})
	}
	for _, k := range p.Knobs {
		list := Levels(k)
		if k.Baseline != "" && k.Baseline != getenv(k.Name) && !k.Same(k.Baseline, list.Baseline) { // it was asked for by name
			list.Values, list.Baseline = slices.Insert(list.Values, 0, k.Baseline), k.Baseline
		}
		if err := checkKnob(*p, list, toolchains); err != nil {
			return hint.Usage(err)
		}
		switch knobs = append(knobs, list); k.Name { // the cell alone says what limit it has, if any
		case trial.CPULimit:
			p.Limits.CPUs = 0
		case trial.MemoryLimit:
			p.Limits.Memory = 0
		}
	}
	for _, name := range p.Automatic {
		k := space.Knob{Name: name, Kind: space.Integer, Baseline: getenv(name)}
		switch _, named := knobs.Find(name); {
		case named:
			continue
		case name == space.GOMAXPROCS:
			k.Values = Ladder(host, 8)
		case name == space.GOGC:
			k.Values, k.Baseline = []string{"50", "100", "200", "400", "800"}, cmp.Or(k.Baseline, "100")
		default:
			return hint.Usage(hint.With(fmt.Errorf("a sweep has no automatic values for %s", name), "list them, as in --knob %s=unset,256MiB,512MiB", name))
		}
		knobs = append(knobs, Levels(k))
	}
	p.Knobs, p.Automatic, p.Runs, p.Confirm = knobs, nil, cmp.Or(p.Runs, DefaultRuns), 0
	if err := cmp.Or(knobs.Validate(), checkNames(knobs, p.Sweep.Scale, per)); err != nil {
		return hint.Usage(err)
	}
	p.Sweep.Scale = cmp.Or(p.Sweep.Scale, scaleKnob(knobs))
	if each := p.Each; each != nil { // a cell is compared only with one on the same input
		input := space.Knob{Name: each.Name, Kind: space.Word, Values: each.Values(), Baseline: each.Inputs[0].Value}
		p.Knobs, per = slices.Insert(knobs, 0, input), append(slices.Clone(per), each.Name)
	}
	var err error
	if p.Sweep.Cells, err = grid(p.Knobs, per); err != nil {
		return hint.Usage(err)
	}
	for i, c := range p.Sweep.Cells {
		if s := p.On(inputOf(*p, c.Settings)).Target.Service; s != nil && s.Load == "" {
			p.Sweep.Cells[i].Seconds = (s.Warmup + s.Duration).Seconds()
		}
	}
	return Validate(*p)
}

func checkKnob(p record.Plan, k space.Knob, toolchains []string) error {
	switch {
	case slices.Contains(k.Values, "") && p.Target.HasPlaceholder(k.Name):
		return hint.With(fmt.Errorf("{%s} cannot be left unset", k.Name), "give it a value in every cell")
	case len(toolchains) > 0 && slices.Contains([]string{record.GoKnob, "GOTOOLCHAIN", "GOROOT", "PATH"}, k.Name):
		return hint.With(fmt.Errorf("--go sets %s itself", k.Name), "leave out the knob, or --go")
	}
	return nil
}

// checkNames checks the knobs that --scale and --per name.
func checkNames(knobs space.Space, scale string, per []string) error {
	var known []string
	for _, k := range knobs {
		known = append(known, k.Name)
	}
	for _, name := range append([]string{cmp.Or(scale, known[0])}, per...) {
		if !slices.Contains(known, name) {
			return hint.Unknown("knob", name, known)
		}
	}
	if k, _ := knobs.Find(scale); scale != "" && k.Kind != space.Integer && k.Kind != space.Real {
		return hint.With(errors.New("--scale needs a knob that counts something"), "name one whose values are plain numbers")
	}
	return nil
}

// Ladder returns values of GOMAXPROCS up to the host's CPUs, and at least up to 2: every one up to dense, and from
// there the powers of two.
func Ladder(host record.Host, dense int) (values []string) {
	top := max(policy.RoundUp(policy.Tightest(float64(host.CPUs), host.CPUQuota)), 2)
	for n := 1; n <= top; n++ {
		if n <= dense || n&(n-1) == 0 || n == top {
			values = append(values, strconv.Itoa(n))
		}
	}
	return values
}
