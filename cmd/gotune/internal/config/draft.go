// Package config turns what people say about an experiment into a plan: an experiment file, in gotune's format or
// Optimizer Studio's, and then the flags that override it.
//
// Begin with [New], call [Draft.Read] for a file and [Draft.Set] for each flag, and end with [Draft.Finish].
package config

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// ServerVariable names the variable that holds the default of the option server.
const ServerVariable = "GOTUNE_SERVER"

// A Draft is an experiment as far as it has been described.
type Draft struct {
	Plan      record.Plan
	BenchTime time.Duration
	// From names an earlier experiment to start from, and Server where to send the trials.
	From, Server string
	// Layout is for a sweep.
	Layout Layout
	// Warnings are whole sentences for the user.
	Warnings []string

	service      *trial.Service
	benchPackage string
	// here is gotune's own folder. The paths being read are named from pathDir, and the shell lines meant for lineDir.
	here, pathDir, lineDir string
	// imageDir is the folder in an image that the program runs in, if that is not the image's own choice.
	imageDir string
	// commanded says that the command line names what to run, which then runs here.
	commanded bool
	// repeats says that the draft is from [ForSecrets], and repeated holds the values that flags have given knobs.
	repeats  bool
	repeated space.Space
	// at is the place being read. places holds where each option was last said, and each item of a list by a key
	// such as "knob GOGC".
	at     place
	places map[string]place
	// noKnobs is the error to give if nothing names a knob.
	noKnobs error
}

// New returns a draft that begins with these defaults. If commanded is set, the caller will name what to run, by
// [Draft.SetCommand] or with the option bench, whatever a file says.
func New(defaults record.Plan, commanded bool) (*Draft, error) {
	here, err := os.Getwd()
	d := &Draft{Plan: defaults, Server: os.Getenv(ServerVariable), service: trial.NewService(), here: here, commanded: commanded, places: map[string]place{}}
	d.Plan.Target.Dir, d.pathDir, d.lineDir = here, here, here
	return d, err
}

// Set gives an option a value, as its flag does.
func (d *Draft) Set(o Option, value string) error {
	if value == "" && o.Type == Quantity { // as from a script's variable that is not set
		d.warn("--%s is empty, so the experiment goes on as if it had not been given.", o.Name)
		return nil
	}
	if d.repeats && (o.Name == "knob" || o.Name == "baseline") {
		d.repeatValue(value)
		return nil
	}
	d.pathDir, d.lineDir = d.here, d.here
	return d.apply(o, value, place("--"+o.Name))
}

func (d *Draft) apply(o Option, value string, at place) error {
	d.at = at
	err := o.set(d, value)
	d.places[o.Name] = at
	return at.blame(err)
}

func (d *Draft) said(name string) bool { return d.places[name] != "" }

// overrides notes where an item of a list is said, and reports whether that is a flag for one that the file has.
func (d *Draft) overrides(key string) bool {
	before := d.places[key]
	d.places[key] = d.at
	return before != "" && !before.isFlag() && d.at.isFlag()
}

func (d *Draft) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

func (d *Draft) path(text string) string { return trial.InDir(d.pathDir, text) }

// line returns a shell line that runs in the folder that it was written for.
func (d *Draft) line(text string) string {
	d.warnOfNoBreakSpace(d.at, text)
	if text = strings.TrimSpace(text); text == "" || d.inImage() || d.lineDir == d.Plan.Target.Dir {
		return text
	}
	return "cd " + shell.Quote(d.lineDir) + afterCd + text
}

func (d *Draft) warnOfNoBreakSpace(at place, line string) {
	if strings.Contains(strings.TrimSpace(line), "\u00a0") {
		d.warn("%s: the line has a no-break space, as web pages leave them, which does not part words. Type a plain one.", at)
	}
}

const afterCd = " || exit; "

// cutCd parts what [Draft.line] may have put before a line from the rest.
func cutCd(line string) (cd, rest string) {
	if i := strings.LastIndex(line, afterCd); i >= 0 {
		return line[:i+len(afterCd)], line[i+len(afterCd):]
	}
	return "", line
}

// Finish checks that all that was said fits together, and fills in what was not.
func (d *Draft) Finish() error {
	for _, step := range []func() error{d.finishImage, d.finishTarget, d.finishService, d.finishKnobs, d.finishGoals, d.checkMetrics} {
		if err := step(); err != nil {
			return err
		}
	}
	d.warnOfLooseBounds()
	if !d.said("seed") {
		d.Plan.Seed = rand.Uint64N(1e6) // short enough to type
	}
	return nil
}

// A place is where something was said: a position in a file, or a flag.
type place string

func (p place) blame(err error) error {
	if err == nil || p == "" {
		return err
	}
	return fmt.Errorf("%s: %w", p, err)
}

func (p place) isFlag() bool { return strings.HasPrefix(string(p), "--") }
