package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// restoreBaseline gives the variables that the baseline rests on the values that they had. Runs inherit gotune's
// environment, so one that is set now and was not then would change the baseline halfway.
func (s *sitting) restoreBaseline() error {
	was := space.Settings{space.GOGC: "", space.GOMAXPROCS: "", space.GOMEMLIMIT: ""}.With(s.e.Host.Runtime)
	for _, k := range s.e.Plan.Knobs {
		if k.Baseline == "" && was[k.Name] == "" {
			was[k.Name] = ""
		}
	}
	for name, value := range was {
		// A variable that some run leaves unset is in no run's environment but as its setting.
		if k, _ := s.e.Plan.Knobs.Find(name); os.Getenv(name) == value || slices.Contains(k.Values, "") {
			continue
		}
		var err error
		if value == "" {
			s.say("%s is set now, but was not when the experiment began. The runs go on without it.", name)
			err = os.Unsetenv(name)
		} else {
			s.say("The runs go on with %s=%s, as when the experiment began.", name, shell.Quote(value))
			err = os.Setenv(name, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkVersion warns that another gotune may search and judge in another way.
func (s *sitting) checkVersion() {
	if own := version.Own().Version; s.e.Gotune != "" && s.e.Gotune != own {
		s.warn("The experiment began with gotune %s and went on with %s, which may make other choices.", s.e.Gotune, own)
	}
}

// checkHost refuses to mix runs from machines of different sizes. Another name alone is usual for a container.
func (s *sitting) checkHost(here record.Host) error {
	host := &s.e.Host
	if here.FreeMemory > 0 && here.FreeMemory < host.FreeMemory/2 {
		// The ceiling on trials protects the machine as it is now. It shapes the search too, so small changes are let be.
		host.FreeMemory = here.FreeMemory
	}
	if here.Name != host.Name {
		s.warn("The experiment began on %s and went on on %s.", host.Name, here.Name)
	}
	was, is := report.Machine(*host), report.Machine(here)
	if was == is {
		return nil
	}
	host.OS, host.Arch, host.CPUs, host.CPUQuota, host.MemoryLimit = here.OS, here.Arch, here.CPUs, here.CPUQuota, here.MemoryLimit
	return s.changed(fmt.Sprintf("the machine was %s, and is now %s", was, is))
}

// checkProgram refuses to mix runs of different binaries.
func (s *sitting) checkProgram(now trial.Program) error {
	was := s.e.Program
	if was.Hash == "" || was.Hash == now.Hash {
		return nil
	}
	return s.changed(fmt.Sprintf("%s has changed (its SHA-256 began %.8s, and now begins %.8s)", was.Path, was.Hash, now.Hash))
}

// checkScripts warns of the knobs that a killed sitting may have left as its last run had them, where no file of debts
// has their originals. Later runs would take that value for the usual one, and set the knob back to it.
func (s *sitting) checkScripts() {
	e := s.e
	if _, err := os.Stat(filepath.Join(s.claim.Dir(), local.UndoLogFile)); err == nil || e.Outcome != nil || e.Failure != "" || e.Plan.Kube != nil {
		return
	}
	for _, script := range e.Plan.Target.Scripts {
		if script.Get == "" {
			continue // each run sets it, and sets it back to the baseline
		}
		text := "gotune was killed after run %d, and may not have set %s back. Check that it has its usual value"
		if script.Baseline == "" {
			text += ": if not, the baseline has changed, and the verdict does not hold"
		}
		s.warn(text+".", len(e.Runs), script.Knob)
	}
}

// changed stops a resumed experiment whose runs would no longer compare, unless the user insists. Then the
// verdict rests on new runs alone.
func (s *sitting) changed(what string) error {
	e := s.e
	if e.Plan.Sweep != nil { // it has no fresh runs to fall back on
		return hint.With(fmt.Errorf("cannot resume %s: %s", e.ID, what), "start a new sweep; 'gotune show %s' has the line that began this one", e.ID)
	}
	if !s.job.force {
		err := fmt.Errorf("cannot resume %s: %s", e.ID, what)
		err = hint.With(err, "start from its findings: add --from %s to the command that began it", e.ID)
		return hint.With(err, "or go on regardless, with a fresh confirmation: gotune resume %s --force", e.ID)
	}
	s.warn("After run %d, %s. The search mixes runs from before and after; the confirmation has only later ones.", len(e.Runs), what)
	e.ConfirmFrom = len(e.Runs)
	return nil
}

// watchProgram notices a binary that is rebuilt while it is being measured. It reads the file only if that was touched.
func (s *sitting) watchProgram(r record.Run) {
	program := s.e.Program
	now, err := os.Stat(program.Path)
	if s.program == nil || program.Hash == "" || err != nil || now.Size() == s.program.Size() && now.ModTime().Equal(s.program.ModTime()) {
		return
	}
	s.program = now
	if hash := target.Hash(program.Path); hash != "" && hash != program.Hash {
		s.program = nil // once is enough
		s.warnNow(fmt.Sprintf("%s changed during run %d, so the runs before and after it measured different programs.", program.Path, r.Index+1))
	}
}
