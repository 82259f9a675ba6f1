package upload

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

const (
	// heartbeat is how often a server hears of an experiment whose run is long, so that it shows as running.
	heartbeat = 45 * time.Second
	// After a failure the uploader rests, at first for firstRest and then twice as long each time, up to a heartbeat.
	firstRest = time.Second
	// grace is the most that the end of an experiment waits for a server that has been answering, and
	// briefGrace for one that has not. What is left is sent another time.
	grace, briefGrace = 2 * time.Second, 250 * time.Millisecond
)

// A Uploader sends one experiment in the background as it grows. Nothing that it meets reaches the experiment.
type Uploader struct {
	server       string
	nudge, final chan struct{}
	result       chan error
	cancel       context.CancelFunc
	// trouble is what came of the last try, and nil before the first has ended.
	trouble atomic.Pointer[error]
}

// Start notes that the client's server is owed the experiment, and starts sending it.
func Start(c *Client, s *store.Store, id string) (*Uploader, error) {
	if err := s.SetUploaded(id, c.Server, 0); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	uploader := &Uploader{server: c.Server, nudge: make(chan struct{}, 1), final: make(chan struct{}), result: make(chan error, 1), cancel: cancel}
	go uploader.work(ctx, c, s, id)
	return uploader, nil
}

func (k *Uploader) work(ctx context.Context, c *Client, s *store.Store, id string) {
	caughtUp, rest := false, firstRest
	for {
		err := c.Send(ctx, s, id)
		if ctx.Err() == nil {
			k.trouble.Store(&err)
		}
		wake, pause := k.nudge, heartbeat
		switch {
		case err != nil:
			wake, pause, rest = nil, rest, min(2*rest, heartbeat)
		case !caughtUp:
			// What earlier experiments could not send stays due if it fails again.
			_, _ = c.SendPending(ctx, s)
			caughtUp = true
			fallthrough
		default:
			rest = firstRest
		}
		select {
		case <-wake:
		case <-time.After(pause):
		case <-k.final:
			if err = c.Send(ctx, s, id); err == nil && !caughtUp {
				_, _ = c.SendPending(ctx, s)
			}
			k.result <- err
			return
		}
	}
}

// Notify says that there is more to send. It never blocks.
func (k *Uploader) Notify() {
	select {
	case k.nudge <- struct{}{}:
	default:
	}
}

// Close makes a last try within a short time, and returns why the server lacks something, if it does.
func (k *Uploader) Close() error {
	wait, trouble := briefGrace, error(nil)
	if last := k.trouble.Load(); last != nil {
		if trouble = *last; trouble == nil {
			wait = grace
		}
	}
	close(k.final)
	timer := time.AfterFunc(wait, k.cancel)
	defer k.cancel()
	err := <-k.result
	if late := !timer.Stop(); late && err != nil {
		return cmp.Or(trouble, fmt.Errorf("%s did not answer in time", k.server))
	}
	return err
}
