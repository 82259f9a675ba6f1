// Package config turns what people say about an experiment into a plan: an experiment file, in gotune's format or
// Optimizer Studio's, and then the flags that override it.
//
// Begin with [New], call [Draft.Read] for a file and [Draft.Set] for each flag, and end with [Draft.Finish].
package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/gotune/gotune/internal/hint"
	"github.com/gotune/gotune/internal/load"
	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/shell"
	"github.com/gotune/gotune/internal/space"
	"github.com/gotune/gotune/internal/target"
	"github.com/gotune/gotune/internal/trial"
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
	// at is the place being read. places holds where each option was last said, and each item of a list by a key
	// such as "knob GOGC".
	at     place
	places map[string]place
	// noKnobs is the error to give if nothing names a knob.
	noKnobs error
}

// New returns a draft that begins with these defaults. If commanded is set, the caller will name what to run, by
// [Draft.Command] or with the option bench, whatever a file says.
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
	d.pathDir, d.lineDir = d.here, d.here
	return d.apply(o, value, place("--"+o.Name))
}

func (d *Draft) apply(o Option, value string, at place) error {
	d.at = at
	err := o.set(d, value)
	d.places[o.Name] = at
	return at.blame(err)
}

// Command names the program and its arguments, or the package of a benchmark.
func (d *Draft) Command(args []string, afterDashes bool) error {
	t := &d.Plan.Target
	switch isBench := t.Benchmark != nil && (!afterDashes || d.places["bench"].isFlag()); {
	case len(args) == 0:
	case !isBench:
		t.Command, t.Benchmark = args, nil
		delete(d.places, "package")
	case len(args) > 1:
		return hint.With(fmt.Errorf("--bench takes one package, not %s", shell.Line(nil, args)), "tune each package on its own")
	default:
		d.benchPackage = args[0]
	}
	return nil
}

func (p place) isFlag() bool { return strings.HasPrefix(string(p), "--") }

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

func (d *Draft) path(text string) string { return target.InDir(d.pathDir, text) }

// line returns a shell line that runs in the folder that it was written for.
func (d *Draft) line(text string) string {
	if text = strings.TrimSpace(text); text == "" || d.inImage() || d.lineDir == d.Plan.Target.Dir {
		return text
	}
	return "cd " + shell.Quote(d.lineDir) + afterCd + text
}

const afterCd = " || exit; "

// cutCd parts what [Draft.line] may have put before a line from the rest.
func cutCd(line string) (cd, rest string) {
	if i := strings.LastIndex(line, afterCd); i >= 0 {
		return line[:i+len(afterCd)], line[i+len(afterCd):]
	}
	return "", line
}

func (d *Draft) setDir(text string) error {
	if d.inImage() {
		if d.imageDir = text; !filepath.IsAbs(text) {
			return hint.With(errors.New("with --kube it is a folder in the image"), "give its whole path there, or leave it out for the image's own")
		}
		return nil
	}
	d.lineDir = filepath.Clean(d.path(text))
	if info, err := os.Stat(d.lineDir); err != nil || !info.IsDir() {
		return hint.With(fmt.Errorf("there is no folder %s", d.lineDir), "name it from the folder of this file")
	}
	if !d.commanded {
		d.Plan.Target.Dir = d.lineDir
	}
	return nil
}

func (d *Draft) setStdin(text string) error {
	if d.Plan.Target.Stdin = text; text != "" && text != "-" && d.pathDir != d.Plan.Target.Dir {
		d.Plan.Target.Stdin = d.runPath(text)
	}
	return nil
}

func (d *Draft) setBench(pattern string) error {
	if pattern == "" {
		return hint.With(errors.New("it needs a pattern"), "use --bench . for every benchmark of the package")
	}
	d.Plan.Target.Benchmark, d.Plan.Target.Command = &trial.Benchmark{Pattern: pattern}, nil
	return nil
}

func (d *Draft) setMetric(text string) error {
	m, err := trial.ParseMetric(text)
	d.addMetric(m)
	return err
}

// metricName returns the one spelling of names that look the same: é is one character or two, by the keyboard.
func metricName(text string) string { return norm.NFC.String(strings.ReplaceAll(text, "\u00a0", " ")) }

