package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/gotune/gotune/internal/hint"
	"github.com/gotune/gotune/internal/local"
	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/space"
	"github.com/gotune/gotune/internal/target"
	"github.com/gotune/gotune/internal/trial"
	"github.com/gotune/gotune/internal/version"
)

// afterKill is the pause after a trial that ran out of memory. If the kernel is still killing the rest of the
// container, the next trial must not get the blame.
const afterKill = 300 * time.Millisecond

// Install copies this program into dir, for the pod's other containers.
func Install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(filepath.Join(dir, "gotune"))
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Chmod(0o755), to.Close())
}

// ownRuntime frees the agent from the settings in the image's environment, which are meant for the program.
func ownRuntime() {
	debug.SetGCPercent(100)
	debug.SetMemoryLimit(1<<63 - 1)
}

// Run carries out an order, and writes its events to log. An error is among them too.
func Run(ctx context.Context, order string, log io.Writer) error {
	ownRuntime()
	runtime.GOMAXPROCS(2) // each thread costs the program some of its memory
	running, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	err := carryOut(running, order, log, lose)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = errors.New("the pod was told to stop")
	} else {
		err = cmp.Or(context.Cause(running), err)
	}
	failure := &Failure{Text: err.Error(), Steps: hint.Steps(err), Usage: hint.IsUsage(err), Passing: running.Err() != nil}
	return errors.Join(err, Event{Failure: failure}.Write(log))
}

func readOrder(text string) (o Order, err error) {
	if err = json.Unmarshal([]byte(text), &o); o.Protocol != Protocol && o.Protocol != 0 {
		return o, hint.With(fmt.Errorf("the agent (version %s) speaks protocol %d, and gotune %d", version.Own().Version, Protocol, o.Protocol),
			"build the agent image from the same version as gotune: make agent-image")
	} else if err != nil {
		return o, fmt.Errorf("$%s holds no order: %w", OrderVariable, err)
	}
	var secrets map[string]string
	if o.Secrets != "" {
		data, err := os.ReadFile(o.Secrets)
		if err = cmp.Or(err, json.Unmarshal(data, &secrets)); err != nil {
			return o, fmt.Errorf("cannot read the service's secrets: %w", err)
		}
	}
	if s := o.Target.Service; s != nil {
		s.Secrets = secrets
	}
	for i := range o.Trials {
		if t := &o.Trials[i].Target; len(t.Command) == 0 {
			*t = o.Target
		} else if t.Service != nil {
			t.Service.Secrets = secrets
		}
	}
	return o, nil
}

func carryOut(ctx context.Context, order string, log io.Writer, lose func(error)) (err error) {
	o, err := readOrder(order)
	if err != nil {
		return err
	}
	for _, name := range o.Unset {
		if err := os.Unsetenv(name); err != nil {
			return err
		}
	}
	loader := &remoteLoader{socket: o.Socket, lose: lose}
	if o.Target.Service != nil {
		if err := loader.await(ctx); err != nil {
			return err
		}
	}
	runner, err := local.Contained(loader)
	if err != nil {
		return err
	}
	defer runner.Close()
	prepared, err := target.Prepare(ctx, o.Target, target.Options{Runner: runner, Limits: o.Limits, Settings: o.Baseline, Timeout: o.Timeout})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, prepared.Close()) }()
	if err := cmp.Or(ctx.Err(), Event{Hello: hello(prepared, o.Variables)}.Write(log)); err != nil {
		return err
	}
	for _, spec := range o.Trials {
		debug.FreeOSMemory()
		if err := (Event{Began: time.Now()}).Write(log); err != nil {
			return err
		}
		spec.Target.Dir = prepared.Target.Dir
		result, err := runner.Run(ctx, spec)
		// What a trial shows while its pod or its loader goes down says nothing of its settings.
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := (Event{Result: &result}).Write(log); err != nil {
			return err
		}
		if result.Status == trial.OutOfMemory {
			time.Sleep(afterKill)
		}
	}
	return nil
}

func hello(p *target.Prepared, variables []string) *Hello {
	h := &Hello{
		Host:    record.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(), Runtime: environment(record.RuntimeKnobs)},
		Program: p.Program, Variables: environment(variables), Warnings: p.Warnings,
	}
	if s := p.Target.Service; s != nil {
		h.Rate, h.Saturation = s.Rate, s.Saturation
	}
	return h
}

func environment(names []string) space.Settings {
	values := space.Settings{}
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			values[name] = value
		}
	}
	return values
}
