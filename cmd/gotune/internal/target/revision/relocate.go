package revision

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// A path that is written in the source must mean the same in a copy. One that leads to a place in the working tree
// must lead to that place in the copy, or both sides would be built from the user's files. One that leads out of it
// must still find what is there.

// Path returns the copy of a place in the working tree. Any other place is returned as it is.
func (t *Tree) Path(original string) string {
	rest, inside := within(t.source.Root, original)
	if resolved, err := filepath.EvalSymlinks(original); !inside && err == nil {
		rest, inside = within(t.source.Root, resolved)
	}
	if !inside {
		return original
	}
	return filepath.Join(t.Root, rest)
}

// relocate rewrites the copy's links, go.mod files and go.work files, and sets its Env.
func (t *Tree) relocate(ctx context.Context, here string) error {
	hasWorkspace := false
	err := fs.WalkDir(os.DirFS(t.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		file, from := filepath.Join(t.Root, name), filepath.Dir(filepath.Join(t.source.Root, name))
		switch {
		case err != nil:
			return err
		case entry.Type()&fs.ModeSymlink != 0:
			return t.relink(ctx, file, from)
		case entry.IsDir():
		case entry.Name() == "go.mod" && !t.isVendored(file):
			return t.rewriteModule(ctx, file, from)
		case entry.Name() == "go.work":
			_, above := within(filepath.Dir(file), t.Path(here))
			hasWorkspace = hasWorkspace || above
			return t.rewriteWorkspace(ctx, file, file, from)
		}
		return nil
	})
	if err != nil {
		return err
	}
	t.Env = []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(t.Root)}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if moved := movedVariable(ctx, name, t.source.Root, t.Root); moved != value && !strings.HasPrefix(name, "GIT_") {
			t.Env = append(t.Env, name+"="+moved)
		}
	}
	workspace := os.Getenv("GOWORK")
	if workspace == "" || workspace == "auto" {
		if hasWorkspace {
			return nil
		}
		workspace = workspaceAbove(t.source.Root)
	}
	moved := t.Path(workspace)
	if moved == workspace && filepath.IsAbs(workspace) {
		moved = filepath.Join(filepath.Dir(t.Root), "go.work")
		err = t.rewriteWorkspace(ctx, workspace, moved, filepath.Dir(workspace))
	}
	t.Env = append(t.Env, "GOWORK="+moved)
	return err
}

// isVendored reports whether the go command takes what a go.mod or go.work in the copy replaces from a vendor folder:
// the workspace's, or else the module's. It then follows no replacement, but each must be written as it is listed there.
func (t *Tree) isVendored(file string) bool {
	workspace := os.Getenv("GOWORK")
	if workspace == "" || workspace == "auto" {
		workspace = workspaceAbove(file)
	} else {
		workspace = t.Path(workspace)
	}
	if _, inCopy := within(t.Root, workspace); inCopy {
		list, err := os.ReadFile(filepath.Join(filepath.Dir(workspace), "vendor", "modules.txt"))
		if err == nil && strings.HasPrefix(string(list), "## workspace") {
			return true
		}
	}
	return filepath.Base(file) == "go.mod" && exists(filepath.Join(filepath.Dir(file), "vendor", "modules.txt"))
}

// workspaceAbove returns the go.work in a folder above a place, or "off".
func workspaceAbove(place string) string {
	for dir := place; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if file := filepath.Join(dir, "go.work"); exists(file) {
			return file
		}
	}
	return "off"
}

// follow returns where a path that was written in the original folder from must lead, and whether it already does when
// it is written in the folder of file. A place that git ignores has no copy, so both sides share the original.
func (t *Tree) follow(ctx context.Context, written, file, from string) (place string, right bool) {
	original, now := filepath.Clean(written), filepath.Clean(written)
	if !filepath.IsAbs(written) {
		original, now = filepath.Join(from, written), filepath.Join(filepath.Dir(file), written)
	}
	place = t.Path(original)
	if place != original && !exists(place) && exists(original) && isIgnored(ctx, t.source.Root, original) {
		place = original
	}
	return place, place == now
}

func (t *Tree) relink(ctx context.Context, link, from string) error {
	written, err := os.Readlink(link)
	if err != nil {
		return err
	}
	place, right := t.follow(ctx, written, link, from)
	if right {
		return nil
	}
	if err := os.Remove(link); err != nil {
		return err
	}
	return os.Symlink(place, link)
}

// rewriteReplacements points those that name a folder to the right place, and reports whether any needed it.
func (t *Tree) rewriteReplacements(ctx context.Context, all []*modfile.Replace, file, from string) (changed bool) {
	for _, r := range all {
		if r.New.Version != "" {
			continue
		}
		if place, right := t.follow(ctx, r.New.Path, file, from); !right {
			r.Syntax.Token[len(r.Syntax.Token)-1], changed = modfile.AutoQuote(place), true
		}
	}
	return changed
}

func (t *Tree) rewriteModule(ctx context.Context, file, from string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	// A file that does not parse may be test data. If it is not, the go command says what is wrong with it.
	if module, err := modfile.Parse(file, text, keepVersion); err == nil && t.rewriteReplacements(ctx, module.Replace, file, from) {
		return os.WriteFile(file, modfile.Format(module.Syntax), 0o600)
	}
	return nil
}

func keepVersion(_, version string) (string, error) { return version, nil }

// rewriteWorkspace writes the go.work in source to file. It leaves out the modules that the side does not have.
func (t *Tree) rewriteWorkspace(ctx context.Context, source, file, from string) error {
	text, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	work, err := modfile.ParseWork(source, text, keepVersion)
	if err != nil && source == file {
		return nil // as for a go.mod
	} else if err != nil {
		return err
	}
	changed := !t.isVendored(file) && t.rewriteReplacements(ctx, work.Replace, file, from) || source != file
	for _, use := range work.Use {
		switch place, right := t.follow(ctx, use.Path, file, from); {
		case !exists(filepath.Join(place, "go.mod")):
			changed, err = true, work.DropUse(use.Path)
		case !right:
			use.Syntax.Token[len(use.Syntax.Token)-1], changed = modfile.AutoQuote(place), true
		}
	}
	if !changed || err != nil {
		return err
	}
	work.Cleanup()
	return os.WriteFile(file, modfile.Format(work.Syntax), 0o600)
}
