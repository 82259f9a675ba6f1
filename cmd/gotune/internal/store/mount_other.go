//go:build !linux && !darwin && !freebsd

package store

import (
	"path/filepath"
	"strings"
)

// mountOf knows only a Windows share, by its path.
func mountOf(path string) fileSystem {
	if resolved, _ := filepath.EvalSymlinks(path); strings.HasPrefix(resolved, `\\`) {
		return fileSystem{kind: "cifs"}
	}
	return fileSystem{}
}
