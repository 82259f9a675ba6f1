package folder_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/folder"
)

func TestReadOnlyFoldersAreRemovedAndLinksNotFollowed(t *testing.T) {
	dir, outside := filepath.Join(t.TempDir(), "copy"), t.TempDir()
	cache := filepath.Join(dir, "mod")
	err := errors.Join(os.MkdirAll(cache, 0o700), os.Symlink(outside, filepath.Join(cache, "link")),
		os.Chmod(cache, 0o555), os.Chmod(outside, 0o555), folder.Remove(dir))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("it is still there: %v", err)
	}
	if info, err := os.Stat(outside); err != nil || info.Mode().Perm() != 0o555 {
		t.Errorf("the link's target has changed: %v", err)
	}
}
