package govern

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"github.com/gotune/gotune/internal/policy"
)

// An Offer is a profile that somebody asked for, or the reason why it could not be read.
type Offer struct {
	Source  string // a path, or a few words
	Profile *policy.Profile
	Damage  string
	// FromEnvironment makes it win over those that the program offers, as a variable wins over an option.
	FromEnvironment bool

	ended     string // why it will not be used again
	overSince uint64 // the first of a run of cycles whose live heap is too large for it; 0 for none
}

const noReader = `the program cannot read profiles; import _ "github.com/gotune/gotune/profile", or start it with gotune run`

// profiles are the offers that have not been undone.
type profiles struct {
	offers []*Offer
	marked *Offer // what "gotune run" applied
	unread *Offer // what GOTUNE_PROFILE names, if the program has no code to read it
	looked bool
	chosen *Offer
}

// Offer asks for a profile until undo is called. It takes effect under whichever configuration is in force.
func (g *Governor) Offer(offer Offer) (undo func()) {
	p := &g.profiles
	g.change(func() { p.offers = append(p.offers, &offer) })
	return func() {
		g.change(func() { p.offers = slices.DeleteFunc(p.offers, func(other *Offer) bool { return other == &offer }) })
	}
}

func (p *profiles) choose(getenv func(string) string) *Offer {
	if !p.looked {
		if profile := policy.MarkedProfile(getenv); profile != nil {
			p.marked = &Offer{Source: "from gotune run", Profile: profile}
		}
		if path := getenv(policy.ProfileVariable); path != "" && !policy.ReadsProfiles && !policy.ProfileSettled(getenv) {
			p.unread = &Offer{Source: path, Damage: noReader}
		}
		p.looked = true
	}
	var last *Offer
	for _, offer := range p.offers {
		if last == nil || !last.FromEnvironment {
			last = offer
		}
	}
	return cmp.Or(p.marked, last, p.unread)
}

// end gives up the chosen profile for good. A heap that has outgrown it once will again, and taking turns with it would
// be worse than either.
func (p *profiles) end(why string) { p.chosen.ended = why }

// outgrownAfter is how many cycles in a row must find the live heap too large. One alone may have counted a burst of
// garbage that was allocated while it ran.
const outgrownAfter = 3

// cyclesOver takes in whether a cycle found the live heap too large for the chosen profile, and returns how many have in a row.
func (p *profiles) cyclesOver(cycle uint64, over bool) uint64 {
	if !over {
		p.chosen.overSince = 0
		return 0
	}
	p.chosen.overSince = cmp.Or(p.chosen.overSince, cycle)
	return cycle - p.chosen.overSince + 1
}

// inForce returns the profile to apply under a plan, if any, and what the user should know.
func (p *profiles) inForce(plan Plan, getenv func(string) string) (*policy.Profile, string) {
	if p.chosen = p.choose(getenv); p.chosen == nil {
		return nil, ""
	}
	offer := p.chosen
	why := offer.Damage + offer.ended
	if why == "" {
		why = offer.Profile.Mismatch(policy.Conditions{
			Go: runtime.Version(), CPUs: plan.NumCPU, CPUQuota: plan.CPUQuota, Memory: policy.Tightest(plan.Memory, plan.MemoryHigh),
		})
	}
	if why != "" {
		return nil, policy.NotUsing(offer.Source, why)
	}
	var missing []string
	for _, name := range offer.Profile.Names() {
		if getenv(name) == "" && !slices.Contains(policy.RuntimeVariables, name) && !slices.Contains(policy.Variables, name) {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return offer.Profile, "the profile " + offer.Source + " also has " + strings.Join(missing, ", ") +
			", which only the environment or gotune run can set"
	}
	return offer.Profile, ""
}
