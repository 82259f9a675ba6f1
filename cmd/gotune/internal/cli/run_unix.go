//go:build unix

package cli

import "syscall"

// become replaces gotune with the program. It returns only if that fails.
func become(program string, argv, env []string) error { return syscall.Exec(program, argv, env) }
