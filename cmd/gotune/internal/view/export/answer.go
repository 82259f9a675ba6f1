package export

import (
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Answer returns what an experiment has decided, for an edit of the file that deploys the program.
// It decides nothing if there is nothing to deploy, and the notes then say why.
func Answer(e *record.Experiment, o Options) (a manifest.Answer, notes []string) {
	d := newDeployment(e, o)
	if d.answer.IsEmpty() {
		return d.answer, d.notes
	}
	return d.answer, d.settingNotes
}

// experimentAnswer sorts the candidate's settings into what it changes and what that rests on.
func experimentAnswer(e *record.Experiment, baseline, candidate space.Settings) manifest.Answer {
	a := manifest.Answer{
		Settings: space.Settings{}, Limits: trial.Limits{}.Under(candidate),
		Before: e.Plan.Limits.Under(baseline), Machine: trial.Limits{CPUs: e.Host.CPUQuota, Memory: e.Host.MemoryLimit},
		Beside: space.Settings{}, Others: space.Settings{},
	}
	if m := e.Plan.Manifest; m != nil {
		a.From, a.Requests = m.Container, m.Requests
	}
	unset := space.Settings{space.GOGC: "", space.GOMAXPROCS: "", space.GOMEMLIMIT: ""}
	for name, value := range unset.With(e.Plan.Manifest.Environment()).With(baseline).With(candidate) {
		switch _, changed := candidate[name]; {
		case !e.Plan.Target.IsVariable(name) || strings.Contains(value, redact.Mask):
			if changed && !trial.IsLimit(name) {
				a.Others[name] = value
			}
		case changed:
			a.Settings[name] = value
		default:
			a.Beside[name] = value
		}
	}
	return a
}

// AdviceAnswer is [Answer] for the advice on one workload.
func AdviceAnswer(w *advice.Workload) (a manifest.Answer, notes []string) {
	if a = adviceAnswer(w); a.IsEmpty() {
		return a, []string{"There is nothing to deploy. " + w.Summary}
	}
	return a, requestNotes(w)
}

func adviceAnswer(w *advice.Workload) manifest.Answer {
	o := w.Observed
	from := record.ContainerOf(o.Labels)
	_, from.Kind = manifest.PodPath(from.Kind) // or none, if it is no kind of manifest
	if w.Verdict != advice.Change {
		return manifest.Answer{From: from}
	}
	limits := func(cpus, memory advice.Value) trial.Limits {
		l := trial.Limits{Memory: bytesOf(memory)}
		if n, finite := cpus.Finite(); finite {
			l.CPUs = n
		}
		return l
	}
	// Without a limit that it knew of, the advice holds only where there is none.
	a := manifest.Answer{
		Settings: w.Settings, Limits: trial.Limits{Memory: w.Memory}, Beside: space.Settings{},
		Before:   limits(o.Container.CPULimit, o.Container.MemoryLimit),
		Requests: limits(o.Container.CPURequest, o.Container.MemoryRequest),
		Advised:  true, AnyCPUs: o.Container.CPULimit.IsZero() && w.Settings[space.GOMAXPROCS] == "",
		From: from,
	}
	for name, v := range map[string]advice.Value{space.GOGC: o.GOGC, space.GOMEMLIMIT: o.GOMEMLIMIT, space.GOMAXPROCS: o.GOMAXPROCS} {
		n, finite := v.Finite()
		switch _, changed := w.Settings[name]; {
		case changed || v.IsZero():
		case !finite:
			a.Beside[name] = "off"
		case name == space.GOMEMLIMIT:
			a.Beside[name] = space.FormatSize(int64(n))
		default:
			a.Beside[name] = strconv.Itoa(int(n))
		}
	}
	return a
}
