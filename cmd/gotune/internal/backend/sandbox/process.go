//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Process is a started program with all its descendants. Its methods are safe for concurrent use.
type Process struct {
	started launch
	streams []*stream
	done    chan struct{}
	exit    Exit
	err     error

	mu         sync.Mutex
	supervisor *supervisor // nil once the process has ended
	group      *group
	tree       tree
}

// Run starts a process and waits for it. If ctx ends first, it kills the process and returns ctx's
// error.
func (s *Sandbox) Run(ctx context.Context, c Config) (Exit, error) {
	if err := ctx.Err(); err != nil {
		return Exit{}, err
	}
	p, err := s.Start(c)
	if err != nil {
		return Exit{}, err
	}
	select {
	case <-p.Done():
		return p.Wait()
	case <-ctx.Done():
		exit, _ := p.Stop(0)
		return exit, ctx.Err()
	}
}

// Start starts a process. The error is a [*StartError] if the program is at fault.
func (s *Sandbox) Start(c Config) (*Process, error) {
	hasNUL := func(text string) bool { return strings.ContainsRune(text, 0) }
	if c.Path == "" || slices.ContainsFunc(slices.Concat(c.Args, c.Env, []string{c.Path, c.Dir}), hasNUL) {
		return nil, &StartError{c.Path, unix.EINVAL}
	}
	return s.start(c)
}

func (s *Sandbox) start(c Config) (*Process, error) {
	k, g, err := s.acquire(c.Limits)
	if err != nil {
		return nil, err
	}
	p := &Process{supervisor: k, group: g, done: make(chan struct{})}
	if err := p.launch(c); err != nil {
		p.end(s)
		return nil, err
	}
	p.tree = tree{root: k.cmd.Process.Pid, group: p.started.Pid}
	s.track(p)
	go p.await(s)
	return p, nil
}

// await waits for the supervisor to report the process's end.
func (p *Process) await(s *Sandbox) {
	defer close(p.done)
	k, began := p.supervisor, time.Now()
	if err := k.link.receive(&p.exit); err != nil {
		_ = unix.Kill(-p.started.Pid, unix.SIGKILL) // all that can be done without the supervisor
		p.err = k.lost(err)
		// Where a run shares a memory limit with gotune, it can take its supervisor with it.
		if status, _ := k.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() == unix.SIGKILL && systemOOMKills() > p.started.OOMKills {
			p.exit, p.err = Exit{Code: -1, Signal: unix.SIGKILL, Wall: time.Since(began), Usage: Usage{OOMKills: 1}}, nil
		}
	}
	k.unusable = k.unusable || p.exit.Survivors > 0
	p.group.count(&p.exit.Usage)
	p.end(s)
}

// launch has the supervisor start the process.
func (p *Process) launch(c Config) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	files := []*os.File{cmp.Or(c.Stdin, null), null, null}
	for i, w := range []io.Writer{c.Stdout, c.Stderr} {
		if i == 1 && sameWriter(c.Stdout, c.Stderr) {
			files[2] = files[1]
		} else if w != nil {
			s, theirs, err := openStream(w)
			if err != nil {
				return err
			}
			defer theirs.Close()
			p.streams = append(p.streams, s)
			files[i+1] = theirs
		}
	}
	// The supervisor stays in the folder where it was started, and gotune may have left that.
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return err
	}
	j := job{Path: c.Path, Args: c.Args, Env: lastWins(c.Env), Dir: dir, MaxRSS: c.MaxRSS, Timeout: c.Timeout}
	j.Observe = c.Observe
	if c.Seat != nil {
		files, j.First = append(files, c.Seat.socket), c.Seat.first
	}
	p.group.admit(&j)
	var l launch
	if err = p.supervisor.link.send(request{Job: &j}, files...); err == nil {
		err = p.supervisor.link.receive(&l)
	}
	switch {
	case err != nil:
		return p.supervisor.lost(err)
	case l.Step != "":
		return fmt.Errorf("cannot %s: %w", l.Step, l.Errno)
	case l.Errno != 0:
		return &StartError{c.Path, l.Errno}
	}
	p.started = l
	return nil
}

// end gives back all that the process held.
func (p *Process) end(s *Sandbox) {
	for _, stream := range p.streams {
		stream.finish()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.group.remove()
	s.release(p, p.supervisor)
	p.supervisor = nil
}

// Pid returns the ID of the process, which is also that of its process group.
func (p *Process) Pid() int { return p.started.Pid }

// Done returns a channel that is closed when [Process.Wait] would return.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns once the process has exited, its descendants have been ended, and its output has
// been written.
func (p *Process) Wait() (Exit, error) {
	<-p.done
	return p.exit, p.err
}

// Stop sends SIGTERM to the process and its descendants, and SIGKILL if the process has not exited
// after grace. With no grace it kills at once. It returns what [Process.Wait] does.
func (p *Process) Stop(grace time.Duration) (Exit, error) {
	if grace > 0 {
		p.signal(unix.SIGTERM)
		select {
		case <-p.done:
		case <-time.After(grace):
		}
	}
	p.signal(unix.SIGKILL)
	return p.Wait()
}

func (p *Process) signal(sig syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.supervisor != nil {
		_ = p.supervisor.link.send(request{Signal: sig}) // Wait reports a lost supervisor
	}
}

// Usage returns what the process has used so far. After its end, that is the usage of its [Exit].
func (p *Process) Usage() Usage {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.supervisor == nil {
		return p.exit.Usage
	}
	u := p.tree.usage()
	p.group.count(&u)
	return u
}

// lastWins drops the entries of an environment that a later one overrides. A program would take the
// first.
func lastWins(env []string) []string {
	seen := make(map[string]bool, len(env))
	kept := make([]string, 0, len(env))
	for _, entry := range slices.Backward(env) {
		if name, _, _ := strings.Cut(entry, "="); !seen[name] {
			seen[name] = true
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}

func sameWriter(a, b io.Writer) bool { return a != nil && reflect.ValueOf(a).Comparable() && a == b }
