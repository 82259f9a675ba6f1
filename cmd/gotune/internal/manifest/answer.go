package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/policy"
)

// An Answer is what an experiment or advice has decided for one container, with what that rests on.
type Answer struct {
	// Settings holds the variables to set. An empty value takes one out.
	Settings space.Settings
	// Limits holds those to set. Zero leaves one as it is.
	Limits trial.Limits
	// Others holds the knobs that change too, but that no edit can set, such as a flag of the command.
	Others space.Settings

	// Before holds the limits that the baseline had, and Machine those of the machine around it. Zero
	// is none.
	Before, Machine trial.Limits
	// Requests holds the baseline's, as far as they are known.
	Requests trial.Limits
	// Beside holds the variables that were not to change, as they were in the runs. An empty value
	// was unset.
	Beside space.Settings
	// From is the container that the baseline was read from, if any.
	From record.Container

	// Advised marks a prediction from production. There a program may have set its runtime itself, so
	// Beside tells nothing of a variable that the file leaves out.
	Advised bool
	// AnyCPUs says that the answer does not depend on the CPU limit.
	AnyCPUs bool
}

// IsEmpty reports whether a decides nothing.
func (a Answer) IsEmpty() bool { return len(a.Settings) == 0 && a.Limits == trial.Limits{} }

// ErrOtherConditions is in the error for a container that differs from what an answer rests on.
var ErrOtherConditions = errors.New("the answer may not hold there")

// Apply returns the file with an answer in one of its containers, and sentences on what the user
// should know of that. If the container has the answer already, the text stays the same.
func (f *File) Apply(c *Container, a Answer) (edited *File, notes []string, err error) {
	want, notes, err := a.changeFor(c)
	if err == nil {
		edited, err = f.edit(c, want)
	}
	if err != nil && !errors.Is(err, ErrOtherConditions) {
		err = hint.With(err, "make the change by hand:\n%s", a.lines(c.format))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s is left as it is: in %s, %w", f.Path, c.title(), err)
	}
	return edited, notes, nil
}

// changeFor returns what must change in c, or why the answer does not fit it.
func (a Answer) changeFor(c *Container) (want change, notes []string, err error) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if len(a.Others) > 0 { // the rest alone was never run
		return want, nil, fmt.Errorf("the answer holds only together with %s, which gotune cannot write there", strings.Join(slices.Sorted(maps.Keys(a.Others)), " and "))
	}
	limits := a.Before // as they will be
	for _, r := range Resources {
		unchecked, err := a.checkLimit(c, r)
		if err != nil {
			return want, nil, err
		}
		if unchecked {
			note("Check that %s runs with %s, as the answer was %s: %s.", c.title(), r.describe(r.Of(a.Before)), a.basis(), c.Limits[r].Unknown)
		}
		amount := r.Of(a.Limits)
		if amount == 0 {
			continue
		}
		if whole := c.podLimits[r].Value; whole > 0 && amount > whole {
			return want, nil, fmt.Errorf("the answer needs %s, which is more than the whole pod has", r.describe(amount))
		}
		r.Set(&limits, amount)
		if c.Limits[r] != (Amount{Value: amount}) {
			r.Set(&want.limits, amount)
		}
		switch request := c.Requests[r]; {
		case request.Value > amount: // which neither Kubernetes nor Docker accepts
			r.Set(&want.requests, amount)
		case request.Unknown != "":
			note("Check that the %s request of %s is not above its new limit: %s.", r, c, request.Unknown)
		case c.format == kubernetes && request.Value == 0 && c.Limits[r] == Amount{}:
			note("%s has no %s request, so Kubernetes will take its new limit for that.", c, r)
		case c.format == kubernetes && request.Value > 0 && request == c.Limits[r] && request.Value < amount:
			note("The %s request of %s stays as it is, and so no longer equals the limit, as the Guaranteed class needs.", r, c)
		}
	}

	if c.PatchedBy != "" {
		note("Check that the patches in %s leave the limits and the variables of %s alone.", c.PatchedBy, c)
	}

	want.variables = space.Settings{}
	for _, name := range slices.Sorted(maps.Keys(a.Settings)) {
		now, value := c.lookUp(name, limits), a.Settings[name]
		switch {
		case c.commandSets(name):
			return want, nil, fmt.Errorf("the command sets %s, and would override the environment", name)
		case now.Unknown == "" && !now.Doubtful && sameValue(name, now.Value, value) && (!c.isPatch || value != ""):
			continue
		case now.Unknown != "":
			note("%s was not written out (%s), and is now fixed.", name, now.Unknown)
		case now.Computed:
			note("%s was computed or imported, and is now fixed.", name)
		}
		want.variables[name] = value
		if value == "" && len(c.Imports) > 0 {
			note("Check that %s is not set by %s.", name, strings.Join(c.Imports, " or "))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Beside)) {
		text, err := a.checkVariable(c, name, limits)
		if err != nil {
			return want, nil, err
		}
		if text != "" {
			notes = append(notes, text)
		}
	}
	return want, notes, nil
}

