package agent

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// loaderStart is how long the load container may take to listen. The kubelet starts it first, but
// does not wait.
const loaderStart = time.Minute

// A remoteLoader is the loader in the pod's load container. If that is lost, it calls onLost and
// goes on with zeros.
type remoteLoader struct {
	socket string
	onLost func(error)
}

// A loaderConn is one connection to the loader.
type loaderConn struct {
	*remoteLoader
	net.Conn
	in  *gob.Decoder
	out *gob.Encoder
}

func (l *remoteLoader) lost(err error) error {
	err = hint.With(fmt.Errorf("lost the load container: %w", err),
		"if it ran out of memory, give the container named load more in a --pod-template")
	l.onLost(err)
	return err
}

func (l *remoteLoader) await(ctx context.Context) error {
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("unix", l.socket)
		if err == nil {
			return conn.Close()
		} else if ctx.Err() != nil || time.Since(began) > loaderStart {
			return l.lost(err)
		}
	}
}

func (l *remoteLoader) dial() (*loaderConn, error) {
	conn, err := net.Dial("unix", l.socket)
	if err != nil {
		return nil, l.lost(err)
	}
	return &loaderConn{l, conn, gob.NewDecoder(conn), gob.NewEncoder(conn)}, nil
}

func (l *loaderConn) roundTrip(c call) (reply, error) {
	_ = l.out.Encode(c) // there will be no reply then
	return l.receive()
}

func (l *loaderConn) receive() (r reply, err error) {
	switch err = l.in.Decode(&r); {
	case errors.Is(err, net.ErrClosed): // from this end
	case err != nil:
		err = l.lost(err)
	case r.Error != "":
		err = errors.New(r.Error)
	}
	return r, err
}

func (l *remoteLoader) Usage() (time.Duration, float64) {
	conn, err := l.dial()
	if err != nil {
		return 0, 0
	}
	defer conn.Close()
	r, _ := conn.roundTrip(call{Verb: verbUsage})
	return r.CPU, r.Processors
}

// Run leaves the command's environment and folder to the load container, whose image may be
// another.
func (l *remoteLoader) Run(ctx context.Context, c sandbox.Config) (sandbox.Exit, error) {
	conn, err := l.dial()
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	r, err := conn.roundTrip(call{Verb: verbCommand, Args: c.Args, Timeout: c.Timeout})
	for ; err == nil && r.Exit == nil; r, err = conn.receive() {
		_, _ = c.Stdout.Write(r.Stdout)
		_, _ = c.Stderr.Write(r.Stderr)
	}
	if err != nil {
		return sandbox.Exit{}, hint.With(fmt.Errorf("the load command: %w", err),
			"it runs in the container named load, whose image needs a shell and the tool; a --pod-template can give it one")
	}
	return *r.Exit, nil
}

func (l *remoteLoader) Generate(ctx context.Context, o load.Options) (target.Generator, error) {
	conn, err := l.dial()
	if err != nil {
		return nil, err
	}
	if _, err := conn.roundTrip(call{Verb: verbGenerate, Options: o}); err != nil {
		conn.Close()
		return nil, err
	}
	return &remoteGenerator{loaderConn: conn, ctx: ctx}, nil
}

type remoteGenerator struct {
	*loaderConn
	ctx   context.Context
	tally *load.Tally
}

func (g *remoteGenerator) Counts() load.Counts {
	r, _ := g.roundTrip(call{Verb: verbCounts})
	return r.Counts
}

func (g *remoteGenerator) Reset() { _, _ = g.roundTrip(call{Verb: verbReset}) }

func (g *remoteGenerator) Stop() *load.Tally {
	if g.tally != nil {
		return g.tally
	}
	defer g.Close()
	g.tally = load.NoTally()
	if r, err := g.roundTrip(call{Verb: verbStop, GiveUp: g.ctx.Err() != nil}); err == nil {
		if err := g.tally.UnmarshalJSON(r.Tally); err != nil {
			_ = g.lost(err)
		}
	}
	return g.tally
}
