package engine

import (
	"cmp"
	"fmt"
	"maps"
	"os"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// This file notices what would keep an experiment's runs from comparing: another machine, environment or program.

// setHost records the machine of a new experiment, and holds a resumed one to the machine that it had.
func (s *Session) setHost(here record.Host, fleet trial.Capacity) error {
	if !s.resumed {
		s.Host = here
		return nil
	}
	if own := version.Own().Version; s.Gotune != "" && s.Gotune != own {
		s.warn(fmt.Sprintf("The experiment began with gotune %s and went on with %s, which may make other choices.", s.Gotune, own))
	}
	was := s.Host
	if fleet.Disposable { // its machines differ in any case, and the studies allow for that
		if maps.Equal(was.Runtime, here.Runtime) {
			return nil
		}
		s.Host.Runtime = here.Runtime
		const none = "none of Go's variables"
		return s.changed(fmt.Sprintf("the pod's environment had %s, and now has %s", cmp.Or(was.Runtime.Line(), none), cmp.Or(here.Runtime.Line(), none)))
	}
	// The ceiling on trials must protect the machine as it is now. It shapes the search too, so a small change is ignored.
	if here.FreeMemory > 0 && here.FreeMemory < was.FreeMemory/2 {
		s.Host.FreeMemory = here.FreeMemory
	}
	if here.Name != was.Name { // which is usual for a container
		s.warn(fmt.Sprintf("The experiment began on %s and went on on %s.", was.Name, here.Name))
	}
	if was.Describe() == here.Describe() {
		return nil
	}
	here.Name, here.FreeMemory, here.Runtime = was.Name, s.Host.FreeMemory, was.Runtime
	s.Host = here
	return s.changed(fmt.Sprintf("the machine was %s, and is now %s", was.Describe(), here.Describe()))
}

// setProgram records the program, and holds a resumed experiment to the binary and the requests that it had.
func (s *Session) setProgram(now trial.Program, fleet trial.Capacity) error {
	was := s.Program
	s.Program = now
	if !fleet.Disposable { // there the path is not one of this machine's
		s.binary, _ = os.Stat(now.Path) // with no file there is nothing to watch
	}
	switch {
	case was.Hash != "" && was.Hash != now.Hash:
		return s.changed(fmt.Sprintf("%s has changed (its SHA-256 began %.8s, and now begins %.8s)", was.Path, was.Hash, now.Hash))
	case was.RequestsHash != "" && was.RequestsHash != now.RequestsHash:
		return s.changed("the requests in the files of --targets or --body have changed")
	}
	return nil
}

// changed stops a resumed experiment whose runs would no longer compare, unless the user insists. The verdict then
// rests on new runs alone.
func (s *Session) changed(what string) error {
	err := fmt.Errorf("cannot resume %s: %s", s.ID, what)
	switch kind := studyFor(s.Plan); {
	case !kind.CanConfirmAfresh:
		return hint.With(err, "start a new %s; 'gotune show %s' has the line that began this one", kind.Name, s.ID)
	case !s.options.Force:
		err = hint.With(err, "start from its findings: add --from %s to the command that began it", s.ID)
		return hint.With(err, "or go on regardless, with a fresh confirmation: gotune resume %s --force", s.ID)
	}
	s.warn(fmt.Sprintf("After run %d, %s. The search mixes runs from before and after; the confirmation has only later ones.", len(s.Runs), what))
	s.ConfirmFrom = len(s.Runs)
	s.Pending = nil // they were started before the change
	return nil
}

// watchBinary warns if the program is rebuilt while it is being measured. It reads the file only if that was touched.
func (s *Session) watchBinary() {
	if s.binary == nil || s.Program.Hash == "" {
		return
	}
	now, err := os.Stat(s.Program.Path)
	if err != nil || now.Size() == s.binary.Size() && now.ModTime().Equal(s.binary.ModTime()) {
		return
	}
	s.binary = now
	if hash := target.Hash(s.Program.Path); hash != "" && hash != s.Program.Hash {
		s.binary = nil // once is enough
		s.warn(fmt.Sprintf("%s changed during run %d, so the runs before and after it measured different programs.", s.Program.Path, len(s.Runs)))
	}
}
