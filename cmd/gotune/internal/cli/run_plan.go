package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/policy"
)

// A startPlan is what "gotune run" does to the environment.
type startPlan struct {
	unset    []string // names that an earlier "gotune run" set, for other limits or another program
	set      []string // NAME=value
	reasons  []string
	warnings []string
	profile  *policy.Profile // nil unless one holds
	refusal  string          // the warning about one that does not
}

// A startRequest is what "gotune run" was asked for.
type startRequest struct {
	program string
	build   gobin.Info // zero if the program is not known to be Go
	chosen  []string   // NAME=value entries that adjust the policy
	profile string     // a path, or ""
}

// planStart decides the variables for a program.
func planStart(l cgroup.Limits, r startRequest, environment func(string) string) startPlan {
	getenv := func(name string) string {
		for _, entry := range r.chosen {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return environment(name)
	}
	plan := startPlan{warnings: slices.Clone(l.Warnings)}
	adjusted := getenv
	if plan.profile = plan.loadProfile(r.profile, l, r.build, getenv); plan.profile != nil {
		adjusted = plan.profile.Over(getenv)
	}
	p, mistakes := policy.Default().WithEnv(adjusted)
	plan.warnings = append(plan.warnings, mistakes...)
	plan.decideMaxProcs(l, p, r.build, getenv)
	plan.decideMemoryLimit(p.Tighten(l), p, r.build, getenv)
	plan.decideGCPercent(getenv)
	marked := plan.set
	if plan.profile != nil {
		marked = slices.Concat(marked, plan.profile.Mark())
	} else if plan.refusal != "" && r.profile == getenv(policy.ProfileVariable) { // the library may read it too
		marked = append(slices.Clip(marked), policy.MarkTold(plan.refusal))
	}
	plan.addProgramSettings(r.build, r.program, getenv)

	if mark := policy.Mark(marked, policy.TaskIn(l)); mark != "" {
		plan.set = append(plan.set, policy.Marker+"="+mark)
	} else if getenv(policy.Marker) != "" {
		plan.unset = append(plan.unset, policy.Marker)
	}
	plan.set = append(plan.set, r.chosen...)
	return plan
}

func (plan *startPlan) decideMaxProcs(l cgroup.Limits, p policy.Policy, build gobin.Info, getenv func(string) string) {
	const name = "GOMAXPROCS"
	cpus := cpusOrUnknown(l)
	want := p.MaxProcs(cpus, l.CPUQuota)
	switch {
	case policy.UserSet(getenv, name):
		plan.leave(getenv, name, "it is set already")
		if _, ok := policy.ParseMaxProcs(getenv(name)); !ok {
			plan.warnings = append(plan.warnings, fmt.Sprintf("Go ignores GOMAXPROCS=%q: write a whole number, or unset it", getenv(name)))
		}
	case plan.proved(name) != "":
		plan.add(name+"="+plan.proved(name), fromProfile)
	case l.CPUQuota == 0:
		plan.leave(getenv, name, "there is no CPU quota")
	case build.GoVersion != "" && len(l.Warnings) == 0 && // the runtime gives up at a bad line that gotune passes over
		want == policy.GoMaxProcs(cpus, l.RuntimeQuota(build.KnowsMountRoots()), build.ContainerAware(getenv("GODEBUG"))):
		plan.leave(getenv, name, fmt.Sprintf("the program's runtime will choose %d itself", want))
	default:
		plan.add(fmt.Sprintf("%s=%d", name, want), fmt.Sprintf("a quota of %s in %s", formatQuota(l.CPUQuota), l.CPUQuotaFile))
	}
}

func (plan *startPlan) decideMemoryLimit(l cgroup.Limits, p policy.Policy, build gobin.Info, getenv func(string) string) {
	const name = "GOMEMLIMIT"
	want, fits := p.MemoryLimit(l.Memory, l.MemoryHigh)
	switch {
	case policy.UserSet(getenv, name):
		plan.leave(getenv, name, "it is set already")
	case plan.profile != nil && plan.profile.MemoryLimit() < cmp.Or(want, math.MaxInt64):
		plan.add(name+"="+plan.proved(name), fromProfile)
	case want == 0:
		plan.leave(getenv, name, "there is no memory limit")
		return
	default:
		limit, file := policy.Tightest(l.Memory, l.MemoryHigh), l.MemoryFile
		if limit != l.Memory {
			file = l.MemoryHighFile
		}
		plan.add(name+"="+space.FormatSize(want), fmt.Sprintf("a limit of %s in %s", formatLimit(limit), file))
		if !fits {
			plan.warnings = append(plan.warnings, policy.ReserveTooLarge)
		}
	}
	if build.GoVersion != "" && !build.HonoursMemoryLimit() {
		plan.warnings = append(plan.warnings, build.GoVersion+" ignores GOMEMLIMIT, so only GOGC holds this program's heap back")
	}
}

func (plan *startPlan) add(entry, source string) {
	plan.set = append(plan.set, entry)
	plan.reasons = append(plan.reasons, entry+", from "+source)
}

func (plan *startPlan) leave(getenv func(string) string, name, why string) {
	if policy.Marked(getenv, name) {
		plan.unset = append(plan.unset, name)
	}
	plan.reasons = append(plan.reasons, name+" is left alone: "+why)
}

// environ returns the environment with the plan carried out. Old entries must go: the runtime takes a name's first.
func (plan startPlan) environ(old []string) []string {
	replaced := func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(plan.unset, name) ||
			slices.ContainsFunc(plan.set, func(e string) bool { return strings.HasPrefix(e, name+"=") })
	}
	return append(slices.DeleteFunc(slices.Clone(old), replaced), plan.set...)
}

func (plan startPlan) writeShell(w io.Writer) error {
	var b strings.Builder
	for _, name := range plan.unset {
		fmt.Fprintf(&b, "unset %s\n", name)
	}
	for _, entry := range plan.set {
		fmt.Fprintf(&b, "export %s\n", shell.Line([]string{entry}, nil))
	}
	_, err := io.WriteString(w, b.String())
	return err
}
