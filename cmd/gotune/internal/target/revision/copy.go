package revision

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// A Source is a git working tree that sides are copied from.
type Source struct {
	// Root is its top folder.
	Root string
	// Store is gotune's own folder. If it lies within Root, it is left out.
	Store string
}

// A Tree is the copy of a side's source.
type Tree struct {
	// Root is the copy's top folder, and Digest a SHA-256 of the side's files.
	Root, Digest string
	// Env holds the variables that keep a build from finding the user's workspace or repository in place of the copy.
	Env []string

	source Source
}

// Copy writes a side's source into a new folder within dir, for a build that begins in the copy of the folder here.
//
// The working tree is the files that git tracks or could track. What git ignores is part of neither side, except
// for go.work and the files in testdata, which both get.
func (s Source) Copy(ctx context.Context, side record.Side, here, dir string) (*Tree, error) {
	t := &Tree{Root: filepath.Join(dir, "src"), source: s}
	if err := os.MkdirAll(t.Root, 0o700); err != nil {
		return nil, err
	}
	into, err := os.OpenRoot(t.Root) // no link in the source can lead a write out of the copy
	if err != nil {
		return nil, err
	}
	defer into.Close()
	index := filepath.Join(dir, "index")
	if side.WorkingTree {
		err = s.copyFiles(ctx, into, ".", index)
	} else {
		err = checkOut(ctx, repository{dir: s.Root}, side.Commit, t.Root, index)
	}
	if err == nil {
		err = s.copyShared(ctx, into)
	}
	if err == nil {
		t.Digest, err = Digest(t.Root)
	}
	if err == nil {
		err = t.relocate(ctx, here)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot copy %s: %w", side.Describe(), err)
	}
	return t, nil
}

