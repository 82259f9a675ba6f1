package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
	"github.com/gotune/gotune/cmd/gotune/internal/target/service"
)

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

func parseConnections(text string) (int, error) {
	const most = 20000 // about the ports that one address can have open to another
	n, err := space.ParseCount(text)
	if err == nil && (n < 1 || n > most) {
		err = hint.With(fmt.Errorf("%d connections are out of range", n), "give a number from 1 to %d", most)
	}
	return n, err
}

// serviceBudget is the budget of a service's experiment whose length the user has said nothing about. It leaves
// a minute of ten for the last run and the tear-down.
const serviceBudget = 9 * time.Minute

func (d *Draft) finishService() error {
	s, t := d.service, &d.Plan.Target
	for _, o := range Options {
		if o.Section == serviceSection && d.said(o.Name) && !d.said("url") {
			return d.places[o.Name].blame(hint.With(errors.New("this is for a service, which needs a URL"), "add --url, or url under service in the file"))
		}
	}
	if !d.said("url") {
		return nil
	}
	t.Service = s
	s.MaxDuration = cmp.Or(s.MaxDuration, trial.Lengthening*s.Duration)
	wantsThroughput := d.Plan.Objective == trial.Objective{Metric: trial.Throughput, Maximize: true} && !t.Defines(trial.Throughput)
	if s.Load == "" && !d.said("rate") {
		s.ClosedLoop = wantsThroughput || d.said("connections")
	}
	u, _ := target.ParseURL(s.URL) // it was checked when it was set
	var blamed string
	var err error
	switch {
	case s.Ready != "" && !strings.HasPrefix(s.Ready, "/") && !strings.Contains(s.Ready, "://"):
		blamed, err = "ready", hint.With(errors.New("readiness is told by a path or a URL"), "write it like /healthz")
	case t.Benchmark != nil:
		blamed, err = "url", hint.With(errors.New("a benchmark is not a server"), "tune either the one or the other")
	case t.SameOutput:
		blamed, err = "same-output", hint.With(errors.New("a server's output is its log, which differs from run to run"), "leave it out; failed requests are counted")
	case s.MaxDuration < s.Duration:
		blamed, err = "max-duration", hint.With(fmt.Errorf("it is shorter than the duration of %s", s.Duration), "give the same time for both to keep windows from being lengthened")
	case s.Load == "" && !load.IsHTTP(u):
		blamed, err = "url", hint.With(fmt.Errorf("gotune's own load is HTTP, not %s", u.Scheme), "name a command that speaks it with --load")
	case wantsThroughput && s.Rate > 0:
		blamed, err = "rate", hint.With(errors.New("at a fixed rate, every setting that keeps up has the same throughput"), "use --rate max, or minimize cpu/request")
	case s.Load == "" && d.Plan.Timeout > 0 && d.Plan.Timeout <= s.Warmup+s.Duration:
		blamed, err = "timeout", hint.With(fmt.Errorf("a run takes %s to warm up and measure", s.Warmup+s.Duration), "raise it, or lower --duration")
	case t.HasPlaceholder("port") && !strings.Contains(s.URL+s.Ready, "{port}"):
		blamed, err = "url", hint.With(errors.New("the command has {port}, but the URL does not"), "write it like http://127.0.0.1:{port}/")
	case s.Load != "":
		for _, name := range []string{"rate", "connections", "method", "body", "targets", "duration", "max-duration", "request-timeout"} {
			if d.said(name) {
				blamed, err = name, hint.With(errors.New("this is for gotune's own load, which the load command replaces"), "tell the load command instead")
			}
		}
	}
	if err != nil {
		return d.places[blamed].blame(err)
	}
	// A set-up command may yet write the files.
	if _, err := service.NewEndpoint(s, trial.SomePorts); err != nil && t.Setup == "" {
		return err
	}
	if !d.sweeps() && !slices.ContainsFunc([]string{"budget", "runs", "confirm", "duration", "max-duration", "warmup-time", "load", "repeats"}, d.said) {
		d.Plan.Budget = serviceBudget
	}
	return nil
}
