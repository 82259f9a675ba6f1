// Package load sends HTTP/1.1 requests to one server through net/http, and measures the answers.
//
// In an open loop each request has a planned time, and its latency counts from then, however long
// it had to wait to be sent. A server that stalls is so charged for every request that it held up.
// In a closed loop each connection sends its next request when the last is answered, which measures
// throughput.
//
// [Start] the load, [Generator.Reset] it after the warm-up, and [Generator.Stop] it for the
// [Tally].
package load

import (
	"context"
	"errors"
	"sync"
	"time"
)

// lead is how early an open loop sets its alarm. Waking a thread takes up to about this long, which
// would be put down to the server. A request that goes out early is timed from when it went.
const lead = 200 * time.Microsecond

// Options say what to send, and how fast.
type Options struct {
	Requests Requests
	// Rate is the requests a second of an open loop. Zero means a closed loop.
	Rate float64
	// Connections is how many a closed loop keeps busy, and the most that an open loop opens.
	Connections int
	// Timeout fails a request, counted from its planned time.
	Timeout  time.Duration
	Insecure bool
}

// A Generator is load under way. Its memory does not grow with time: requests that wait their turn
// are only counted.
type Generator struct {
	Options
	began   time.Time
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// due counts the requests whose time has come, and taken those that have been given to a
	// connection.
	due, taken int64
	// idle holds the connections that wait for work. The last to finish goes first, so that few are
	// in use.
	idle        []chan struct{}
	connections int
	stopped     bool
	tally       *Tally
}

// Start begins to send. The caller must call Stop. When ctx ends, the requests in flight are given
// up.
func Start(ctx context.Context, o Options) (*Generator, error) {
	base := o.Requests.Base.URL
	if base == nil || !IsHTTP(base) || o.Connections < 1 || o.Timeout <= 0 || !(o.Rate >= 0) {
		return nil, errors.New("load needs an HTTP request, a connection and a time-out")
	}
	if err := o.Requests.Check(); err != nil {
		return nil, err
	}
	g := &Generator{Options: o}
	g.ctx, g.cancel = context.WithCancel(ctx)
	g.tally = newTally()
	g.began = g.tally.began
	if o.Rate > 0 {
		g.running.Go(g.pace)
		return g, nil
	}
	for range o.Connections {
		g.running.Go(g.work)
	}
	return g, nil
}

func (g *Generator) planned(n int64) time.Time {
	return g.began.Add(time.Duration(float64(n) / g.Rate * float64(time.Second)))
}

// pace lets each request go at its time.
func (g *Generator) pace() {
	const longestSleep = 50 * time.Millisecond // so that it notices the end
	alarm := newAlarm()
	defer alarm.close()
	for {
		g.mu.Lock()
		if g.stopped || g.ctx.Err() != nil {
			g.mu.Unlock()
			return
		}
		now := time.Now()
		for ; !g.planned(g.due).After(now.Add(lead)); g.due++ {
			record(g.tally.lag, now.Sub(g.planned(g.due)))
			g.tally.Planned++
			g.dispatch()
		}
		next := g.planned(g.due)
		g.mu.Unlock()
		alarm.sleep(min(time.Until(next)-lead, longestSleep))
	}
}

// dispatch finds a connection for one more request, if there is one to be had.
func (g *Generator) dispatch() {
	if last := len(g.idle) - 1; last >= 0 {
		g.idle[last] <- struct{}{}
		g.idle = g.idle[:last]
	} else if g.connections < g.Connections {
		g.connections++
		g.running.Go(g.work)
	}
}

// work sends requests on one connection until the load has stopped and none is left.
func (g *Generator) work() {
	c, wake := newClient(g.Requests.Base, g.Insecure, g.Timeout), make(chan struct{}, 1)
	defer c.close()
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.ctx.Err() == nil {
		if g.Rate == 0 && !g.stopped {
			g.due++
			g.tally.Planned++
		}
		switch {
		case g.taken < g.due:
			n := g.taken
			g.taken++
			g.mu.Unlock()
			a := g.send(c, n)
			g.mu.Lock()
			g.tally.add(a, g.Timeout)
		case g.stopped:
			return
		default:
			g.idle = append(g.idle, wake)
			g.mu.Unlock()
			<-wake
			g.mu.Lock()
		}
	}
}

// An answer is what came of one request.
type answer struct {
	reply
	cause   string
	latency time.Duration
}

func (g *Generator) send(c *client, n int64) answer {
	from := time.Now()
	if g.Rate > 0 && g.planned(n).Before(from) {
		from = g.planned(n)
	}
	deadline := from.Add(g.Timeout)
	if time.Now().After(deadline) {
		return answer{cause: TimedOut}
	}
	request, err := g.Requests.At(n)
	if err != nil {
		return answer{cause: errMalformed.Error()}
	}
	r, err := c.exchange(g.ctx, request, deadline)
	return answer{r, cause(r.status, err), time.Since(from)}
}

// Counts returns the counts since the last reset.
func (g *Generator) Counts() Counts {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.tally.Counts
}

// Reset forgets what has been measured, while the load goes on.
func (g *Generator) Reset() {
	fresh := newTally()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tally = fresh
}

// Stop plans no more requests, waits for those already due to be answered or to time out, and
// returns what was measured since the last reset. It may be called again.
func (g *Generator) Stop() *Tally {
	g.mu.Lock()
	if !g.stopped {
		g.stopped, g.tally.Elapsed = true, time.Since(g.tally.began)
	}
	for _, wake := range g.idle {
		wake <- struct{}{}
	}
	g.idle = nil
	g.mu.Unlock()
	g.running.Wait()
	g.cancel()
	return g.tally
}
