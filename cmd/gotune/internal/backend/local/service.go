package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// glance is how often a server is looked at while gotune waits for it. A window's ends are only this exact.
const glance = 10 * time.Millisecond

// A server is a service's process during a run.
type server struct {
	*run
	*trial.Service
	*target.Endpoint
	process *sandbox.Process
	started time.Time
	cycles  cycleCounter
}

// A cycleCounter counts the collections in a trace as it passes, which the summary tells only at the end.
type cycleCounter struct {
	io.Writer
	atomic.Int64
}

func (c *cycleCounter) Write(p []byte) (int, error) {
	c.Add(int64(bytes.Count(p, []byte(" ms clock, ")))) // the runtime writes these words at one go
	return c.Writer.Write(p)
}

// reserve chooses a service's ports first, so that its shell lines can name them.
func (r *run) reserve(context.Context) (err error) {
	if r.spec.Target.Service != nil {
		r.ports, err = target.FreePorts()
	}
	return err
}

// taken reports whether something goes on listening at u. A socket that was just closed, as when the port was
// chosen, stays open for a moment in any child that is being started.
func taken(ctx context.Context, u *url.URL) bool {
	const tries, pause = 20, 100 * time.Millisecond
	for range tries {
		if dial(ctx, u) != nil {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// errEnded says that the server's process has ended.
var errEnded = errors.New("the server has ended")

// serve starts the server, waits until it is ready, measures it under load, and stops it.
func (r *run) serve(ctx context.Context) (err error) {
	s := &server{run: r, Service: r.spec.Target.Service}
	if s.Endpoint, err = target.NewEndpoint(s.Service, r.ports); err != nil {
		return hint.Usage(err)
	}
	for _, u := range []*url.URL{s.Endpoint.URL, s.Endpoint.Ready} {
		if u != nil && taken(ctx, u) {
			return hint.With(fmt.Errorf("%s is in use before the server has started, so another process would be measured", load.Address(u)),
				"stop that process, or write {port} for the port in both the URL and the command")
		}
	}
	s.cycles.Writer = r.output.stderr()
	var stdout io.Writer = r.output
	if s.Service.Load != "" {
		stdout = &s.cycles // the metrics are in the load command's
	}
	if s.process, err = r.start(nil, stdout, &s.cycles); s.process == nil {
		return err
	}
	s.started = time.Now()

	when := "before it was ready"
	if err = s.awaitReady(ctx); err == nil && r.result.Status == trial.OK {
		when = "under load"
		if s.Service.Load != "" {
			err = s.runLoadCommand(ctx)
		} else {
			err = s.generate(ctx)
		}
	}
	if err == nil {
		err = r.runMetricCommands(ctx)
	}
	if errors.Is(err, errEnded) {
		err = nil
	}
	return errors.Join(err, s.stop(when, err == nil))
}

func dial(ctx context.Context, u *url.URL) error {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", load.Address(u))
	if err == nil {
		conn.Close()
	}
	return err
}

// await looks at the server until done says so.
func (s *server) await(ctx context.Context, done func(waited time.Duration) bool) error {
	ticker, began := time.NewTicker(glance), time.Now()
	defer ticker.Stop()
	for !done(time.Since(began)) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.process.Done():
			return errEnded
		case <-ticker.C:
		}
	}
	return nil
}

func (s *server) awaitReady(ctx context.Context) error {
	var next time.Duration // a slow starter is asked ever less often, or the questions would flood its log
	return s.await(ctx, func(waited time.Duration) bool {
		if waited < next {
			return false
		}
		next = min(waited+min(waited/8, time.Second), s.ReadyTimeout)
		reason := s.unready(ctx, max(s.ReadyTimeout-waited, time.Second))
		if reason != "" && time.Since(s.started) >= s.ReadyTimeout {
			s.failBecause(trial.TimedOut, trial.NotReady, "the server was not ready after %s: %s", seconds(s.ReadyTimeout), reason)
			return true
		}
		return reason == ""
	})
}

// unready says what shows that the server is not ready, or returns "" if it is.
func (s *server) unready(ctx context.Context, timeout time.Duration) string {
	request, asked := s.Endpoint.Load.Requests[0], s.Endpoint.Ready != nil
	for _, u := range []*url.URL{s.Endpoint.URL, s.Endpoint.Ready} {
		if u != nil && dial(ctx, u) != nil {
			return "nothing listens on " + load.Address(u)
		}
	}
	if asked && load.Address(request.URL) == load.Address(s.Endpoint.Ready) {
		request = load.Request{URL: s.Endpoint.Ready, Header: request.Header}
	} else if asked {
		request = load.Request{URL: s.Endpoint.Ready} // the headers are not for another port
	}
	if !load.IsHTTP(request.URL) || !asked && s.Service.Load != "" {
		return ""
	}
	status, reason := load.Probe(ctx, request, s.Insecure, timeout)
	switch {
	case reason == "":
		return ""
	case asked || status == 0 || status == http.StatusBadGateway || status == http.StatusServiceUnavailable:
		return "its last answer was: " + reason
	}
	return "" // a wrong answer is the load's to report
}

// stop ends the server, and judges how it went. Only a run that has gone well waits for it.
func (s *server) stop(when string, patient bool) error {
	// A server that dies makes its load fail a moment before its end is known, and that end is the better reason.
	if s.result.Status != trial.OK {
		select {
		case <-s.process.Done():
		case <-time.After(5 * glance):
		}
	}
	died, grace := false, s.StopTimeout
	select {
	case <-s.process.Done():
		died, s.result.Status, s.result.Cause, s.result.Output = true, trial.OK, "", ""
	default:
	}
	if !patient || s.result.Status != trial.OK {
		grace = min(grace, time.Second)
	}
	exit, err := s.process.Stop(grace)
	switch {
	case exit.OOMKills > 0 || exit.OverRSS || exit.TimedOut:
		s.result.Status, s.result.Cause = trial.OK, "" // these explain whatever else went wrong
	case died && exit.Code == 0 && !strings.HasSuffix(when, "load"):
		s.fail(trial.Crashed, "the server exited %s, with status 0; it must stay in the foreground", when)
	case died:
		s.fail(trial.Crashed, "the server died %s: %s", when, ending(exit))
	case exit.Signal == syscall.SIGKILL:
		s.fail(trial.Crashed, "the server ignored SIGTERM for %s, and was killed", seconds(grace))
	}
	exit.Code, exit.Leftovers = 0, 0 // a server that is asked to stop may do so in any way
	s.record(exit)
	s.result.Metrics[trial.RSS] = float64(exit.RSS)
	return err
}

func seconds(d time.Duration) string { return space.Seconds.Format(d.Seconds()) }
