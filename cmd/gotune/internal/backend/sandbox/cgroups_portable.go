//go:build unix && (!linux || portable)

package sandbox

import (
	"errors"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// There are no cgroups on these systems, so there is nothing to make, count or remove.
type (
	cgroups      struct{}
	parentCgroup struct{ Prefix string }
	group        struct{}
)

func (*cgroups) findOwnCgroup()          {}
func (*cgroups) restoreOwnCgroup() error { return nil }
func (*parentCgroup) release() error     { return nil }
func (*group) admit(*job)                {}
func (*group) count(*Usage)              {}
func (*group) remove()                   {}

// Granted returns limits as they are.
func (*Sandbox) Granted(limits Limits) Limits { return limits }

func (s *Sandbox) confine(limits Limits) (*supervisor, *group, error) {
	if limits != (Limits{}) {
		return nil, nil, advise(errors.New("only Linux has cgroups"), limits)
	}
	k, err := s.idleSupervisor()
	return k, nil, err
}

func advise(err error, limits Limits) error {
	err = hint.With(refusal(err, limits),
		"--enforce watch polices --memory by sampling RSS, which works here")
	if limits.CPUs > 0 {
		err = hint.With(err, "for a CPU quota, leave out --cpus and run gotune in a Linux container with that limit, as in: docker run --cpus %v", limits.CPUs)
	}
	return err
}
