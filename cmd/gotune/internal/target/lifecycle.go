package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func (p *Prepared) setUp(ctx context.Context, o Options) error {
	if p.setUpAlready {
		return nil
	}
	if p.Target.Teardown != "" && o.NoteTeardown != nil {
		p.noteTeardown = o.NoteTeardown
		if err := p.noteTeardown(true); err != nil {
			return err
		}
	}
	if p.Target.Setup == "" {
		return nil
	}
	o.Tell("Setting up")
	return runOnce(ctx, "the set-up command", p.Target.Setup, p.Target.LineDir())
}

// Close runs the tear-down command, also after an interrupt.
func (p *Prepared) Close() error {
	if p.setUpAlready {
		return nil
	}
	err := TearDown(p.Target)
	if p.noteTeardown != nil {
		err = errors.Join(err, p.noteTeardown(false))
	}
	return err
}

// TearDown runs t's tear-down command, if it has one.
func TearDown(t trial.Target) error {
	if t.Teardown == "" {
		return nil
	}
	return runOnce(context.Background(), "the tear-down command", t.Teardown, t.LineDir())
}

// runOnce runs a line outside any sandbox, since what it starts, such as a database, must outlive
// it. Its output goes to a file for the same reason: a pipe would stay open.
func runOnce(ctx context.Context, what, line, dir string) error {
	log, err := os.CreateTemp("", "gotune-log-")
	if err != nil {
		return err
	}
	defer log.Close()
	if err := os.Remove(log.Name()); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	detach(cmd)
	if err = cmd.Run(); err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	var printed Tail
	_, _ = io.Copy(&printed, io.NewSectionReader(log, 0, 1<<30)) // the failure is worth more than its last lines
	return hint.With(WithOutput(fmt.Errorf("%s failed: %w", what, err), printed.String()),
		"see it for yourself in %s: %s", shell.Quote(dir), strings.TrimSpace(line))
}

// WithOutput shows a program's last lines under err.
func WithOutput(err error, output string) error {
	if output == "" {
		return err
	}
	return fmt.Errorf("%w\n    %s", err, strings.ReplaceAll(output, "\n", "\n    "))
}

// A Builder is a runner that builds on this machine.
type Builder interface {
	// Build returns the file that t's build wrote for these settings, and builds it if it has not
	// yet.
	Build(ctx context.Context, t trial.Target, s space.Settings) (binary string, err error)
}

// A LineError is the failure of a build, or of another shell line outside a run.
type LineError struct{ Reason, Output string }

func (e *LineError) Error() string { return WithOutput(errors.New(e.Reason), e.Output).Error() }
