package manifest

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest/yamledit"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

var kustomizations = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

func isKustomization(path string) bool { return slices.Contains(kustomizations, filepath.Base(path)) }

// An overlay is what the kustomization that lists a file does with it.
type overlay struct {
	// namespace replaces that of the file's objects, unless it is empty.
	namespace string
	isPatch   bool
	// patchedBy is the kustomization's path, if the file is one of its resources and it has patches.
	patchedBy string
}

// overlayOf looks for a kustomization that lists the file, in its folder and in the one above.
func overlayOf(path string) overlay {
	for _, dir := range []string{filepath.Dir(path), filepath.Join(filepath.Dir(path), "..")} {
		lists := func(e yamledit.Entry) bool {
			a, errA := filepath.Abs(trial.InDir(dir, e.Value.Text()+e.Value.Get("path").Text()))
			b, errB := filepath.Abs(path)
			return cmp.Or(errA, errB) == nil && a == b
		}
		for _, name := range kustomizations {
			k := readKustomization(filepath.Join(dir, name))
			patches := slices.Concat(k.Get("patches").Entries(), k.Get("patchesStrategicMerge").Entries(), k.Get("patchesJson6902").Entries())
			o := overlay{namespace: k.Get("namespace").Text(), isPatch: slices.ContainsFunc(patches, lists)}
			if !o.isPatch && len(patches) > 0 {
				o.patchedBy = filepath.Join(dir, name)
			}
			if o.isPatch || slices.ContainsFunc(k.Get("resources").Entries(), lists) {
				return o
			}
		}
	}
	return overlay{}
}

// readKustomization returns nil for one that is absent, or that kustomize would refuse too.
func readKustomization(path string) *yamledit.Node {
	text, err := textfile.Read(path, maxDocumentSize)
	if err != nil {
		return nil
	}
	d, err := yamledit.Parse(strings.Replace("\n"+text, "\n---", "\n", 1))
	if err != nil {
		return nil
	}
	return d.Root
}
