package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/internal/cgroup"
)

// afterKill is the pause after a trial that ran out of memory. If the kernel is still killing the
// rest of the container, the next trial must not get the blame.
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

// resetRuntime frees the agent from the settings in the image's environment, which are meant for
// the program.
func resetRuntime() {
	debug.SetGCPercent(100)
	debug.SetMemoryLimit(1<<63 - 1)
}

// Run carries out an order, and writes its events to log. An error is among them too. The
// container's limits are read from root.
func Run(ctx context.Context, order string, root fs.FS, log io.Writer) error {
	resetRuntime()
	runtime.GOMAXPROCS(2) // each thread costs the program some of its memory
	running, onLost := context.WithCancelCause(ctx)
	defer onLost(nil)
	// The pod's own secrets are known only here, and its log is kept and read elsewhere.
	secrets := redact.New(os.Environ())
	err := runOrder(running, order, root, reporter{log, secrets}, onLost)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = errors.New("the pod was told to stop")
	} else {
		err = cmp.Or(context.Cause(running), err)
	}
	failure := &Failure{Text: err.Error(), Steps: hint.Steps(err), Usage: hint.IsUsage(err), Passing: running.Err() != nil}
	if masked := secrets.Text(failure.Text); masked != failure.Text {
		err = errors.New(masked) // it goes to the log too
	}
	return errors.Join(err, reporter{log, secrets}.report(Event{Failure: failure}))
}

// A reporter writes events without their secrets.
type reporter struct {
	log     io.Writer
	secrets *redact.Set
}

func (r reporter) report(e Event) error { return redact.Copy(r.secrets, e).Write(r.log) }

func readOrder(text string, secrets *redact.Set) (o Order, err error) {
	var from struct {
		Protocol int
		Version  string
	}
	if err := json.Unmarshal([]byte(text), &from); err != nil {
		return o, fmt.Errorf("$%s holds no order: %w", OrderVariable, err)
	}
	if err := CheckVersions(version.Own().Version, from.Version); err != nil {
		return o, err
	}
	if from.Protocol != Protocol {
		return o, hint.With(fmt.Errorf("the agent speaks protocol %d, and gotune %d", Protocol, from.Protocol), rebuildHint)
	}
	if err := decodeAll([]byte(text), &o); err != nil {
		return o, hint.With(fmt.Errorf("the agent cannot read gotune's order: %w", err), rebuildHint)
	}
	if o, err = unmask(o, secrets); err != nil {
		return o, err
	}
	for i := range o.Trials {
		if t := &o.Trials[i].Target; len(t.Command) == 0 {
			*t = o.Target
		}
	}
	secrets.Learn(o)
	return o, nil
}

// unmask gives an order its secrets back.
func unmask(o Order, secrets *redact.Set) (Order, error) {
	if len(o.Gaps) == 0 {
		return o, nil
	}
	var originals map[string]string
	data, err := os.ReadFile(o.Secrets)
	if err = cmp.Or(err, json.Unmarshal(data, &originals)); err != nil {
		return o, fmt.Errorf("cannot read the experiment's secrets: %w", err)
	}
	for _, gap := range o.Gaps {
		if _, found := originals[gap]; !found {
			return o, hint.With(fmt.Errorf("the Job's Secret has nothing for %s", gap),
				"'gotune resume' makes the Job afresh")
		}
	}
	secrets.LearnOriginals(originals)
	return redact.Unmask(o, originals), nil
}

func runOrder(ctx context.Context, order string, root fs.FS, log reporter, onLost func(error)) (err error) {
	o, err := readOrder(order, log.secrets)
	if err != nil {
		return err
	}
	if err := log.report(Event{Limits: limits(root)}); err != nil {
		return err
	}
	for _, name := range o.Unset {
		if err := os.Unsetenv(name); err != nil {
			return err
		}
	}
	loader := &remoteLoader{socket: o.Socket, onLost: onLost}
	kind, err := target.Of(o.Target)
	if err != nil {
		return err
	}
	if kind.Serves() {
		if err := loader.await(ctx); err != nil {
			return err
		}
	}
	runner, err := local.Contained(loader)
	if err != nil {
		return err
	}
	defer runner.Close()
	options := target.Options{Runner: runner, Limits: o.Limits, Settings: o.Baseline, Timeout: o.Timeout}
	prepared, each, err := target.PrepareEach(o.Each, options, func(input int, options target.Options) (*target.Prepared, error) {
		return target.Prepare(ctx, record.Plan{Target: o.Target, Each: o.Each}.On(input).Target, options)
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, prepared.Close()) }()
	if err := cmp.Or(ctx.Err(),
		log.report(Event{Hello: hello(prepared, each, o.Variables, log.secrets)})); err != nil {
		return err
	}
	for i, spec := range o.Trials {
		debug.FreeOSMemory()
		if err := log.report(Event{Began: time.Now()}); err != nil {
			return err
		}
		spec.Target.Dir = prepared.Target.Dir
		result, err := runner.Run(ctx, spec)
		// A warm-up that fails is the trial's result: it says as much of the settings as another
		// run would.
		for n := 0; i == 0 && n < o.Warmups && err == nil && !result.Status.Failed(); n++ {
			result, err = runner.Run(ctx, spec)
		}
		// What a trial shows while its pod or its loader goes down says nothing of its settings.
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := cmp.Or(log.report(Event{Limits: limits(root)}), log.report(Event{Result: &result})); err != nil {
			return err
		}
		if result.Status == trial.OutOfMemory {
			time.Sleep(afterKill)
		}
	}
	return nil
}

func limits(root fs.FS) *Limits {
	l := cgroup.Read(root, cgroup.Self)
	return &Limits{Quota: l.CPUQuota, Memory: l.Memory, QuotaUnsure: l.CPUQuotaUnsure, CPUs: cmp.Or(l.Affinity.Count, runtime.NumCPU())}
}

func hello(p *target.Prepared, each *record.Each, variables []string, secrets *redact.Set) *Hello {
	h := &Hello{
		Version: version.Own().Version,
		Host:    record.Host{OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(), Runtime: environment(record.RuntimeKnobs)},
		Program: p.Program, Variables: environment(variables), Warnings: p.Warnings,
	}
	// A run that is given no value for a knob inherits the pod's, so the baseline needs no secret
	// to leave the pod.
	masked := redact.Copy(secrets, h.Variables)
	for _, name := range variables {
		if masked[name] != h.Variables[name] {
			delete(h.Variables, name)
			h.Warnings = append(h.Warnings, fmt.Sprintf("The pod's %s holds a secret. The baseline runs with it, though it shows as unset.", name))
		}
	}
	if s := p.Target.Service; s != nil {
		h.Rate, h.Saturation = s.Rate, s.Saturation
	}
	for i := 0; each != nil && i < len(each.Inputs); i++ {
		found := Input{Size: each.Inputs[i].Size}
		if s := each.Inputs[i].Target.Service; s != nil {
			found.Rate, found.Saturation = s.Rate, s.Saturation
		}
		h.Inputs = append(h.Inputs, found)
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
