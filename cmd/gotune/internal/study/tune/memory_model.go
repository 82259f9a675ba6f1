package tune

import (
	"maps"
	"math"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/search/growth"
	"github.com/gotune/gotune/internal/gcmodel"
	"github.com/gotune/gotune/internal/pace"
)

// A memoryModel is what some runs say of the program's memory under any setting.
type memoryModel struct {
	*subject
	defaults search.Runtime
	baseline space.Settings
	// runs holds them by their variant: the values of the knobs that may change what the program keeps.
	runs map[string][]growth.Run
	// honoursLimit says that GOMEMLIMIT is known to work, from the program's binary or from a trace.
	honoursLimit bool
	// isGo says that something has shown the program to be written in Go.
	isGo     bool
	leak     *record.Leak
	programs map[variant]growth.Program
}

// A variant is the program with some values of the user's knobs, on so many processors.
type variant struct {
	knobs string
	procs float64
}

// evidence returns the runs on one input that the pick goes by. Confirmation's are not among them, so that it stays as it was.
func (s *searcher) evidence() []record.Run {
	return slices.Concat(s.base.runs, s.Stage(record.Search), record.OnInput(s.soaks, s.input))
}

func (s *subject) newMemoryModel(runs []record.Run) *memoryModel {
	m := &memoryModel{
		subject: s, defaults: s.runtime(), baseline: s.Plan.Knobs.Baseline(), runs: map[string][]growth.Run{},
		honoursLimit: s.Program.GoVersion != "" && !s.Program.SetsLimit, isGo: s.goVersion() != "", leak: findLeak(runs), programs: map[variant]growth.Program{},
	}
	// A server that fell behind held its backlog too, so its heap counts only for want of another.
	healthy := slices.ContainsFunc(runs, func(r record.Run) bool { return r.Succeeded() && r.Result.GC != nil })
	for _, r := range runs {
		if healthy && r.Result.Status == trial.Overloaded || r.Stage == record.Warmup {
			continue
		}
		under := m.defaults.Under(r.Settings)
		knobs := ownKnobs(r.Settings)
		m.runs[knobs] = append(m.runs[knobs], growth.Run{
			Settings: under.Pacing(), Procs: under.Procs, Result: r.Result,
			Reference: r.Stage == record.Baseline, WithCode: s.Host.OS == "darwin",
		})
		m.isGo = m.isGo || r.Result.GC != nil || len(r.Result.Processes) > 0
		m.honoursLimit = m.honoursLimit || heldByLimit(r, under)
	}
	return m
}

// ownKnobs returns a key for the settings other than Go's and the container's.
func ownKnobs(settings space.Settings) string {
	own := maps.Clone(settings)
	maps.DeleteFunc(own, func(name, _ string) bool { return trial.IsLimit(name) || slices.Contains(record.RuntimeKnobs, name) })
	return own.Key()
}

// heldByLimit reports whether a run's heap stopped at its GOMEMLIMIT, where GOGC alone would have let it go on.
func heldByLimit(r record.Run, under search.Runtime) bool {
	gc := r.Result.GC
	if gc == nil || !r.Succeeded() || r.Result.Window.Short(fullCycles) {
		return false
	}
	heap, free := float64(gc.Heap), gcmodel.Process{}.GoalAfter(float64(gc.Live), under.Pacing().Unlimited())
	return under.Limit/2 < heap && heap <= under.Limit && free > 1.2*under.Limit
}

// program returns the memory of a variant. One that has not been run, or whose runs look like the baseline's, is taken
// to be the baseline's. Runs with more processors than either are left out, since many programs start a worker for each.
func (m *memoryModel) program(v variant) growth.Program {
	if p, known := m.programs[v]; known {
		return p
	}
	base := variant{ownKnobs(m.baseline), v.procs}
	most := max(v.procs, m.defaults.Under(m.baseline).Procs)
	runs := slices.DeleteFunc(slices.Clone(m.runs[v.knobs]), func(r growth.Run) bool { return r.Procs > most })
	p := growth.Fit(runs)
	if v != base {
		if usual := m.program(base); len(runs) == 0 || !m.isGo || p.Resembles(usual) || usual.Traced && !p.Traced && p.RSS(p.Live) < usual.Peak(gcmodel.Defaults()) {
			p = usual
		}
	}
	m.programs[v] = p
	return p
}

// scenario returns the program under a whole setting.
func (m *memoryModel) scenario(settings space.Settings) growth.Scenario {
	return m.scenarioOf(ownKnobs(settings), settings)
}

// scenarioOf returns the program that has those values of the user's knobs, under the rest of settings.
func (m *memoryModel) scenarioOf(knobs string, settings space.Settings) growth.Scenario {
	under := m.defaults.Under(settings)
	_, memory := m.LimitsUnder(settings)
	runs := slices.DeleteFunc(slices.Clone(m.runs[knobs]), func(r growth.Run) bool { return r.Procs != under.Procs })
	scenario := m.program(variant{knobs, under.Procs}).Under(under.Pacing(), float64(memory), runs)
	if !m.honoursLimit {
		scenario.Settings = scenario.Settings.Unlimited()
	}
	if ceiling, adaptive := m.adaptiveCeiling(settings, scenario.Outside); adaptive {
		scenario.Settings.Limit = min(scenario.Settings.Limit, ceiling)
		if math.IsInf(ceiling, 1) {
			scenario.AdaptiveExtra = pace.DefaultCeiling
		}
	}
	return scenario
}

// selfPaced reports whether settings leave GOGC to a program that has a default of its own.
func (m *memoryModel) selfPaced(settings space.Settings) bool {
	return m.base.ownPercent != 0 && settings[space.GOGC] == ""
}
