// Package folder removes the folders that a user's build has written to.
package folder

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Remove is [os.RemoveAll] for a folder that may hold read-only ones, as a Go module cache does.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// Whatever fails here, the second try reports.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
