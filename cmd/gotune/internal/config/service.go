package config

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
	"github.com/gotune/gotune/cmd/gotune/internal/target/service"
)

var variable = regexp.MustCompile(`\$\{(\w+)\}`)

// expand replaces each ${NAME} in a file's value with the environment's value, so that the file
// need hold no secret. In a flag, the shell has already done that.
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
	d.service.URL, err = d.expand(strings.TrimSpace(text))
	if err == nil {
		_, err = target.ParseURL(d.service.URL)
	}
	return err
}

// maxRate is far more requests a second than one process can send, so a higher rate is a typo.
const maxRate = 1e6

func (d *Draft) setRate(text string) (err error) {
	d.service.Rate = 0
	d.service.ClosedLoop = text == "max"
	if d.service.ClosedLoop {
		return nil
	}
	rate, err := trial.ParsePositive(strings.TrimSuffix(strings.TrimSuffix(text, "/s"), "/1s"))
	if err == nil && (rate > maxRate || rate < 0.01) {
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
		d.service.Headers = slices.DeleteFunc(d.service.Headers, func(old string) bool {
			return strings.HasPrefix(old, name+":")
		})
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

func (d *Draft) setTargets(text string) error {
	d.service.TargetsFile, d.service.BodyDir = d.path(text), d.pathDir
	return nil
}

func parseConnections(text string) (int, error) {
	const most = 20000 // about the number of ephemeral ports
	n, err := space.ParseCount(text)
	if err == nil && (n < 1 || n > most) {
		err = hint.With(fmt.Errorf("%d connections are out of range", n), "give a number from 1 to %d", most)
	}
	return n, err
}

// finishService makes the target a service if a URL was given.
func (d *Draft) finishService() error {
	if !d.given("url") {
		for _, o := range Options {
			if o.Section == serviceSection && d.given(o.Name) {
				return d.origins[o.Name].fail("this is for a service, which needs a URL",
					"add --url, or url under service in the file")
			}
		}
		return nil
	}
	s, t := d.service, &d.Plan.Target
	t.Service = s
	s.MaxDuration = cmp.Or(s.MaxDuration, trial.Lengthening*s.Duration)
	if s.Load == "" && !d.given("rate") {
		s.ClosedLoop = d.maximizesThroughput() || d.given("connections")
	}
	if err := d.checkService(); err != nil {
		return err
	}
	d.chooseSummary()
	if t.Setup != "" {
		return nil // it may yet write the body and targets files
	}
	_, err := service.NewEndpoint(s, trial.SomePorts)
	return err
}

func (d *Draft) maximizesThroughput() bool {
	goal := d.Plan.Objective
	return goal.Maximize && goal.Metric == trial.Throughput && !d.Plan.Target.Defines(goal.Metric)
}

// checkService rejects the options that contradict each other or make no sense for a service.
func (d *Draft) checkService() error {
	s, t, at := d.service, d.Plan.Target, d.origins
	u, _ := target.ParseURL(s.URL) // setURL has checked it
	switch {
	case s.Ready != "" && !strings.HasPrefix(s.Ready, "/") && !strings.Contains(s.Ready, "://"):
		return at["ready"].fail("ready takes a path or a URL", "write it like /healthz")
	case t.Benchmark != nil:
		return at["url"].fail("a benchmark is not a server", "tune either the one or the other")
	case t.SameOutput:
		return at["same-output"].fail("a server's output is its log, which differs from run to run",
			"leave it out; failed requests are counted")
	case s.MaxDuration < s.Duration:
		return at["max-duration"].fail("it is shorter than the duration of "+s.Duration.String(),
			"give the same time for both to keep windows from being lengthened")
	case s.Load == "" && !load.IsHTTP(u):
		return at["url"].fail("gotune's own load is HTTP, not "+u.Scheme,
			"name a command that speaks it with --load")
	case d.maximizesThroughput() && s.Rate > 0:
		return at["rate"].fail("at a fixed rate, every setting that keeps up has the same throughput",
			"use --rate max, or minimize cpu/request")
	case s.Load == "" && d.Plan.Timeout > 0 && d.Plan.Timeout <= s.Warmup+s.Duration:
		return at["timeout"].fail(fmt.Sprintf("a run takes %s to warm up and measure", s.Warmup+s.Duration),
			"raise it, or lower --duration")
	case t.HasPlaceholder("port") && !strings.Contains(s.URL+s.Ready, "{port}"):
		return at["url"].fail("the command has {port}, but the URL does not",
			"write it like http://127.0.0.1:{port}/")
	}
	ownLoad := []string{"request-timeout", "max-duration", "duration", "targets", "body", "method", "connections", "rate"}
	if i := slices.IndexFunc(ownLoad, d.given); i >= 0 && s.Load != "" {
		return at[ownLoad[i]].fail("this is for gotune's own load, which the load command replaces",
			"tell the load command instead")
	}
	return nil
}
