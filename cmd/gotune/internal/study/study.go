// Package study is the seam between the engine and the ways of experimenting. A [Study] decides what to run next and
// what the runs mean. It starts no process, and reads no file or clock.
//
// The engine makes a study with [Kind.New], and then repeats:
//
//	Schedule   the study queues batches with [State.Launch]
//	Spec       each queued run becomes a trial, which a backend runs
//	Accept     the study checks the results, and records them with [State.Add]
//
// When nothing is queued any more, Conclude gives the outcome. A study decides from the runs on record, so one that
// is made for a stopped experiment goes on where that left off.
package study

import (
	"context"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Study decides what an experiment runs, and draws its conclusion. An error from it ends the experiment with none.
type Study interface {
	// Schedule queues batches while [State.Room] allows, and may cancel some. After a resume, some that an earlier
	// process queued may be pending. The study is over when it leaves none. ctx only cuts a long choice short.
	Schedule(ctx context.Context) error
	// Spec returns the trial that makes a queued run.
	Spec(record.Run) trial.Spec
	// Progress says where the experiment stands when that run is the next.
	Progress(record.Run) Progress
	// Accept is given the batches that have ended, and passes each run through [State.Check] and [State.Add].
	// What it records and queues is stored in one step.
	Accept([]Ended) error
	// Conclude returns what the runs show. After an interrupt that is whatever is known so far.
	Conclude(interrupted bool) *record.Outcome
}

// A Kind is one sort of study.
type Kind struct {
	// Name is what the user calls such an experiment.
	Name string
	// Matches reports whether a plan is for this kind.
	Matches func(record.Plan) bool
	// Validate finds what is wrong with a plan before anything is built or run. Its errors are usage errors.
	Validate func(record.Plan) error
	// Resolve, if set, returns the plan with the defaults that depend on the host and the program.
	Resolve func(*record.Experiment) record.Plan
	// New starts or resumes the study of an experiment whose plan is resolved.
	New func(*State) Study
	// Extend, if set, gives a stored experiment more to do, and reports whether that is anything new.
	Extend func(*record.Experiment, More) (bool, error)
	// CanConfirmAfresh says that a verdict can rest on new runs alone, so the study can go on after its program changed.
	CanConfirmAfresh bool
}

// An Ended is a batch that has come back.
type Ended struct {
	// Ran holds the runs that have results. NotRun holds the rest, if the last of Ran took its machine down.
	Ran, NotRun []record.Run
	Node        string
}

// Progress says where an experiment stands.
type Progress struct {
	Stage record.Stage
	// Done counts the finished runs, and Most is what they will come to unless the study stops early.
	Done, Most int
	// Left is the time that the rest may take, or zero if that is not known yet.
	Left time.Duration
	// Next names the settings that are about to be run.
	Next space.Settings
	// Leader is the best setting so far, or nil.
	Leader *record.Forecast
	// Compared is set once the baseline has finished a run, which the leader's ratio needs.
	Compared bool
	// IfSlow, if set, is advice to give if the run is still going after [SlowRun].
	IfSlow string
}

// SlowRun is the time after which a user may wonder whether a first run will ever end.
const SlowRun = 30 * time.Second

// A Message is a sentence for the user.
type Message struct {
	Text    string
	Warning bool
}

// A BaselineError means that the program fails as the user has it, so there is nothing to compare with.
type BaselineError struct{ Err error }

func (e BaselineError) Error() string { return e.Err.Error() }
func (e BaselineError) Unwrap() error { return e.Err }

// A DamageError means that a killed run broke something that later runs need. The experiment is better started
// again than resumed.
type DamageError struct{ Err error }

func (e DamageError) Error() string { return e.Err.Error() }
func (e DamageError) Unwrap() error { return e.Err }
