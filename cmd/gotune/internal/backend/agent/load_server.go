package agent

import (
	"context"
	"encoding/gob"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/backend/sandbox"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// A verb is what the agent asks of its loader. Load that a connection has begun ends with that
// connection.
type verb int

const (
	verbUsage verb = iota
	verbGenerate
	verbCounts
	verbReset
	verbStop
	verbCommand
)

type call struct {
	Verb    verb
	Options load.Options
	// GiveUp stops the load without waiting for the requests in flight.
	GiveUp bool
	// Args and Timeout are a load command's.
	Args    []string
	Timeout time.Duration
}

// A reply answers a call. A command's output comes in replies of its own, before the one with its
// Exit.
type reply struct {
	Error          string
	CPU            time.Duration
	Processors     float64
	Counts         load.Counts
	Tally          []byte
	Stdout, Stderr []byte
	Exit           *sandbox.Exit
}

// ServeLoad makes load for the agents that call at a Unix socket, until ctx ends.
func ServeLoad(ctx context.Context, socket string) error {
	resetRuntime()
	box, err := sandbox.Open()
	if err != nil {
		return err
	}
	defer box.Close()
	_ = os.Remove(socket) // a container that is started again finds its old one
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := os.Chmod(socket, 0o666); err != nil { // the pod's containers may differ in their users
		return err
	}
	var sessions sync.WaitGroup
	defer sessions.Wait()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		s := &loadSession{Loader: local.NewLoader(box), out: gob.NewEncoder(conn)}
		sessions.Go(func() { s.serve(ctx, conn) })
	}
}

// A loadSession is the loader's end of one connection.
type loadSession struct {
	target.Loader
	generator target.Generator
	giveUp    func()
	mu        sync.Mutex
	out       *gob.Encoder
}

func (s *loadSession) serve(ctx context.Context, conn net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { conn.Close() })
	calls := make(chan call)
	go func() { // it reads on during a call, to notice a hang-up
		defer close(calls)
		defer hangUp()
		for in := gob.NewDecoder(conn); ; {
			var c call
			if in.Decode(&c) != nil {
				return
			}
			calls <- c
		}
	}()
	for c := range calls {
		r, err := s.answer(ctx, c)
		if err != nil {
			r.Error = err.Error()
		}
		s.send(r)
	}
	if s.generator != nil {
		s.generator.Stop()
	}
}

func (s *loadSession) send(r reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.out.Encode(r) // the reader notices a broken connection too
}

func (s *loadSession) answer(ctx context.Context, c call) (r reply, err error) {
	switch {
	case c.Verb == verbUsage:
		r.CPU, r.Processors = s.Usage()
	case c.Verb == verbCommand:
		var exit sandbox.Exit
		exit, err = s.Run(ctx, sandbox.Config{
			Path: "/bin/sh", Args: c.Args, Env: os.Environ(), Timeout: c.Timeout,
			Stdout: writerFunc(func(p []byte) { s.send(reply{Stdout: p}) }), Stderr: writerFunc(func(p []byte) { s.send(reply{Stderr: p}) }),
		})
		r.Exit = &exit
	case c.Verb == verbGenerate:
		err = s.generate(ctx, c)
	case s.generator == nil:
		err = errors.New("no load has been started")
	case c.Verb == verbCounts:
		r.Counts = s.generator.Counts()
	case c.Verb == verbReset:
		s.generator.Reset()
	case c.Verb == verbStop:
		if c.GiveUp {
			s.giveUp()
		}
		r.Tally, err = s.generator.Stop().MarshalJSON()
	}
	return r, err
}

func (s *loadSession) generate(ctx context.Context, c call) error {
	ctx, s.giveUp = context.WithCancel(ctx)
	g, err := s.Generate(ctx, c.Options)
	if err == nil {
		s.generator = g
	}
	return err
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
