package govern

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"github.com/gotune/gotune/internal/policy"
)

// A ProfileRequest is a profile that the program or its user asked for, or the reason why it could
// not be read.
type ProfileRequest struct {
	Source    string // a path, or a few words
	Profile   *policy.Profile
	ReadError string // why Profile is nil
	// FromEnvironment makes it win over the program's own requests, as a variable wins over an
	// option.
	FromEnvironment bool

	ended     string // why it will not be used again
	overSince uint64 // the first of a run of cycles whose live heap is too large for it; 0 for none
}

const noReader = `the program cannot read profiles; import _ "github.com/gotune/gotune/profile", or start it with gotune run`

// profiles holds the requests that have not been undone, and the one that was chosen of them.
type profiles struct {
	requests   []*ProfileRequest
	marked     *ProfileRequest // what "gotune run" applied
	unread     *ProfileRequest // what GOTUNE_PROFILE names, if the program has no code to read it
	envChecked bool
	chosen     *ProfileRequest
}

// UseProfile asks for a profile until undo is called. It applies under whichever configuration is
// in force.
func (g *Governor) UseProfile(request ProfileRequest) (undo func()) {
	p := &g.profiles
	g.change(func() { p.requests = append(p.requests, &request) })
	return func() {
		g.change(func() {
			p.requests = slices.DeleteFunc(p.requests, func(other *ProfileRequest) bool { return other == &request })
		})
	}
}

// choose returns the request that wins: that of "gotune run", then GOTUNE_PROFILE's, then the
// program's latest.
func (p *profiles) choose(getenv func(string) string) *ProfileRequest {
	if !p.envChecked {
		if profile := policy.MarkedProfile(getenv); profile != nil {
			p.marked = &ProfileRequest{Source: "from gotune run", Profile: profile}
		}
		if path := getenv(policy.ProfileVariable); path != "" && !policy.ReadsProfiles && !policy.ProfileHandled(getenv) {
			p.unread = &ProfileRequest{Source: path, ReadError: noReader}
		}
		p.envChecked = true
	}
	var last *ProfileRequest
	for _, request := range p.requests {
		if last == nil || !last.FromEnvironment {
			last = request
		}
	}
	return cmp.Or(p.marked, last, p.unread)
}

// end drops the chosen profile for good. A heap that has outgrown it once will do so again, and
// switching back and forth would be worse than either set of settings.
func (p *profiles) end(why string) { p.chosen.ended = why }

// outgrownAfter is how many cycles in a row must find the live heap too large. One alone may have counted a burst of
// garbage that was allocated while it ran.
const outgrownAfter = 3

// cyclesOver records whether a GC cycle found the live heap too large for the chosen profile, and
// returns how many cycles in a row have.
func (p *profiles) cyclesOver(cycle uint64, over bool) uint64 {
	if !over {
		p.chosen.overSince = 0
		return 0
	}
	p.chosen.overSince = cmp.Or(p.chosen.overSince, cycle)
	return cycle - p.chosen.overSince + 1
}

// inForce returns the profile to apply under a plan, or nil, and a warning for the user, or "".
func (p *profiles) inForce(plan Plan, getenv func(string) string) (*policy.Profile, string) {
	p.chosen = p.choose(getenv)
	if p.chosen == nil {
		return nil, ""
	}
	request := p.chosen
	why := request.ReadError + request.ended
	if why == "" {
		why = request.Profile.Mismatch(policy.Conditions{
			Go: runtime.Version(), CPUs: plan.NumCPU, CPUQuota: plan.CPUQuota, Memory: policy.Tightest(plan.Memory, plan.MemoryHigh),
		})
	}
	if why != "" {
		return nil, policy.NotUsing(request.Source, why)
	}
	var missing []string
	for _, name := range request.Profile.Names() {
		if getenv(name) == "" && !slices.Contains(policy.RuntimeVariables, name) && !slices.Contains(policy.Variables, name) {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return request.Profile, "the profile " + request.Source + " also has " + strings.Join(missing, ", ") +
			", which only the environment or gotune run can set"
	}
	return request.Profile, ""
}