// checkOut writes a commit into dest, with its submodules. Unlike git archive it leaves out nothing that is marked
// export-ignore, and unlike git worktree it writes only to dest and to an index file of its own.
func checkOut(ctx context.Context, repo repository, commit, dest, index string) error {
	gitDir, err := repo.git(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	if _, err := detached(gitDir, dest, "GIT_INDEX_FILE="+index).git(ctx, "read-tree", "--reset", "-u", commit); err != nil {
		return err
	}
	if err := os.Remove(index); err != nil {
		return err
	}
	entries, err := repo.list(ctx, "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		about, name, _ := strings.Cut(entry, "\t")
		if pinned, isSubmodule := strings.CutPrefix(about, submoduleMode+" commit "); isSubmodule {
			if err := checkOutSubmodule(ctx, repo, gitDir, name, pinned, dest, index); err != nil {
				return err
			}
		}
	}
	return nil
}

// submoduleMode is the mode of a submodule in a tree or an index.
const submoduleMode = "160000"

// checkOutSubmodule writes repo's submodule of that name, at the pinned commit, into its place below dest.
func checkOutSubmodule(ctx context.Context, repo repository, gitDir, name, pinned, dest, index string) error {
	sub, found := findSubmodule(repo, gitDir, name)
	if !found {
		return nil // the user builds without it too
	}
	if sub.commit(ctx, pinned) == "" {
		return hint.With(fmt.Errorf("its submodule %s is at %.10s, which has not been fetched", name, pinned),
			"fetch it: %s", shell.Join([]string{"git", "-C", sub.dir, "--work-tree=.", "fetch", "origin", pinned}))
	}
	return checkOut(ctx, sub, pinned, filepath.Join(dest, name), index)
}

// findSubmodule returns the repository of the submodule at that path: its checkout, or else what git has kept of one
// that has since been removed.
func findSubmodule(repo repository, gitDir, name string) (repository, bool) {
	if checkout := filepath.Join(repo.dir, name); exists(filepath.Join(checkout, ".git")) {
		return repository{dir: checkout}, true
	}
	kept := filepath.Join(gitDir, "modules", name)
	return detached(kept, kept), exists(filepath.Join(kept, "HEAD"))
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// copyFiles copies the working tree of the repository in the folder sub, and those of the repositories within it.
func (s Source) copyFiles(ctx context.Context, into *os.Root, sub, index string) error {
	names, err := repository{dir: filepath.Join(s.Root, sub)}.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	for _, name := range slices.Compact(names) { // a file with a conflict is listed for each stage
		name = path.Join(sub, name)
		if s.isBehindLink(name) {
			continue
		}
		if info, statErr := os.Lstat(filepath.Join(s.Root, name)); statErr == nil && info.IsDir() && exists(filepath.Join(s.Root, name, ".git")) {
			err = s.copyFiles(ctx, into, name, index)
		} else {
			err = s.copyFile(into, name)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return s.copyAbsent(ctx, into, sub, index)
}

// copyAbsent adds what git has left out of the folder sub, and does not count as deleted: the files beyond a sparse
// checkout, and the submodules that are not checked out. A commit's copy has them too.
func (s Source) copyAbsent(ctx context.Context, into *os.Root, sub, index string) error {
	repo, dest := repository{dir: filepath.Join(s.Root, sub)}, filepath.Join(into.Name(), sub)
	entries, err := repo.list(ctx, "ls-files", "-z", "-t", "--stage")
	if err != nil {
		return err
	}
	var absent []string
	for _, entry := range entries {
		tag, entry, _ := strings.Cut(entry, " ")
		_, name, _ := strings.Cut(entry, "\t")
		file := filepath.Join(repo.dir, name)
		isSparse := tag == "S" && !exists(file)
		isEmpty := strings.HasPrefix(entry, submoduleMode) && exists(file) && !exists(filepath.Join(file, ".git"))
		if (isSparse || isEmpty) && !s.isBehindLink(path.Join(sub, name)) {
			absent = append(absent, entry)
		}
	}
	if len(absent) == 0 {
		return nil
	}
	gitDir, err := repo.git(ctx, "rev-parse", "--absolute-git-dir")
	if err := errors.Join(err, into.MkdirAll(sub, 0o700)); err != nil {
		return err
	}
	own := detached(gitDir, dest, "GIT_INDEX_FILE="+index)
	if _, err := own.feed(ctx, strings.Join(absent, "\x00")+"\x00", "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	_, err = own.git(ctx, "checkout-index", "--all", "--force")
	err = errors.Join(err, os.Remove(index))
	for _, entry := range absent {
		about, name, _ := strings.Cut(entry, "\t")
		if words := strings.Fields(about); err == nil && words[0] == submoduleMode {
			err = checkOutSubmodule(ctx, repo, gitDir, name, words[1], dest, index)
		}
	}
	return err
}

// isBehindLink reports whether a link has taken the place of one of a file's folders. To git, the file is then deleted.
func (s Source) isBehindLink(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(s.Root, dir)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return true
		}
	}
	return false
}

// copyShared adds the files that belong to the user's machine and to no revision, where the side has their folder.
func (s Source) copyShared(ctx context.Context, into *os.Root) error {
	repo := repository{dir: s.Root}
	workspaces, err := repo.list(ctx, "ls-files", "-z", "--others", "--", ":(glob)**/go.work", ":(glob)**/go.work.sum")
	if err != nil {
		return err
	}
	data, err := repo.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ":(glob)**/testdata/**", ":(glob)**/testdata")
	if err != nil {
		return err
	}
	for _, name := range append(workspaces, data...) {
		owner, _, isData := strings.Cut("/"+name+"/", "/testdata/")
		if !isData {
			owner = path.Dir(name)
		}
		_, noOwner := into.Stat(path.Join(".", owner))
		if _, absent := into.Lstat(name); noOwner == nil && errors.Is(absent, fs.ErrNotExist) {
			if err := errors.Join(s.copyFile(into, name), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyFile copies a regular file or a link. It passes over anything else, and over a file that has been deleted.
func (s Source) copyFile(into *os.Root, name string) error {
	from := filepath.Join(s.Root, name)
	info, err := os.Lstat(from)
	_, inStore := within(s.Store, from)
	if _, holdsRoot := within(s.Store, s.Root); err != nil || inStore && !holdsRoot {
		return nil
	}
	isLink := info.Mode()&fs.ModeSymlink != 0
	if !isLink && !info.Mode().IsRegular() {
		return nil
	}
	if err := into.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if isLink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return into.Symlink(target, name)
	}
	in, err := os.Open(from)
	if err != nil {
		return hint.With(err, "if it is not part of the source, have git ignore it")
	}
	defer in.Close()
	out, err := into.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// within returns the path that leads from folder down to name, if there is one.
func within(folder, name string) (string, bool) {
	rest, err := filepath.Rel(folder, name)
	return rest, err == nil && filepath.IsLocal(rest)
}

// Digest returns a SHA-256 of the names and contents of the files below dir, or "" if there is no such folder.
func Digest(dir string) (string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", nil
	}
	hash, files := sha256.New(), os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !entry.Type().IsRegular() {
			target, _ := fs.ReadLink(files, name) // empty if it is no link
			fmt.Fprintf(hash, "%q -> %q\n", name, target)
			return nil
		}
		f, err := files.Open(name)
		if err != nil {
			return err
		}
		defer f.Close()
		size, err := io.Copy(hash, f)
		fmt.Fprintf(hash, "%q %d\n", name, size)
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}
