//go:build unix

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// A Sandbox starts processes, any number at a time. It is safe for concurrent use.
type Sandbox struct {
	mu          sync.Mutex
	supervisors []*supervisor
	running     map[*Process]bool
	closed      bool
	cgroups
}

// Open returns a sandbox, after removing the cgroups that crashed ones left in the caller's own.
func Open() (*Sandbox, error) {
	s := &Sandbox{running: map[*Process]bool{}}
	s.findOwnCgroup()
	return s, nil
}

// Check tells whether limits can be enforced, by taking a process as far as its exec. The error has
// hints.
func (s *Sandbox) Check(limits Limits) error {
	if limits == (Limits{}) {
		return nil
	}
	p, err := s.start(Config{Limits: limits})
	if err != nil {
		if len(hint.Steps(err)) == 0 {
			err = advise(err, limits) // the cgroup was made, but could not be entered
		}
		return err
	}
	_, err = p.Wait()
	return err
}

// refusal says which limits cannot be enforced, and why.
func refusal(cause error, limits Limits) error {
	var parts []string
	if limits.CPUs > 0 {
		parts = append(parts, fmt.Sprintf("a CPU quota of %v", limits.CPUs))
	}
	if limits.Memory > 0 {
		parts = append(parts, "a memory limit of "+space.Bytes.Format(float64(limits.Memory)))
	}
	return fmt.Errorf("cannot enforce %s: %w", strings.Join(parts, " and "), cause)
}

// Close kills the processes that still run, and removes all that the sandbox made.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	s.closed = true
	running := slices.Collect(maps.Keys(s.running))
	s.mu.Unlock()
	for _, p := range running {
		_, _ = p.Stop(0) // whoever waits for it gets the error
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range s.supervisors {
		k.stop()
	}
	s.supervisors = nil
	return s.restoreOwnCgroup()
}

// acquire returns an idle supervisor, and a new group that its child can enter.
func (s *Sandbox) acquire(limits Limits) (*supervisor, *group, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nil, errors.New("the sandbox is closed")
	}
	k, g, err := s.confine(limits)
	if err == nil {
		k.busy = true
	}
	return k, g, err
}

// idleSupervisor returns a supervisor that has no process: one in a systemd scope, or one in the
// caller's cgroup. It starts one if it must, by way of the launcher.
func (s *Sandbox) idleSupervisor(launcher ...string) (*supervisor, error) {
	scoped := len(launcher) > 0
	for _, k := range slices.Clone(s.supervisors) {
		switch {
		case k.busy || (k.scope != nil) != scoped:
		case k.unusable || k.link.readable(): // an idle supervisor's link is readable only once it has died
			s.discard(k)
		default:
			return k, nil
		}
	}
	k, err := startSupervisor(launcher)
	if err == nil {
		s.supervisors = append(s.supervisors, k)
	}
	return k, err
}

func (s *Sandbox) track(p *Process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[p] = true
}

func (s *Sandbox) release(p *Process, k *supervisor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, p)
	k.busy = false
	if k.unusable {
		s.discard(k)
	}
}

func (s *Sandbox) discard(k *supervisor) {
	k.stop()
	s.supervisors = slices.DeleteFunc(s.supervisors, func(other *supervisor) bool { return other == k })
}

// A supervisor is the sandbox's handle on a supervisor process.
type supervisor struct {
	cmd    *exec.Cmd
	link   *link
	stderr bytes.Buffer
	// scope is the parentCgroup of a supervisor that runs in a systemd scope of its own, and nil
	// for any other.
	scope *parentCgroup
	// busy says that it has a process, and unusable that it must not get another.
	busy, unusable bool
	stopped        sync.Once
}

// startSupervisor starts a supervisor and waits until it is ready. A launcher is a command that
// executes its arguments.
func startSupervisor(launcher []string) (*supervisor, error) {
	self := "/proc/self/exe" // this outlasts an upgrade of the file
	if runtime.GOOS != "linux" || len(launcher) > 0 {
		var err error
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	near, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	args := append(slices.Clone(launcher), self, supervisorFlag)
	k := &supervisor{cmd: exec.Command(args[0], args[1:]...), link: newLink(near)}
	if len(launcher) == 0 {
		k.cmd.Args[0] = os.Args[0]
	}
	// The user's settings are for the program. The second P lets the supervisor note an exit while
	// it takes a sample.
	k.cmd.Env = append(os.Environ(), "GOMAXPROCS=2", "GOGC=100", "GOMEMLIMIT=off", "GODEBUG=")
	k.cmd.Stdin, k.cmd.Stderr, k.cmd.WaitDelay = far, &k.stderr, time.Second
	k.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = k.cmd.Start()
	far.Close()
	if err != nil {
		near.Close()
		return nil, err
	}
	if err := k.link.receive(new(launch)); err != nil {
		return nil, k.lost(err)
	}
	return k, nil
}

// stop ends an idle supervisor.
func (k *supervisor) stop() {
	k.stopped.Do(func() {
		_ = k.link.send(request{Quit: true}) // it may be gone already
		k.link.socket.Close()
		_ = k.cmd.Wait()
	})
}

// lost explains a broken link.
func (k *supervisor) lost(err error) error {
	k.unusable = true
	k.stop()
	if said, _, _ := strings.Cut(strings.TrimSpace(k.stderr.String()), "\n"); said != "" {
		return errors.New(said)
	}
	return fmt.Errorf("lost the process that watches over runs (%s): %w", k.cmd.ProcessState, err)
}
