package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// pollInterval is how often a server is polled. A window's ends are only this exact.
const pollInterval = 10 * time.Millisecond

// A server is a service's process during a run.
type server struct {
	*target.Run
	*trial.Service
	*Endpoint
	process *sandbox.Process
	started time.Time
	cycles  cycleCounter
}

// A cycleCounter counts the collections in a trace as it passes, which the summary tells only at
// the end.
type cycleCounter struct {
	io.Writer
	atomic.Int64
}

func (c *cycleCounter) Write(p []byte) (int, error) {
	c.Add(int64(bytes.Count(p, []byte(" ms clock, ")))) // the runtime writes these words at one go
	return c.Writer.Write(p)
}

// taken reports whether something goes on listening at u. A socket that was just closed, as when
// the port was chosen, stays open for a moment in any child that is being started.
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

// Measure starts the server, waits until it is ready, measures it under load, and stops it.
func (Target) Measure(ctx context.Context, r *target.Run) (err error) {
	s := &server{Run: r, Service: r.Spec.Target.Service}
	files, err := filesOfRun(r.Spec.Target)
	if err != nil {
		return hint.Usage(err)
	}
	if s.Endpoint, err = newEndpoint(s.Service, files, r.Ports); err != nil {
		return hint.Usage(err)
	}
	for _, u := range []*url.URL{s.Endpoint.URL, s.Endpoint.Ready} {
		if u != nil && taken(ctx, u) {
			return hint.With(fmt.Errorf("%s is in use before the server has started, so another process would be measured", load.Address(u)),
				"stop that process, or write {port} for the port in both the URL and the command")
		}
	}
	s.cycles.Writer = r.Stderr
	stdout := r.Stdout
	if s.Service.Load != "" {
		stdout = &s.cycles // the metrics are in the load command's
	}
	env, argv := r.Command()
	env, argv = r.Ports.Apply(r.Spec.Target, env, argv)
	s.process, err = r.Start(env, argv, stdout, &s.cycles)
	if s.process == nil {
		return err
	}
	s.started = time.Now()

	err = s.awaitReady(ctx)
	ready := err == nil && !r.Failed()
	if ready {
		awaitProfile := s.fetchProfile(ctx)
		if s.Service.Load != "" {
			err = s.runLoadCommand(ctx)
		} else {
			err = s.generate(ctx)
		}
		awaitProfile()
	}
	if err == nil {
		err = r.RunMetricCommands(ctx)
	}
	if errors.Is(err, errEnded) {
		err = nil
	}
	return errors.Join(err, s.stop(ready, err == nil))
}

func dial(ctx context.Context, u *url.URL) error {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", load.Address(u))
	if err == nil {
		conn.Close()
	}
	return err
}

// await polls done until it returns true, or the server or ctx ends.
func (s *server) await(ctx context.Context, done func(waited time.Duration) bool) error {
	ticker, began := time.NewTicker(pollInterval), time.Now()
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
			s.FailBecause(trial.TimedOut, trial.NotReady,
				"the server was not ready after %s: %s", target.Seconds(s.ReadyTimeout), reason)
			return true
		}
		return reason == ""
	})
}

// unready says what shows that the server is not ready, or returns "" if it is.
func (s *server) unready(ctx context.Context, timeout time.Duration) string {
	request, err := s.Endpoint.Load.Requests.At(0)
	if err != nil {
		return err.Error()
	}
	asked := s.Endpoint.Ready != nil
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

// stop ends the server, and records how it ended. The server gets its full time to shut down only
// if patient is set and the run has gone well.
func (s *server) stop(wasReady, patient bool) error {
	// A server that dies makes its load fail a moment before its end is known, and that end is the
	// better reason.
	if s.Failed() {
		select {
		case <-s.process.Done():
		case <-time.After(5 * pollInterval):
		}
	}
	died, grace := false, s.StopTimeout
	select {
	case <-s.process.Done():
		died = true
		s.Result.Status, s.Result.Cause, s.Result.Output = trial.OK, "", ""
	default:
	}
	if !patient || s.Failed() {
		grace = min(grace, time.Second)
	}
	exit, err := s.process.Stop(grace)
	switch {
	case exit.OOMKills > 0 || exit.OverRSS || exit.TimedOut:
		s.Result.Status, s.Result.Cause = trial.OK, "" // these explain whatever else went wrong
	case died && exit.Code == 0 && !wasReady:
		s.Fail(trial.Crashed,
			"the server exited before it was ready, with status 0; it must stay in the foreground")
	case died && !wasReady:
		s.Fail(trial.Crashed, "the server died before it was ready: %s", target.Ending(exit))
	case died:
		s.Fail(trial.Crashed, "the server died under load: %s", target.Ending(exit))
	case exit.Signal == syscall.SIGKILL:
		s.Fail(trial.Crashed, "the server ignored SIGTERM for %s, and was killed", target.Seconds(grace))
	}
	exit.Code, exit.Leftovers = 0, 0 // a server that is asked to stop may do so in any way
	s.Record(exit)
	s.Result.Metrics[trial.RSS] = float64(exit.RSS)
	return err
}