func (d *Draft) addMetric(m trial.Metric) {
	m.Name = metricName(m.Name)
	metrics := &d.Plan.Target.Metrics
	if d.overrides("metric " + m.Name) {
		*metrics = slices.DeleteFunc(*metrics, func(old trial.Metric) bool { return old.Name == m.Name })
	}
	*metrics = append(*metrics, m)
}

func objective(maximize bool) func(*Draft, string) error {
	return func(d *Draft, name string) error {
		if before := d.places["objective"]; before != "" && before.isFlag() == d.at.isFlag() {
			return hint.With(errors.New("an experiment has one objective, not both --minimize and --maximize"),
				"keep one, and bound the other metric with --require")
		}
		d.Plan.Objective, d.places["objective"] = trial.Objective{Metric: metricName(name), Maximize: maximize}, d.at
		return nil
	}
}

func boundKey(c trial.Constraint) string { return fmt.Sprint("bound ", c.Metric, c.AtLeast) }

func (d *Draft) setConstraint(text string) error {
	c, err := trial.ParseConstraint(metricName(text))
	if d.overrides(boundKey(c)) {
		d.Plan.Constraints = slices.DeleteFunc(d.Plan.Constraints, func(old trial.Constraint) bool { return boundKey(old) == boundKey(c) })
	}
	d.Plan.Constraints = append(d.Plan.Constraints, c)
	return err
}

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// expand puts in the environment's value for each ${NAME} in a file, which then need hold no secret. On a command
// line the shell has done that.
func (d *Draft) expand(text string) (_ string, err error) {
	if d.at.isFlag() {
		return text, nil
	}
	return variable.ReplaceAllStringFunc(text, func(reference string) string {
		name := reference[2 : len(reference)-1]
		value, set := os.LookupEnv(name)
		if !set {
			err = hint.With(fmt.Errorf("the variable %s is not set", name), "export it before you run gotune")
		}
		return value
	}), err
}

func (d *Draft) setURL(text string) (err error) {
	d.service.FromEnvironment = nil
	for _, m := range variable.FindAllStringSubmatch(text, -1) {
		d.service.FromEnvironment = append(d.service.FromEnvironment, os.Getenv(m[1]))
	}
	if d.service.URL, err = d.expand(strings.TrimSpace(text)); err == nil {
		_, err = target.ParseURL(d.service.URL)
	}
	return err
}

// mostRate is far beyond what one process can send. A higher rate is a slip.
const mostRate = 1e6

func (d *Draft) setRate(text string) (err error) {
	d.service.Rate = 0
	if d.service.ClosedLoop = text == "max"; d.service.ClosedLoop {
		return nil
	}
	rate, err := trial.ParsePositive(strings.TrimSuffix(strings.TrimSuffix(text, "/s"), "/1s"))
	if err == nil && (rate > mostRate || rate < 0.01) {
		err = fmt.Errorf("a rate of %s is out of range", text)
	}
	d.service.Rate = rate
	return hint.With(err, "give the requests a second, such as 700, or max for a closed loop")
}

func (d *Draft) setHeader(text string) error {
	text, err := d.expand(text)
	if err != nil {
		return err
	}
	name, value, err := load.ParseHeader(text)
	if d.overrides("header " + name) {
		d.service.Headers = slices.DeleteFunc(d.service.Headers, func(old string) bool { return strings.HasPrefix(old, name+":") })
	}
	d.service.Headers = append(d.service.Headers, name+": "+value)
	return err
}

func (d *Draft) setBody(text string) error {
	d.service.Body, d.service.BodyFile = text, ""
	if name, isFile := strings.CutPrefix(text, "@"); isFile {
		d.service.Body, d.service.BodyFile = "", d.path(name)
	}
	return nil
}

// Restore gives a stored service back its secrets, from a draft that says the same again.
func (d *Draft) Restore(s *trial.Service) error {
	said := *d.service
	cd, _ := cutCd(s.Load) // the draft may have been made in another folder
	_, line := cutCd(said.Load)
	said.Load = cd + line
	said.Conceal()
	s.Secrets, s.FromEnvironment = said.Secrets, said.FromEnvironment
	_, err := s.Reveal()
	return err
}

func (d *Draft) findKnob(name string) *space.Knob {
	if i := slices.IndexFunc(d.Plan.Knobs, func(k space.Knob) bool { return k.Name == name }); i >= 0 {
		return &d.Plan.Knobs[i]
	}
	return nil
}
