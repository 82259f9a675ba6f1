// Package config turns an experiment file and flags into a [record.Plan]. The file may be in
// gotune's format or in Optimizer Studio's.
//
// Use it in this order:
//
//  1. [New] returns a draft with the command's defaults.
//  2. [Draft.Read] reads the file, if there is one.
//  3. [Draft.Set] applies each flag, in the order of [Options]. A flag overrides the file.
//  4. [Draft.SetCommand] takes the command line's arguments.
//  5. [Draft.Finish] checks the whole and adds the defaults. Draft.Plan is then complete.
//
// An error begins with the flag or the position in the file that caused it.
//
// To add an option, add an entry to [Options]. That gives it a flag, a key in the file and a place
// in the [Schema].
package config

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// ServerVariable names the variable that holds the default of the option server.
const ServerVariable = "GOTUNE_SERVER"

// A Draft is a plan under construction.
type Draft struct {
	Plan     record.Plan
	From     string   // an earlier experiment whose best settings are tried first
	Server   string   // where to send the trials
	Layout   Layout   // for a sweep
	Warnings []string // whole sentences for the user

	service      *trial.Service // becomes Plan.Target.Service if a URL is given
	manifest     manifestOptions
	benchPackage string
	buildFlags   []string
	noKnobs      error // what Finish returns if there is no knob; nil if that is allowed

	workDir  string // gotune's working directory
	pathDir  string // what the paths being read are relative to
	lineDir  string // where the shell lines being read are meant to run
	imageDir string // with --kube, the program's working directory, if it is not the image's
	// commandFromArgs means that the command line names what to run. That then runs in workDir,
	// and not in the file's directory.
	commandFromArgs bool

	forSecrets bool        // the draft is from [ForSecrets]
	knobValues space.Space // in such a draft, the values of --knob and --baseline

	inputs   inputs
	patterns []pattern

	at origin // of the value being read
	// origins holds where each option was last given, by its name, and where each item of a list
	// was, by a key such as "knob GOGC".
	origins map[string]origin
}

// New returns a draft that begins with these defaults. commandFromArgs says that the caller will
// name what to run, with [Draft.SetCommand] or the option bench, in place of a file's command.
func New(defaults record.Plan, commandFromArgs bool) (*Draft, error) {
	dir, err := os.Getwd()
	defaults.Target.Dir = dir
	return &Draft{
		Plan: defaults, Server: os.Getenv(ServerVariable), service: trial.NewService(),
		workDir: dir, pathDir: dir, lineDir: dir, commandFromArgs: commandFromArgs,
		origins: map[string]origin{},
	}, err
}

// Set gives an option a value, as its flag does.
func (d *Draft) Set(o Option, value string) error {
	if value == "" && o.Type == Quantity { // as in --memory "$UNSET"
		d.warn("--%s is empty, so the experiment goes on as if it had not been given.", o.Name)
		return nil
	}
	if d.forSecrets && (o.Name == "knob" || o.Name == "baseline") {
		d.addKnobValues(value)
		return nil
	}
	d.pathDir, d.lineDir = d.workDir, d.workDir
	return d.apply(o, value, origin("--"+o.Name))
}

func (d *Draft) apply(o Option, value string, at origin) error {
	d.at = at
	var err error
	if postponed := d.notePattern(o, value); !postponed {
		err = o.set(d, value)
	}
	d.origins[o.Name] = at
	return at.wrap(err)
}

// given reports whether the file or a flag has given an option, or an item of a list.
func (d *Draft) given(name string) bool { return d.origins[name] != "" }

// overrides records the origin of an item of a list, and reports whether it is a flag that replaces
// the file's item with the same key.
func (d *Draft) overrides(key string) bool {
	before := d.origins[key]
	d.origins[key] = d.at
	return before != "" && !before.isFlag() && d.at.isFlag()
}

func (d *Draft) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

func (d *Draft) path(text string) string { return trial.InDir(d.pathDir, text) }

// line returns a shell line that runs in the directory that it was written for. If the target runs
// in another, the line begins with a cd.
func (d *Draft) line(text string) string {
	d.warnOfNoBreakSpace(d.at, text)
	text = strings.TrimSpace(text)
	if text == "" || d.inImage() || d.lineDir == d.Plan.Target.Dir {
		return text
	}
	return "cd " + shell.Quote(d.lineDir) + afterCd + text
}

func (d *Draft) warnOfNoBreakSpace(at origin, line string) {
	if strings.Contains(strings.TrimSpace(line), "\u00a0") {
		d.warn("%s: the line has a no-break space, which does not separate words. Type a plain space.", at)
	}
}

const afterCd = " || exit; "

// cutCd splits a line into the cd that [Draft.line] put before it, if any, and the rest.
func cutCd(line string) (cd, rest string) {
	if i := strings.LastIndex(line, afterCd); i >= 0 {
		return line[:i+len(afterCd)], line[i+len(afterCd):]
	}
	return "", line
}

// Finish checks that the options fit together, and fills in the defaults.
func (d *Draft) Finish() error {
	if d.inputs.name != "" || len(d.patterns) > 0 {
		return d.finishEach()
	}
	if d.inImage() {
		d.Plan.Target.Dir = d.imageDir
	}
	finishBuild, finishStudy := d.finishBuild, d.finishSearch
	switch d.Plan.Study() {
	case record.SweepStudy:
		finishStudy = d.finishSweep
	case record.CompareStudy:
		finishBuild, finishStudy = d.checkSides, d.finishComparison
	}
	steps := []func() error{
		d.finishTarget, d.finishService, d.checkAcceptExit, d.checkKnobs, finishBuild,
		d.checkBuildFlags, d.finishManifest, d.checkChangesOutput, finishStudy, d.checkMetrics,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	d.boundErrors()
	d.finishLoadMetrics()
	d.warnOfLooseBounds()
	d.warnOfStrayPlaceholders()
	if !d.given("seed") {
		d.Plan.Seed = rand.Uint64N(1e6) // short enough to type
	}
	return nil
}

// An origin is where a value was given: a flag, such as "--runs", or a position in a file, such as
// "gotune.yaml:3:7". It is empty for a value that was not given.
type origin string

// wrap puts the origin in front of err, which may be nil.
func (p origin) wrap(err error) error {
	if err == nil || p == "" {
		return err
	}
	return fmt.Errorf("%s: %w", p, err)
}

// fail returns an error at this origin, with its next step.
func (p origin) fail(problem, next string) error {
	return p.wrap(hint.With(errors.New(problem), "%s", next))
}

func (p origin) isFlag() bool { return strings.HasPrefix(string(p), "--") }

// inImage reports whether the program runs in a container image, where this machine's directories
// and variables do not apply.
func (d *Draft) inImage() bool { return d.Plan.Kube != nil }

// runPath is [Draft.path] for a file on the machine where the program runs.
func (d *Draft) runPath(text string) string {
	if d.inImage() {
		return text
	}
	return d.path(text)
}

// Getenv returns a variable of the program's environment. An image's are not known until it runs.
func (d *Draft) Getenv(name string) string {
	if value, stated := d.Plan.Manifest.Environment()[name]; stated {
		return value
	}
	if d.inImage() {
		return ""
	}
	return os.Getenv(name)
}
