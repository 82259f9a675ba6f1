//go:build unix

package target

import (
	"os/exec"
	"syscall"
)

// detach gives a command a session of its own, so that Ctrl-C reaches neither what the set-up
// started nor the tear-down. If its context ends, all that it started ends with it.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
