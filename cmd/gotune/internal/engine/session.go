package engine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// A Session is one process's work on an experiment. No other process can change the experiment until it is closed.
type Session struct {
	*record.Experiment
	// Withheld lists the secrets that a resumed experiment was stored without. They must be put back before Run.
	Withheld redact.Withheld

	store    *store.Store
	claim    *store.Claim
	options  Options
	uploader *upload.Uploader
	started  time.Time
	// resumed says that the experiment came from the store, and stored that this session has saved it.
	resumed, stored bool
	// unshown holds the warnings that the experiment came with. They are shown once it is sure to run.
	unshown []string
	// binary is the program's file as it was last seen, or nil if it is not being watched.
	binary os.FileInfo
}

// New starts a session for a new experiment, and gives that its ID. Nothing is stored before Run.
func New(s *store.Store, e *record.Experiment) (*Session, error) {
	claim, err := s.New()
	if err != nil {
		return nil, err
	}
	e.ID, e.Created = claim.ID(), time.Now()
	if own := version.Own().Version; own != version.Unknown {
		e.Gotune = own
	}
	return &Session{Experiment: e, store: s, claim: claim, started: e.Created}, nil
}

// Open starts a session for the stored experiment with that whole ID.
func Open(s *store.Store, id string) (*Session, error) {
	claim, err := s.Claim(id)
	if err != nil {
		return nil, err
	}
	e, withheld, err := claim.Load()
	if err == nil {
		err = e.RefuseAdvice()
	}
	if err == nil && e.Uploaded {
		err = hint.With(fmt.Errorf("experiment %s was uploaded, and gotune runs no command that came over the network", id),
			"resume it where it began, or try its findings on a command of your own: gotune tune --from %s -- COMMAND", id)
	}
	if err != nil {
		return nil, errors.Join(err, claim.Release())
	}
	return &Session{Experiment: e, Withheld: withheld, store: s, claim: claim, started: time.Now(), resumed: true}, nil
}

// Extend gives a stored experiment more runs, pairs or time, and reports whether it has anything to do.
func (s *Session) Extend(more study.More) (hasWork bool, err error) {
	kind, extended := studyFor(s.Plan), false
	switch {
	case kind.Extend != nil:
		extended, err = kind.Extend(s.Experiment, more)
	case more != study.More{}:
		err = hint.With(fmt.Errorf("a %s cannot be given more", kind.Name), "resume it without --runs, --confirm and --budget")
	}
	return extended || s.State() != record.Finished, hint.Usage(err)
}

// Close finishes the upload, and lets other processes have the experiment. Later calls do nothing.
func (s *Session) Close() error {
	if s.claim == nil {
		return nil
	}
	defer func() { s.claim = nil }()
	s.finishUpload()
	return s.claim.Release()
}

// save commits the experiment with its new runs.
func (s *Session) save() error {
	s.watchBinary()
	if err := s.claim.Save(s.Experiment); err != nil {
		return err
	}
	s.stored = true
	if s.uploader != nil {
		s.uploader.Notify()
	}
	return nil
}

func (s *Session) backendOptions() backend.Options {
	return backend.Options{
		Experiment: s.Experiment, Resumed: s.resumed, Secrets: s.options.Secrets,
		Dir: s.claim.Dir(), SharedDir: s.store.SharedDir(), Save: s.save, Others: s.visitOthers,
		Step: s.options.Screen.Step, Say: func(text string) { s.say(study.Message{Text: text}) },
		Alert: s.alert, Warn: s.warn, Changed: s.changed,
	}
}

// visitOthers is [backend.Options.Others]. Each experiment is claimed while it is visited.
func (s *Session) visitOthers(file string, visit func(*record.Experiment, string) error) error {
	for _, id := range s.store.WithFile(file) {
		other, err := s.store.Load(id)
		if err != nil || id == s.ID || other.Live || other.Uploaded {
			continue // it is gone, or not stopped
		}
		claim, err := s.store.Claim(id)
		if err != nil {
			continue // it has just been resumed
		}
		if err := errors.Join(visit(other, claim.Dir()), claim.Release()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) showProgress(p study.Progress) {
	s.Standing.Most = p.Most
	if p.Leader != nil {
		s.Standing.Leader = p.Leader
	}
	s.options.Screen.Progress(redact.Copy(s.options.Secrets, p))
}

func (s *Session) showRun(r record.Run) {
	s.options.Screen.RunFinished(s.Experiment, redact.Copy(s.options.Secrets, r))
}

// say shows a message. It is masked before the screen breaks it into lines, which could split a secret.
func (s *Session) say(m study.Message) {
	m.Text = s.options.Secrets.Text(m.Text)
	s.options.Screen.Say(m)
}

func (s *Session) alert(text string) { s.say(study.Message{Text: text, Warning: true}) }

// warn shows a warning and keeps it for the report, unless the experiment has it already.
func (s *Session) warn(text string) {
	if !slices.Contains(s.Warnings, text) {
		s.Warnings = append(s.Warnings, text)
		s.alert(text)
	}
}
