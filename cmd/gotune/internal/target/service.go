package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

const (
	// closedConnections keeps a few cores busy without queueing for long.
	closedConnections = 32
	// openConnections lets an open loop reach 10,000 requests a second at 100 ms each. Past it requests wait in the
	// generator, which keeps a stalled server from drowning in connections.
	openConnections = 1000
)

// An Endpoint is a service as one run sees it: with its ports and its files.
type Endpoint struct {
	// URL is the one that the user gave, and Ready is nil unless they gave that too.
	URL, Ready *url.URL
	// Load is for the generator, and has one request even under a load command.
	Load load.Options
	// Command is the load command, if there is one.
	Command string
}

// NewEndpoint reads what s names, and finds what is wrong with it.
func NewEndpoint(s *trial.Service, ports trial.Ports) (_ *Endpoint, err error) {
	e := &Endpoint{Command: s.Load, Load: load.Options{Rate: s.Rate, Connections: cmp.Or(s.Connections, openConnections), Timeout: s.RequestTimeout, Insecure: s.Insecure}}
	if s.ClosedLoop {
		e.Load.Rate, e.Load.Connections = 0, cmp.Or(s.Connections, closedConnections)
	}
	if e.URL, err = load.ParseURL(ports.Fill(s.URL)); err != nil {
		return nil, err
	}
	if s.Ready != "" {
		if e.Ready, err = load.ParseURL(ports.Fill(s.ReadyURL())); err != nil {
			return nil, fmt.Errorf("readiness is told by a path such as /healthz, or a URL: %w", err)
		}
	}
	base := load.Request{Method: s.Method, URL: e.URL, Header: http.Header{}, Body: []byte(s.Body)}
	for _, line := range s.Headers {
		name, value, err := load.ParseHeader(ports.Fill(line))
		if err != nil {
			return nil, err
		}
		base.Header.Add(name, value)
	}
	if s.BodyFile != "" {
		if base.Body, err = textfile.Bytes(s.BodyFile, load.MaxBytes); err != nil {
			return nil, fmt.Errorf("cannot read the body: %w", err)
		}
	}
	e.Load.Requests = []load.Request{base}
	if s.TargetsFile != "" {
		e.Load.Requests, err = load.Targets{Base: base, Expand: ports.Fill}.Read(s.TargetsFile)
	}
	return e, err
}

func (p *Prepared) service(ctx context.Context, o Options) error {
	s := *p.Target.Service
	p.Target.Service = &s
	if _, err := NewEndpoint(&s, trial.SomePorts); err != nil {
		return hint.Usage(err)
	}
	if s.Rate > 0 || s.ClosedLoop || s.Load != "" {
		return nil
	}
	most, strained, err := p.saturate(ctx, o)
	if err != nil {
		return err
	}
	s.Saturation = most
	s.Rate, _ = strconv.ParseFloat(strconv.FormatFloat(trial.SaturationShare*most, 'g', 2, 64), 64) // two digits are all that it has
	who := "the server saturated"
	if strained {
		who = "the load generator, not the server, was the bottleneck"
	}
	p.Warnings = append(p.Warnings, fmt.Sprintf(
		"No rate was given: %s at %.0f requests a second, so it is tuned at %.0f%% of that, %g a second. Give your real traffic with --rate.",
		who, most, 100*trial.SaturationShare, s.Rate))
	return nil
}

// saturate returns the baseline's highest throughput. It adds connections while they pay, since a server that
// waits for others needs many.
func (p *Prepared) saturate(ctx context.Context, o Options) (most float64, strained bool, err error) {
	const worthMore = 1.25
	probe := *p.Target.Service
	t := p.Target
	probe.ClosedLoop, t.Service = true, &probe
	limit := cmp.Or(probe.Connections, openConnections)
	for probe.Connections = min(16, limit); ; probe.Connections = min(4*probe.Connections, limit) {
		o.tell(fmt.Sprintf("Finding the saturation rate with %d connections", probe.Connections))
		result, err := o.Runner.Run(ctx, trial.Spec{Target: t, Settings: o.Settings, Limits: o.Limits, Timeout: o.Timeout})
		switch {
		case err != nil:
			return 0, false, err
		case result.Status != trial.OK && most > 0:
			return most, strained, nil // so many connections were too many
		case result.Status != trial.OK:
			err = hint.With(withOutput(errors.New("the baseline failed while its saturation rate was sought: "+result.Reason), result.Output),
				"see it for yourself: %s", t.Repeat(o.Settings))
			if result.Window != nil && result.Cause != trial.RequestsRejected {
				err = hint.With(err, "if the load was too much for it, give a lower one with --rate")
			}
			return 0, false, err
		}
		before, throughput := most, result.Metrics[trial.Throughput]
		if throughput > most {
			most, strained = throughput, result.Window.Strained
		}
		if throughput < worthMore*before || probe.Connections == limit {
			return math.Max(most, 1), strained, nil
		}
	}
}
