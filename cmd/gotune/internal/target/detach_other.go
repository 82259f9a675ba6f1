//go:build !unix

package target

import "os/exec"

func detach(*exec.Cmd) {}
