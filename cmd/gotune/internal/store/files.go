package store

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// storeFiles are the files and folders that belong to the store. Its folder may hold others of the user's.
var storeFiles = []string{File, File + walSuffix, File + shmSuffix, File + journalSuffix, probeFile, tokenFile, workFolder, servingFolder, "lab"}

// Owns reports whether writing to path would change the store in dir, or put a file where the store will look for
// one of its own. It follows symbolic and hard links, and opens nothing.
func Owns(dir, path string) bool {
	path = resolve(path)
	for below := path; filepath.Dir(below) != below; below = filepath.Dir(below) {
		// Some file systems ignore case.
		if slices.Contains(storeFiles, strings.ToLower(filepath.Base(below))) && isSameFile(filepath.Dir(below), dir) {
			return true
		}
	}
	owned := false
	for _, name := range storeFiles {
		root := resolve(filepath.Join(dir, name))
		_ = filepath.WalkDir(root, func(own string, _ fs.DirEntry, _ error) error { // what cannot be read is skipped
			owned = owned || own == path || isSameFile(own, path)
			return nil
		})
	}
	// SQLite keeps its log beside the database itself, if the store has only a link to that.
	database := resolve(filepath.Join(dir, File))
	return owned || slices.Contains([]string{database + walSuffix, database + shmSuffix, database + journalSuffix}, path)
}

// IsDatabase reports whether path is an SQLite database or its log, as the store in another folder is. It must not be
// one that this process has open, since closing it would drop the locks on it.
func IsDatabase(path string) bool {
	path = resolve(path)
	for _, suffix := range []string{walSuffix, shmSuffix, journalSuffix} {
		path = strings.TrimSuffix(path, suffix)
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	const magic = "SQLite format 3\x00"
	start := make([]byte, len(magic))
	_, err = io.ReadFull(f, start)
	return err == nil && string(start) == magic
}

func isSameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

// resolve returns the absolute path of the file that writing to path would change or make.
func resolve(path string) string {
	const maxLinks = 40
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = here + string(filepath.Separator) + path // not cleaned, since .. after a link leads elsewhere
	}
	for range maxLinks {
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = target
		if !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target
		}
	}
	return path
}
