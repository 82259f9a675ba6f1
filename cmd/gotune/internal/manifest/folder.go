package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// maxFolderEntries keeps a mistaken name, such as a home folder, from taking minutes.
const maxFolderEntries = 100_000

// A Folder holds the manifests below a folder, and the edits that have been made to them so far.
type Folder struct {
	// Files are as they were read, and Edited has the same in the same order, with the edits.
	Files, Edited []*File
	// Skipped has an error for each file that may be a manifest, but could not be read.
	Skipped []error
}

// OpenFolder reads the YAML and JSON files below a folder, or else the one file at that path. It
// leaves out hidden folders, and follows no symbolic link below the top.
func OpenFolder(root string) (*Folder, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		f, err := Open(root)
		return &Folder{Files: []*File{f}, Edited: []*File{f}}, err
	}
	folder, entries := new(Folder), 0
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		switch entries++; {
		case entries > maxFolderEntries:
			return hint.With(fmt.Errorf("%s holds more than the %d files allowed", root, maxFolderEntries), "name the folder of the manifests")
		case err != nil:
			folder.Skipped = append(folder.Skipped, err)
		case d.IsDir() && path != "." && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		case d.Type().IsRegular() && isYAML(path):
			if f, err := Open(filepath.Join(root, path)); err == nil {
				folder.Files = append(folder.Files, f)
			} else if !errors.Is(err, ErrNoContainers) {
				folder.Skipped = append(folder.Skipped, err)
			}
		}
		return nil
	})
	folder.Edited = slices.Clone(folder.Files)
	return folder, err
}

func isYAML(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// A Place is a container in a folder.
type Place struct{ file, container int }

// ErrNoManifest is in the error for a workload that a folder does not have.
var ErrNoManifest = errors.New("no manifest has it")

// Find returns the place of a running workload's container. A part of its name that is empty matches
// any, and so does a manifest with no namespace. It never chooses among equals.
func (folder *Folder) Find(want record.Container) (Place, error) {
	var same, unplaced []Place // by whether the manifest names the namespace
	var paths []string         // of all that have the workload, in any namespace
	agree := func(a, b string) bool { return a == "" || b == "" || a == b }
	for i, f := range folder.Files {
		for _, c := range f.Containers {
			// A Compose service is its own workload.
			if cmp.Or(c.Workload, c.Name) != cmp.Or(want.Workload, want.Name) || !agree(c.Kind, want.Kind) ||
				!agree(c.Name, want.Name) && c.format == kubernetes || want.Name == "" && c.Init || want.Kind != "" && c.format != kubernetes {
				continue
			}
			paths = append(paths, fmt.Sprintf("%s (%s)", f.Path, c))
			if namespace := cmp.Or(f.overlay.namespace, c.Namespace); namespace == "" {
				unplaced = append(unplaced, Place{i, c.index})
			} else if agree(namespace, want.Namespace) {
				same = append(same, Place{i, c.index})
			}
		}
	}
	// An overlay's patch wins over the resource that it patches.
	isPatch := func(p Place) bool { return folder.Container(p).isPatch }
	if slices.ContainsFunc(same, isPatch) {
		same = slices.DeleteFunc(same, func(p Place) bool { return !isPatch(p) })
	}
	switch {
	// A patch with no namespace has that of its base, which it would override.
	case len(same) == 1 && (isPatch(same[0]) || !slices.ContainsFunc(unplaced, isPatch)):
		return same[0], nil
	case len(same)+len(unplaced) == 0:
		return Place{}, ErrNoManifest
	case len(paths) == 1 && len(unplaced) == 1:
		return unplaced[0], nil
	}
	// One with no namespace may be the base of the others, which an edit would then reach too.
	return Place{}, hint.With(fmt.Errorf("several manifests may be its own: %s", strings.Join(paths, ", ")), "name one of the files with --into")
}

// Container returns the container at a place, as it was read.
func (folder *Folder) Container(p Place) *Container {
	return folder.Files[p.file].Containers[p.container]
}

// Apply is [File.Apply] for a place in the folder.
func (folder *Folder) Apply(p Place, a Answer) (notes []string, err error) {
	f := folder.Edited[p.file]
	edited, notes, err := f.Apply(f.Containers[p.container], a)
	if err == nil {
		folder.Edited[p.file] = edited
	}
	return notes, err
}
