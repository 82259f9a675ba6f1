// Package machine is the backend for the machine that gotune runs on. It is a fleet of one.
//
// Package local makes each trial. This package adds what spans a whole experiment: the baseline's environment, input
// that is piped in, the builds, and undoing what a killed gotune has left behind.
package machine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/host"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/sides"
)

// Kind registers the backend with the engine. It takes any plan, so it must be the last in the list.
var Kind = backend.Kind{Matches: func(record.Plan) bool { return true }, Open: open}

type machine struct {
	backend.Options
	backend.Fleet
	// feeder is the runner, which gives each run its input.
	feeder *local.Feeder
	// Prepare sets these as it goes, and Close undoes as much as it has done.
	undo     *local.UndoLog
	prepared *target.Prepared
	// copies holds the source and the programs of a comparison's sides.
	copies *sandbox.Scratch
	sides  sides.Ready
}

func open(_ context.Context, o backend.Options) (backend.Backend, error) {
	runner, err := local.Open(widestLimits(o.Experiment.Plan))
	if err != nil {
		return nil, err
	}
	feeder := &local.Feeder{Runner: runner, Spool: local.NewSpool(o.Dir)}
	return &machine{Options: o, Fleet: backend.Serial(feeder, time.Now), feeder: feeder}, nil
}

func (m *machine) Host(ctx context.Context) (record.Host, error) {
	if err := m.setEnvironment(); err != nil {
		return record.Host{}, err
	}
	here, deployed := host.This(ctx), deployedVariables(m.Experiment.Plan)
	m.feeder.SetVariables(deployed)
	for _, name := range record.RuntimeKnobs {
		if deployed[name] != "" {
			here.Runtime = here.Runtime.With(space.Settings{name: deployed[name]})
		}
	}
	return here, nil
}

// deployedVariables returns those of a manifest's variables that a run has unless its settings give
// another value. A knob that some run leaves unset is not among them.
func deployedVariables(p record.Plan) space.Settings {
	variables := maps.Clone(p.Manifest.Environment())
	maps.DeleteFunc(variables, func(name, value string) bool {
		k, _ := p.Knobs.Find(name)
		return value == "" || slices.Contains(k.Values, "")
	})
	return variables
}

// setEnvironment makes gotune's environment, which every run inherits, the baseline's.
func (m *machine) setEnvironment() error {
	knobs := m.Experiment.Plan.Knobs
	was := space.Settings{space.GOGC: "", space.GOMAXPROCS: "", space.GOMEMLIMIT: ""}.With(m.Experiment.Host.Runtime)
	for _, k := range knobs {
		switch {
		case slices.Contains(k.Values, ""): // some run leaves it unset, so it comes only from each run's settings
			delete(was, k.Name)
			if err := os.Unsetenv(k.Name); err != nil {
				return err
			}
		case k.Baseline == "" && was[k.Name] == "":
			was[k.Name] = ""
		}
	}
	for name := range m.Experiment.Plan.Manifest.Environment() { // these come only from the runner
		delete(was, name)
		if err := os.Unsetenv(name); err != nil {
			return err
		}
	}
	// On a resume, a variable that differs from what it was would change the baseline halfway.
	for name, value := range was {
		var err error
		switch {
		case !m.Resumed || os.Getenv(name) == value:
		case value == "":
			m.Say(name + " is set now, but was not when the experiment began. The runs go on without it.")
			err = os.Unsetenv(name)
		default:
			m.Say(fmt.Sprintf("The runs go on with %s=%s, as when the experiment began.", name, shell.Quote(value)))
			err = os.Setenv(name, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) Prepare(ctx context.Context) (_ backend.Prepared, err error) {
	plan := m.Experiment.Plan
	if m.undo, err = m.openUndoLog(ctx); err != nil {
		return backend.Prepared{}, err
	}
	if err := m.openInput(ctx); err != nil {
		return backend.Prepared{}, err
	}
	o := target.Options{
		Runner: m.feeder, Limits: plan.Limits, Settings: deployedVariables(plan).With(plan.Knobs.Baseline()), Timeout: plan.Timeout,
		BenchTime: plan.BenchTime, Dir: m.Dir, Progress: m.Step, NoteTeardown: m.undo.NoteTeardown,
	}
	if plan.Study() == record.CompareStudy {
		if err := m.buildSides(ctx, plan, o); err != nil {
			return backend.Prepared{}, err
		}
	}
	m.prepared, plan.Each, err = target.PrepareEach(plan.Each, o, func(input int, o target.Options) (p *target.Prepared, err error) {
		switch plan.Study() {
		case record.SweepStudy:
			plan.Sweep, p, err = m.prepareCells(ctx, sweep.On(plan, input), o)
		case record.CompareStudy:
			plan.Comparison, p, err = m.prepareSides(ctx, plan, input, o)
		default:
			p, err = target.Prepare(ctx, plan.On(input).Target, o)
		}
		return p, err
	})
	if err != nil {
		return backend.Prepared{}, err
	}
	plan.Target = m.prepared.Target
	return backend.Prepared{Plan: plan, Program: m.prepared.Program, Warnings: m.prepared.Warnings}, nil
}

func (m *machine) Restore(ctx context.Context) error {
	m.warnOfChangedSide()
	return m.feeder.SetBack(ctx, m.Experiment.Plan.Target)
}

func (m *machine) Close(failed bool) (err error) {
	if m.prepared != nil {
		if left := m.undo.Knobs(); failed && len(left) > 0 {
			m.Warn(fmt.Sprintf("gotune could not %s. 'gotune resume %s' tries again.", strings.Join(left, ", or "), m.Experiment.ID))
		}
		err = m.prepared.Close()
	}
	if e := m.Experiment; failed && e.Outcome == nil && !e.WorthResuming() {
		os.Remove(m.feeder.Spool.Path) // the input is kept only for a resume
	}
	err = cmp.Or(err, m.feeder.Close())
	if m.copies != nil {
		err = cmp.Or(err, m.copies.Close())
	}
	return err
}
