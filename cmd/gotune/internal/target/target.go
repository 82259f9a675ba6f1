// Package target defines what gotune must know about one kind of program: how to build it, start
// it, measure it and check it. That is the interface [Target]. The packages command, bench and
// service implement it.
//
// An experiment calls [Prepare] once before its first run, and [Prepared.Close] after its last. A
// dry run calls [Check] instead. For each trial, a backend finds the kind with [Of] and hands it
// a [Run]. The backend does what all kinds share: limits, shell lines, and the user's own metrics.
//
// To add a kind, implement [Target] in a new package, and add a line to package builtin that
// registers it. A trial selects it by its name in [trial.Target.Kind].
package target

import (
	"context"
	"fmt"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Target is one kind of program. It keeps no state: the program's description is a
// [trial.Target], which can be stored and sent to another machine.
type Target interface {
	// Check finds the mistakes in p.Target that show without running anything.
	Check(p *Prepared, baseline space.Settings) error
	// Prepare builds the program, and fills in what p lacks before the first run. It is called
	// again when an experiment resumes, and must then keep what it had found.
	Prepare(ctx context.Context, p *Prepared, o Options) error
	// Measure starts the program, sees it to its end, and puts the built-in metrics into r.Result.
	// If the program fails, it calls [Run.Fail]. An error means that gotune or the machine failed.
	Measure(ctx context.Context, r *Run) error
	// Verify checks a run that has gone well so far, and may derive further metrics. The user's
	// own metrics have been read by then.
	Verify(r *Run)
	// Objective returns what to optimize if the user does not say, or the zero value if the
	// user has to.
	Objective(t trial.Target) trial.Objective
	// Serves reports whether the program is a server, whose runs need free ports and a [Loader].
	Serves() bool
}

var kinds = map[string]Target{}

// Register makes a kind known by a name. Call it from an init function. It panics if the name is
// taken.
func Register(name string, kind Target) {
	if kinds[name] != nil {
		panic("target: " + name + " is registered twice")
	}
	kinds[name] = kind
}

// Of returns the kind of t.
func Of(t trial.Target) (Target, error) {
	kind := kinds[t.KindName()]
	if kind == nil {
		return nil, fmt.Errorf("no kind of target is registered as %q", t.KindName())
	}
	return kind, nil
}