func (a Answer) basis() string {
	if a.Advised {
		return "worked out"
	}
	return "proved"
}

func (a Answer) otherConditions(has, had string) error {
	again := "run the experiment again with --manifest and this file"
	if a.Advised {
		again = "deploy the file, or give it to 'gotune advise' with --manifest, and take that advice"
	}
	return hint.With(fmt.Errorf("there is %s, but the answer was %s with %s, so %w", has, a.basis(), had, ErrOtherConditions), "%s", again)
}

// checkLimit fails unless c's limit on r is that of the baseline, or the answer's own. It reports
// whether that was left to the user, because the file cannot tell.
func (a Answer) checkLimit(c *Container, r Resource) (unchecked bool, err error) {
	has, before, after := c.Limits[r], r.Of(a.Before), r.Of(a.Limits)
	felt := policy.Tightest(before, r.Of(a.Machine))
	switch {
	case c.format == dockerfile && after > 0:
		return false, fmt.Errorf("the answer needs %s, which an image cannot hold", r.describe(after))
	case r == CPU && a.AnyCPUs:
		return false, nil
	case c.format == dockerfile:
		return before > 0, nil
	case has.Unknown != "" && (a.beganFrom(c) || after > 0 && c.isPatch):
		return after == 0, nil // the user has told the experiment what this container has
	case has.Unknown != "":
		return false, fmt.Errorf("the %s limit is unknown (%s), and the answer was %s with %s", r, has.Unknown, a.basis(), r.describe(felt))
	case has.Value == 0 && (before == 0 || after > 0), sameAmount(has.Value, felt), after > 0 && sameAmount(has.Value, after):
		return false, nil
	}
	return false, a.otherConditions(r.describe(has.Value), r.describe(felt))
}

// beganFrom reports whether the baseline was read from c. An overlay may add to a workload's name.
func (a Answer) beganFrom(c *Container) bool {
	return a.From.Name == c.Name && (a.From.Workload == "" || strings.Contains(a.From.Workload, c.Workload))
}

// sameAmount allows for the rounding of a limit to whole pages, or by a metric's digits.
func sameAmount(a, b int64) bool { return max(a-b, b-a) <= min(a, b)/2000 }

