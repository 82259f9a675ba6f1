package upload

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

const (
	// heartbeat is how often the experiment is sent again during a long run, so that the server shows it as running.
	heartbeat = 45 * time.Second
	// firstBackoff is the wait after a failure. It doubles with each further failure, up to a heartbeat.
	firstBackoff = time.Second
	// closeTimeout is how long [Uploader.Close] waits if the last attempt worked, and shortCloseTimeout if it did not.
	closeTimeout, shortCloseTimeout = 2 * time.Second, 250 * time.Millisecond
)

// An Uploader sends one experiment in the background as it grows. A slow or failing server never holds up a run.
type Uploader struct {
	server          string
	notify, closing chan struct{}
	first, result   chan error
	cancel          context.CancelFunc
	// lastErr points to the result of the last attempt. It is nil until the first has ended.
	lastErr atomic.Pointer[error]
}

// Start queues the experiment for the client's server, and starts sending it.
func Start(c *Client, s *store.Store, id string) (*Uploader, error) {
	if err := s.QueueUpload(id, c.Server); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	u := &Uploader{
		server: c.Server, notify: make(chan struct{}, 1), closing: make(chan struct{}),
		first: make(chan error, 1), result: make(chan error, 1), cancel: cancel,
	}
	go u.run(ctx, c, s, id)
	return u, nil
}

func (u *Uploader) run(ctx context.Context, c *Client, s *store.Store, id string) {
	// Once the server has answered, send what earlier experiments left pending. What fails again stays pending.
	sendBacklog := sync.OnceFunc(func() { _, _ = c.SendPending(ctx, s) })
	send := func() error {
		err := c.Send(ctx, s, id)
		if ctx.Err() == nil && u.lastErr.Swap(&err) == nil {
			u.first <- err
		}
		if err == nil {
			sendBacklog()
		}
		return err
	}
	for backoff := firstBackoff; ; {
		wake, pause := u.notify, heartbeat
		if send() == nil {
			backoff = firstBackoff
		} else {
			wake, pause = nil, backoff // new runs do not shorten the wait
			backoff = min(2*backoff, heartbeat)
		}
		select {
		case <-wake:
		case <-time.After(pause):
		case <-u.closing:
			u.result <- send()
			return
		}
	}
}

// FirstAttempt returns a channel that gets the result of the first attempt, once. It tells early
// whether the address and the token are right.
func (u *Uploader) FirstAttempt() <-chan error { return u.first }

// Notify says that there is more to send. It never blocks.
func (u *Uploader) Notify() {
	select {
	case u.notify <- struct{}{}:
	default:
	}
}

// Close makes a last, short attempt. If the server still lacks something, it returns why, and the rest stays pending.
func (u *Uploader) Close() error {
	wait, timeoutErr := shortCloseTimeout, fmt.Errorf("%s did not answer in time", u.server)
	if last := u.lastErr.Load(); last != nil && *last == nil {
		wait = closeTimeout
	} else if last != nil {
		timeoutErr = *last
	}
	close(u.closing)
	timer := time.AfterFunc(wait, u.cancel)
	defer u.cancel()
	err := <-u.result
	if timedOut := !timer.Stop(); timedOut && err != nil {
		return timeoutErr
	}
	return err
}
