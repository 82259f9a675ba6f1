package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/policy"
	"github.com/gotune/gotune/internal/profilefile"
)

// loadProfile returns the profile in a file if it holds here, and otherwise warns. A program starts whatever the file is.
func (plan *startPlan) loadProfile(path string, l cgroup.Limits, build gobin.Info, getenv func(string) string) *policy.Profile {
	if path == "" {
		return nil
	}
	profile, err := profilefile.Read(path)
	why := ""
	if err != nil {
		why = err.Error()
	} else {
		why = misfit(profile, l, build, getenv)
	}
	if why != "" {
		plan.refusal = policy.NotUsing(path, why)
		plan.warnings = append(plan.warnings, plan.refusal)
		return nil
	}
	if len(profile.Settings) == 0 {
		return nil
	}
	if build.GoVersion == "" && profile.Proved.Go != "" {
		plan.reasons = append(plan.reasons, "the program's Go version is unknown, and taken to be the profile's "+profile.Proved.Go)
	}
	return profile
}

// misfit says why a profile must not be used, as the library would find at start-up, or returns "".
func misfit(profile *policy.Profile, l cgroup.Limits, build gobin.Info, getenv func(string) string) string {
	p, _ := policy.Default().WithEnv(getenv)
	l = p.Tighten(l)
	now := policy.Conditions{Go: build.GoVersion, CPUs: l.CPUs(), CPUQuota: l.CPUQuota, Memory: policy.Tightest(l.Memory, l.MemoryHigh)}
	if why := profile.Mismatch(now); why != "" || !profile.NeedsLimit() || policy.UserSet(getenv, space.GOGC) {
		return why
	}
	p, _ = policy.Default().WithEnv(profile.Over(getenv))
	own, _ := p.MemoryLimit(l.Memory, l.MemoryHigh)
	if build.GoVersion != "" && !build.HonoursMemoryLimit() && profile.Proved.Go == "" && (own > 0 || profile.Settings[space.GOMEMLIMIT] != "") {
		return "its GOGC needs a GOMEMLIMIT, which " + build.GoVersion + " ignores"
	}
	own = policy.Tightest(own, profile.MemoryLimit())
	limit := own
	if policy.UserSet(getenv, space.GOMEMLIMIT) {
		limit, _ = policy.ParseMemoryLimit(getenv(space.GOMEMLIMIT))
	}
	return profile.Unguarded(limit, own)
}

func (plan *startPlan) decideGCPercent(getenv func(string) string) {
	switch value := plan.proved(space.GOGC); {
	case value == "" && policy.Marked(getenv, space.GOGC):
		plan.leave(getenv, space.GOGC, "no profile sets it")
	case value == "":
	case policy.UserSet(getenv, space.GOGC):
		plan.leave(getenv, space.GOGC, "it is set already")
	default:
		plan.add(space.GOGC+"="+value, fromProfile)
	}
}

const fromProfile = "the profile"

// proved returns the profile's value for a variable, or "".
func (plan *startPlan) proved(name string) string {
	if plan.profile == nil {
		return ""
	}
	return plan.profile.Settings[name]
}

// addProgramSettings sets the profile's variables that are not the runtime's. They are not marked, since nothing can
// take them back from a running program.
func (plan *startPlan) addProgramSettings(build gobin.Info, program string, getenv func(string) string) {
	if plan.profile == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(plan.profile.Settings)) {
		switch {
		case slices.Contains(policy.RuntimeVariables, name):
		case getenv(name) != "":
			plan.reasons = append(plan.reasons, name+" is left alone: it is set already")
		default:
			plan.add(name+"="+plan.profile.Settings[name], fromProfile)
			if strings.HasPrefix(name, policy.GCVariable) && build.GoVersion != "" && gobin.LacksLibrary(program) {
				plan.warnings = append(plan.warnings, fmt.Sprintf("the profile's %s does nothing, since the program does not import gotune/auto", name))
			}
		}
	}
}