// checkVariable compares a variable that is not to change with what it was in the runs. It fails if
// the heap could grow larger than it did there, and returns a sentence for any other difference.
func (a Answer) checkVariable(c *Container, name string, limits trial.Limits) (note string, err error) {
	has, had := c.Variable(name, limits), a.Beside[name]
	describe := func(value string) string {
		if value == "" {
			return "no " + name
		}
		return space.Settings{name: value}.Line()
	}
	if has == (Variable{}) && had != "" && len(c.Imports) > 0 {
		has.Unknown = "it may be set by " + strings.Join(c.Imports, " or ")
	}
	switch {
	case has == (Variable{}) && a.Advised, has.Unknown == "" && sameValue(name, has.Value, had):
		return "", nil
	case has.Unknown != "":
		return fmt.Sprintf("Check that %s runs with %s, as the answer was %s: %s.", c.title(), describe(had), a.basis(), has.Unknown), nil
	case heapRoom(name, has.Value) > heapRoom(name, had):
		return "", a.otherConditions(describe(has.Value), describe(had))
	}
	return fmt.Sprintf("%s has %s, although the answer was %s with %s. The gain may differ.", c.title(), describe(has.Value), a.basis(), describe(had)), nil
}

// heapRoom returns a number that rises with the heap that a value of GOGC or GOMEMLIMIT allows, and
// zero for any other variable.
func heapRoom(name, value string) float64 {
	switch name {
	case space.GOGC:
		percent, ok := policy.ParseGCPercent(value)
		if !ok {
			return 100
		} else if percent >= 0 {
			return float64(percent)
		}
	case space.GOMEMLIMIT:
		if limit, ok := policy.ParseMemoryLimit(value); ok && limit < math.MaxInt64 {
			return float64(limit)
		}
	default:
		return 0
	}
	return math.Inf(1)
}

// sameValue reports whether two values of a variable mean the same, as 1GiB and 1024MiB do.
func sameValue(name, a, b string) bool {
	if _, valid := policy.ParseMemoryLimit(a); name == space.GOMEMLIMIT && !valid && a != "" {
		return a == b
	}
	return a == b || (name == space.GOGC || name == space.GOMEMLIMIT) && heapRoom(name, a) == heapRoom(name, b)
}

// Lines returns the lines that put an answer into a file that could not be read.
func (a Answer) Lines(path string) string {
	switch {
	case IsDockerfile(path):
		return a.lines(dockerfile)
	case strings.Contains(filepath.Base(path), "compose"):
		return a.lines(compose)
	}
	return a.lines(kubernetes)
}

// lines returns, indented, what to write in a container by hand.
func (a Answer) lines(in format) string {
	var variables, limits, removals []string
	for _, name := range slices.Sorted(maps.Keys(a.Settings)) {
		switch value := a.Settings[name]; {
		case value == "":
			removals = append(removals, "# and take out "+name)
		case in == kubernetes:
			variables = append(variables, "  - name: "+name, fmt.Sprintf("    value: %q", literal(value)))
		case in == compose:
			variables = append(variables, fmt.Sprintf("  %s: %q", name, literal(value)))
		default:
			variables = append(variables, "ENV "+name+"="+stage{escape: '\\'}.quote(value, ""))
		}
	}
	if len(a.Others) > 0 {
		removals = append(removals, "# and apply "+a.Others.Line())
	}
	for _, r := range Resources {
		switch amount := r.Of(a.Limits); {
		case amount == 0:
			if before := r.Of(a.Before); before > 0 {
				removals = append(removals, fmt.Sprintf("# %s with %s", a.basis(), r.describe(before)))
			}
		case in == kubernetes:
			limits = append(limits, fmt.Sprintf("    %s: %s", r.key(), r.Kubernetes(amount)))
		case in == compose:
			limits = append(limits, fmt.Sprintf("%s: %s", composeLimits[r][1][0], r.compose(amount)))
		default:
			limits = append(limits, fmt.Sprintf("# and run it with --%s %s", r.Flag(), r.compose(amount)))
		}
	}
	if len(variables) > 0 && in != dockerfile {
		variables = slices.Insert(variables, 0, [...]string{kubernetes: "env:", compose: "environment:"}[in])
	}
	if len(limits) > 0 && in == kubernetes {
		limits = slices.Insert(limits, 0, "resources:", "  limits:")
	}
	return "    " + cmp.Or(strings.Join(slices.Concat(variables, limits, removals), "\n    "), "# nothing")
}
