//go:build !unix

package cli

import (
	"os"
	"os/exec"
	"os/signal"
)

// become stands in for exec where there is none: it runs the program, and returns its status as an exitStatus.
func become(program string, argv, env []string) error {
	// The console sends an interrupt to the program too, and it is the program's to answer.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	cmd := exec.Cmd{Path: program, Args: argv, Env: env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	return exitStatus(cmd.ProcessState.ExitCode())
}
