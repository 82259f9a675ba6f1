// Package engine takes an experiment from its plan to its verdict. It is the one place that stores an experiment,
// resumes it, and notices what has changed in between.
//
//	session, err := engine.New(store, experiment) // or engine.Open(store, id), and perhaps session.Extend
//	defer session.Close()
//	err = session.Run(ctx, options)               // session.Experiment has its outcome
//
// What to run is decided by a study, and a backend runs it. kinds.go lists both.
package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/engine/loop"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// Options connect a session to the user.
type Options struct {
	Screen Screen
	// Secrets are the texts that must not be stored or shown. Run adds those of the plan.
	Secrets *redact.Set
	// Server, if set, is sent each run as it is stored.
	Server *upload.Client
	// Force lets a resumed experiment go on with another binary, or on another machine.
	Force bool
}

// A Screen shows an experiment while it runs. It is given no secrets.
type Screen interface {
	// Step names a slow step before the first run.
	Step(text string)
	Say(study.Message)
	// Progress is called before each run, and RunFinished once it is stored.
	Progress(study.Progress)
	RunFinished(*record.Experiment, record.Run)
}

// Run takes the experiment as far as it goes, and stores how that ended.
//
// If the experiment has an outcome afterwards, that is to be shown, even beside an error. If ctx has ended before the
// verdict, the error is [context.Canceled].
func (s *Session) Run(ctx context.Context, o Options) error {
	o.Screen = &lockedScreen{screen: o.Screen}
	s.options, s.claim.Secrets = o, o.Secrets
	o.Secrets.Learn(s.Plan)
	s.unshown = slices.Clone(s.Warnings)
	earlier := s.Outcome
	machines, err := backendFor(s.Plan).Open(ctx, s.backendOptions())
	if err == nil {
		err = s.runOn(ctx, machines)
		err = errors.Join(err, machines.Close(err != nil))
	}
	if s.Outcome == earlier {
		s.Outcome = nil // an outcome from before a resume is not this session's
	}
	if ctx.Err() != nil && (s.Outcome == nil || s.Outcome.Interrupted) {
		err = context.Canceled
	}
	return s.finish(err)
}

// runOn is the life of an experiment.
func (s *Session) runOn(ctx context.Context, machines backend.Backend) error {
	kind := studyFor(s.Plan)

	// Where does it run? A resumed experiment must find things as it left them.
	host, err := machines.Host(ctx)
	if err != nil {
		return err
	}
	if err := s.setHost(host, machines.Capacity()); err != nil {
		return err
	}

	// What does it run? Building and calibrating settle the plan's open points. From here on the plan is fixed.
	prepared, err := machines.Prepare(ctx)
	if err != nil {
		return err
	}
	if err := s.setProgram(prepared.Program, machines.Capacity()); err != nil {
		return err
	}
	s.Plan = prepared.Plan
	if kind.Resolve != nil {
		s.Plan = kind.Resolve(s.Experiment)
	}
	for _, text := range prepared.Warnings {
		s.warn(text)
	}
	if err := s.begin(); err != nil {
		return err
	}
	quiet, err := s.startUpload()
	if err != nil {
		return err
	}
	defer quiet()

	// The study asks for runs until it has its answer. Each is stored before it is shown.
	err = loop.Run(ctx, s.Experiment, kind, machines, loop.Hooks{
		Started: s.started, Save: s.save, Say: s.say, Progress: s.showProgress, Ran: s.showRun,
	})
	if errors.As(err, new(study.BaselineError)) && prepared.IfBaselineFails != "" {
		err = hint.With(err, "%s", prepared.IfBaselineFails)
	}
	if err != nil {
		return err
	}
	if explainer, can := machines.(backend.Explainer); can {
		s.Outcome.Profiles = explainer.Explain(ctx)
	}
	if err := machines.Restore(ctx); err != nil {
		s.Outcome = nil // it is not finished while the last run's knob is still set
		return err
	}
	return nil
}

// begin stores the experiment as running.
func (s *Session) begin() error {
	s.Outcome, s.Failure = nil, ""
	if err := s.save(); err != nil {
		return err
	}
	for _, text := range s.unshown {
		s.alert(text)
	}
	return nil
}

// finish stores the outcome, or the error that stood in its way. It returns that error with the user's next step.
func (s *Session) finish(err error) error {
	if !s.stored {
		return err // it never got ready to run, so the store stays as it was
	}
	if s.Outcome == nil {
		if err != nil && !errors.Is(err, context.Canceled) {
			s.Failure = err.Error()
		}
		saveErr := s.claim.Save(s.Experiment)
		if hint.IsUsage(err) || !s.WorthResuming() || errors.As(err, new(study.DamageError)) {
			return cmp.Or(err, saveErr)
		}
		return hint.With(err, "the finished runs are stored; go on with 'gotune resume %s'", s.ID)
	}
	for _, text := range s.Warnings { // those that came up during the runs
		if !slices.Contains(s.Outcome.Warnings, text) {
			s.Outcome.Warnings = append(s.Outcome.Warnings, text)
		}
	}
	return cmp.Or(hint.With(s.claim.Save(s.Experiment), "then 'gotune resume %s' stores the verdict", s.ID), err)
}
