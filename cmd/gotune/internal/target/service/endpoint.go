package service

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

const (
	// closedConnections keeps a few cores busy without queueing for long.
	closedConnections = 32
	// openConnections lets an open loop reach 10,000 requests a second at 100 ms each. Past it
	// requests wait in the generator, which keeps a stalled server from drowning in connections.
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
func NewEndpoint(s *trial.Service, ports trial.Ports) (*Endpoint, error) {
	files, err := ReadFiles(s)
	if err != nil {
		return nil, err
	}
	return newEndpoint(s, files, ports)
}

func newEndpoint(s *trial.Service, files *Files, ports trial.Ports) (_ *Endpoint, err error) {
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
	base := load.Request{Method: s.Method, URL: e.URL, Header: http.Header{}, Body: cmp.Or(files.Body, s.Body)}
	base.NoGzip = s.Edition == trial.FirstEdition
	for _, line := range s.Headers {
		name, value, err := load.ParseHeader(ports.Fill(line))
		if err != nil {
			return nil, err
		}
		base.Header.Add(name, value)
	}
	e.Load.Requests = load.Requests{Base: base, Targets: files.Targets, Ports: ports}
	return e, e.Load.Requests.Check()
}
