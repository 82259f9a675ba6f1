package export

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
	"github.com/gotune/gotune/internal/policy"
)

// A deployment is what it takes to run a program as its candidate was measured.
type deployment struct {
	name      string
	variables []variable
	unset     []string // the variables to take out
	limits    trial.Limits
	proved    policy.Conditions
	// summary says where the settings come from. Both it and the notes are written as comments.
	summary string
	notes   []string
	// settingNotes are the first of the notes, which do not depend on the limits.
	settingNotes []string
	origin       origin
	// advised says that the settings are a prediction. A limit of zero is then left as it is, not lifted.
	advised bool
	// lacksLimits says that the source of advice did not tell them.
	lacksLimits bool

	// answer tells what was decided from what that rests on.
	answer manifest.Answer
	// manifest is what the experiment began from, or nil.
	manifest *record.Manifest
	// givenName is the user's word for the container, if there is one.
	givenName string
}

type variable struct{ name, value string }

func newDeployment(e *record.Experiment, o Options) deployment {
	r := report.New(e)
	d := deployment{name: cmp.Or(o.Name, programName(e)), summary: fmt.Sprintf("From gotune experiment %s. %s", e.ID, r.Summary)}
	d.givenName = o.Name
	if m := e.Plan.Manifest; m != nil {
		d.name, d.answer.From, d.manifest = cmp.Or(o.Name, m.Container.Name), m.Container, m
	}
	switch {
	case r.Sweep != nil:
		d.note("There is nothing to deploy: a sweep measures, and recommends nothing. To prove its best cells, add --from %s to 'gotune tune'.", e.ID)
		return d
	case len(r.Settings) > 0:
	case len(r.Candidate) == 0:
		d.note("There is nothing to deploy: the experiment found nothing better than its baseline.")
		return d
	case !o.Candidate:
		d.note("There is nothing to deploy: the verdict is %s. With --candidate, the search's pick is exported all the same.", r.Verdict)
		return d
	default:
		d.note("These settings are not recommended: the verdict is %s.", r.Verdict)
	}

	// The gain was measured on top of the baseline, so the baseline's settings are exported too.
	settings := e.Host.Runtime.With(r.Knobs.Baseline()).With(r.Candidate)
	others := space.Settings{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		switch _, changed := r.Candidate[name]; {
		case !e.Plan.Target.IsVariable(name):
			if changed && !trial.IsLimit(name) {
				others[name] = settings[name]
			}
		case strings.Contains(settings[name], redact.Mask):
			d.note("Also set %s, which is left out because its secret was not stored.", report.Describe(space.Settings{name: settings[name]}))
		case settings[name] == "":
			d.unset = append(d.unset, name)
		default:
			d.variables = append(d.variables, variable{name, settings[name]})
		}
	}
	if len(others) > 0 {
		d.note("Also apply %s, which the environment cannot, as in: %s", report.Describe(others), cmp.Or(r.Command, "the experiment"))
	}

	d.answer = experimentAnswer(e, e.Host.Runtime.With(r.Knobs.Baseline()), r.Candidate)
	d.limits = e.Plan.Limits.Under(settings)
	d.proved = profileConditions(e, r.Candidate, settings)
	d.settingNotes, d.origin = slices.Clone(d.notes), originOf(e, d.proved.LiveHeap)
	d.origin.percent = pacingUnder(e.Host.Runtime.With(r.Knobs.Baseline())).Percent
	d.sizeMemory(r)
	if d.limits.CPUs == 0 && e.Host.CPUQuota > 0 {
		d.note("The settings were measured under gotune's own quota of %s.", report.Count(e.Host.CPUQuota, "CPU"))
	}
	return d
}

// sizeMemory says how much memory the settings need, where no limit was given. It goes by the peak
// that the heap settles at, which a short run may not reach.
func (d *deployment) sizeMemory(r *report.Report) {
	i := slices.IndexFunc(r.Metrics, func(c report.Comparison) bool { return c.Name == trial.RSS && c.Candidate != nil })
	if r.Leak != nil {
		d.note("The live heap was still growing when the runs ended, so the memory that it needs is unknown.")
	}
	if i < 0 || r.Leak != nil || d.limits.Memory > 0 {
		return
	}
	format := space.Bytes.Format
	peak, basis, larger := *r.Metrics[i].Candidate, "Peak RSS was "+format(*r.Metrics[i].Candidate), ""
	if r.Metrics[i].Predicted {
		basis = "Peak RSS is predicted to be " + format(peak)
	}
	if g := r.Growth; g != nil && g.Longer != nil && g.Longer.Candidate > 0 {
		peak = max(peak, float64(g.Longer.Candidate))
		basis = fmt.Sprintf("Peak RSS was %s, and is predicted to settle at up to %s", format(float64(g.Measured)), format(peak))
		larger = fmt.Sprintf(" With %g times the live heap, up to %s is predicted.", g.Factor, format(float64(g.Larger.Candidate)))
	}
	need := int64(math.Ceil(min(peak, 1<<50)/record.GuardShare/space.MiB)) * space.MiB
	d.note("%s, so allow at least %s of memory.%s", basis, format(float64(need)), larger)
}

func (d *deployment) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

// comment writes the summary and the notes as lines that begin with #, whatever they hold.
func (d deployment) comment(out *bytes.Buffer) {
	for _, text := range append([]string{d.summary}, d.notes...) {
		// A backslash at the end of a line would join the next to it in some formats.
		out.WriteString(commentLines("#", strings.ReplaceAll(visible(text), `\`, "⧵")))
	}
}

// commentLines wraps text into lines that each begin with the marker.
func commentLines(marker, text string) string {
	const width = 100
	lines, line := "", marker
	for _, word := range strings.Fields(visible(text)) {
		if line != marker && len(line)+len(word) >= width {
			lines += line + "\n"
			line = marker
		}
		line += " " + word
	}
	return lines + line + "\n"
}

// visible returns text without control characters and the others that YAML forbids.
func visible(text string) string {
	return strings.NewReplacer("\ufffe", "\ufffd", "\uffff", "\ufffd", "\ufeff", "\ufffd").Replace(shell.Printable(text))
}

// checkNames refuses the names that a shell would not take as a variable's.
func (d deployment) checkNames(format string) error {
	for _, v := range d.variables {
		if !shell.IsName(v.name) {
			return hint.With(fmt.Errorf("%s cannot name a variable in %s", shell.Quote(v.name), format), "use letters, digits and _ in the knob's name, or export as json")
		}
	}
	return nil
}

var notInLabel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^a-z0-9]+`) })

// programName returns a name for the program that Compose and Kubernetes both accept.
func programName(e *record.Experiment) string {
	t, name := e.Plan.Target, ""
	if t.Benchmark != nil {
		name = path.Base(t.Dir)
	} else if len(t.Command) > 0 && t.Command[0] != trial.BinaryPlaceholder {
		name = path.Base(t.Command[0])
	}
	return dnsLabel(name)
}

func dnsLabel(name string) string {
	name = notInLabel().ReplaceAllString(strings.ToLower(name), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), 63)], "-"), "app")
}
