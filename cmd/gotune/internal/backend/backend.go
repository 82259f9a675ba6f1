// Package backend is the seam between the engine and the machines that run trials: batches go in, results come out.
//
// The engine opens the [Kind] that matches a plan, and calls the methods of the [Backend] in the order that they are
// listed. Package machine is the backend for this machine, and kube for a cluster.
package backend

import (
	"context"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Fleet runs batches of trials. One goroutine drives it.
//
// A crash, an OOM kill or a time-out is a trial's result. An error means that the fleet has failed, or that ctx ended.
type Fleet interface {
	Capacity() trial.Capacity
	// Start asks for a batch. If an earlier process left a batch of that number running, it is adopted.
	Start(trial.Batch)
	// Wait returns one or more batches that have ended.
	Wait(ctx context.Context) ([]trial.BatchResult, error)
	// Drop cancels a batch, or removes what an ended one has left.
	Drop(number int)
}

// A Backend is a fleet that can also get a target ready, and clean up after it.
type Backend interface {
	// Host describes the machine that trials will run on.
	Host(ctx context.Context) (record.Host, error)
	// Prepare does all that must come before the first trial, such as building and calibrating.
	Prepare(ctx context.Context) (Prepared, error)
	Fleet
	// Restore sets back what the trials changed, once the study is over. If it fails, the experiment is not finished.
	Restore(ctx context.Context) error
	// Close undoes Prepare, also after an interrupt or an error. failed says that the experiment did not get to its end.
	Close(failed bool) error
}

// An Explainer is a [Backend] that can look into a verdict with runs of its own, which are not recorded.
type Explainer interface {
	// Explain is called once the experiment has its outcome, and returns what profiles show of it.
	Explain(ctx context.Context) []record.ProfileGrowth
}

// Prepared is what a backend found out while it got a target ready.
type Prepared struct {
	// Plan is a copy of the experiment's, with the open points filled in, such as a benchmark's iterations.
	Plan    record.Plan
	Program trial.Program
	// Warnings are whole sentences for the user.
	Warnings []string
	// IfBaselineFails, if set, is a hint on how trials here differ from a run by hand.
	IfBaselineFails string
}

// A Kind is one sort of backend.
type Kind struct {
	// Matches reports whether a plan is for this kind.
	Matches func(record.Plan) bool
	Open    func(context.Context, Options) (Backend, error)
}

// Options are what the engine gives a backend.
type Options struct {
	// Experiment is the one to run. Resumed says that it comes from the store.
	Experiment *record.Experiment
	Resumed    bool
	// Secrets are the texts that must not be stored or shown.
	Secrets *redact.Set

	// Dir is the experiment's folder for builds and the like, which is kept for a resume.
	Dir string
	// SharedDir is a folder for builds that outlast the experiment.
	SharedDir string
	// Save stores the experiment now. The engine would first do so after Prepare.
	Save func() error
	// Others calls visit, with that experiment's Dir, for each stopped one whose Dir has a file of that name.
	Others func(file string, visit func(e *record.Experiment, dir string) error) error

	// Step names a slow step that is about to begin, and Say shows a sentence. Alert shows a warning, and Warn also
	// keeps it for the report.
	Step, Say, Alert, Warn func(text string)
	// Changed reports that something differs from when a resumed experiment began, so that its runs would not
	// compare. It returns an error, unless the user has chosen to go on regardless.
	Changed func(what string) error
}
