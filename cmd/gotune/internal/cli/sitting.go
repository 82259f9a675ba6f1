package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/study/tune"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

// A sitting is one process's work on an experiment. It ties the experiment to the store, the screen and a server.
type sitting struct {
	job      *job
	e        *record.Experiment
	store    *store.Store
	claim    *store.Claim
	meter    *term.Meter
	uploader *upload.Uploader
	started  time.Time
	// resumed says that the experiment is from the store, and begun that this sitting has stored it.
	resumed, begun bool
	// gaps are what a resumed experiment was stored without.
	gaps redact.Withheld
	// program is the binary's file as it was last seen, or nil.
	program os.FileInfo
}

// settle records the machine of a new experiment. It holds a resumed one to the machine and the baseline that
// it had.
func (s *sitting) settle(here record.Host) error {
	if !s.resumed {
		s.e.Host = here
		return nil
	}
	if err := s.restoreBaseline(); err != nil {
		return err
	}
	s.checkVersion()
	return s.checkHost(here)
}

// begin stores the experiment once its target is ready to run.
func (s *sitting) begin(prepared *target.Prepared) error {
	e := s.e
	if s.resumed {
		if err := s.checkProgram(prepared.Program); err != nil {
			return err
		}
	}
	e.Plan.Target, e.Program, e.Outcome, e.Failure = prepared.Target, prepared.Program, nil, ""
	for _, text := range prepared.Warnings {
		s.warn("%s", text)
	}
	if err := s.claim.Save(e); err != nil {
		return err
	}
	s.begun = true
	s.program, _ = os.Stat(e.Program.Path) // with no file there is nothing to watch
	if server := s.job.client; server != nil {
		var err error
		if s.uploader, err = upload.Start(server, s.store, e.ID); err != nil {
			return err
		}
		s.say("Sending the trials to %s/e/%s", server.Server, e.ID)
	}
	return nil
}

// options returns the calls that store and show each run.
func (s *sitting) options(runner trial.Runner) tune.Options {
	return tune.Options{
		Runner: runner, Started: s.started, Say: s.tell, Save: s.save,
		Progress: func(p tune.Progress) {
			s.e.Standing.Most = p.Most
			if p.Leader != nil {
				s.e.Standing.Leader = p.Leader
			}
			s.meter.Progress(redact.Copy(s.claim.Secrets, p))
		},
	}
}

// save commits a run before anything says that it has finished.
func (s *sitting) save(r record.Run) error {
	s.watchProgram(r)
	if err := s.claim.Save(s.e); err != nil {
		return err
	}
	if s.uploader != nil {
		s.uploader.Notify()
	}
	s.meter.RunFinished(s.e, redact.Copy(s.claim.Secrets, r))
	return nil
}

// end stores the outcome, or the error that stood in its way.
func (s *sitting) end(err error) error {
	if o := s.e.Outcome; o != nil {
		for _, text := range s.e.Warnings { // the ones that came up after the start
			if !slices.Contains(o.Warnings, text) {
				o.Warnings = append(o.Warnings, text)
			}
		}
	} else if err != nil && !errors.Is(err, context.Canceled) {
		s.e.Failure = err.Error()
	}
	return s.claim.Save(s.e)
}

// deliver gives the server its last chance, and says so if it lacks anything.
func (s *sitting) deliver() {
	if s.uploader == nil {
		return
	}
	if err := s.uploader.Close(); err != nil {
		s.meter.Say(tune.Message{Warning: true, Text: fmt.Sprintf(
			"The upload is not complete: %s. The rest goes with the next experiment for that server, or with 'gotune upload'.", hint.OneLine(err))})
	}
}

// warn adds a warning to the experiment, unless an earlier sitting has.
func (s *sitting) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.e.Warnings, text) {
		s.e.Warnings = append(s.e.Warnings, text)
	}
}

// warnNow is [sitting.warn] for what comes up after the experiment has shown its first warnings.
func (s *sitting) warnNow(text string) {
	if !slices.Contains(s.e.Warnings, text) {
		s.warn("%s", text)
		s.tell(tune.Message{Text: text, Warning: true})
	}
}

func (s *sitting) say(format string, args ...any) {
	s.tell(tune.Message{Text: fmt.Sprintf(format, args...)})
}

// tell shows a message. It is masked before the meter breaks it into lines, which could part a secret.
func (s *sitting) tell(m tune.Message) {
	m.Text = s.claim.Secrets.Text(m.Text)
	s.meter.Say(m)
}
