package revision

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// workingTree is the name of the side that the user's files make up.
const workingTree = "the working tree"

// A finder tells what the names of sides stand for.
type finder struct {
	// here is the user's folder, and root the top of its working tree. If there is none, noRoot says why.
	here   repository
	root   string
	noRoot error
}

// FindSides fills in the sides of c from the first one or two arguments, and returns the others. Each is a revision or
// a program. A...B stands for B, or the working tree, against the commit where it left A.
//
// With benchmarks, a second argument that is neither of those is the first of the packages.
func FindSides(ctx context.Context, c *record.Comparison, t trial.Target, args []string) (rest []string, err error) {
	f := finder{here: repository{dir: t.Dir}}
	f.root, f.noRoot = f.here.git(ctx, "rev-parse", "--show-toplevel")
	base, tip, isRange := strings.Cut(args[0], "...")
	switch rest = args[1:]; {
	case isRange && base != "" && !strings.HasSuffix(base, "/") && !f.isProgram(args[0]):
		c.Old, c.New, err = f.fork(ctx, base, tip)
	case len(rest) == 0 || t.Benchmark != nil && f.isPackage(ctx, rest[0]):
		if c.Old, err = f.side(ctx, args[0]); err == nil {
			c.New, err = f.workingTree(ctx)
		}
	default:
		if c.Old, err = f.side(ctx, args[0]); err == nil {
			c.New, err = f.side(ctx, rest[0])
		}
		rest = rest[1:]
	}
	if c.Old.FromSource() || c.New.FromSource() {
		c.Root = f.root
	}
	return rest, err
}

// isPackage reports whether an argument that could be NEW names packages. A word that names nothing is taken for a
// misspelled revision.
func (f finder) isPackage(ctx context.Context, name string) bool {
	if f.isProgram(name) || f.noRoot == nil && f.here.commit(ctx, name) != "" {
		return false
	}
	info, err := os.Stat(trial.InDir(f.here.dir, name))
	first, _, hasSlash := strings.Cut(name, "/")
	if err == nil && info.IsDir() || strings.Contains(name, "...") || hasSlash && strings.Contains(first, ".") {
		return true
	}
	return isImportable(ctx, f.here.dir, name)
}

func (f finder) isProgram(name string) bool {
	info, err := os.Stat(trial.InDir(f.here.dir, name))
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// side returns the program or the revision of that name. It does not guess between the two.
func (f finder) side(ctx context.Context, name string) (record.Side, error) {
	commit := ""
	if f.noRoot == nil {
		commit = f.here.commit(ctx, name)
	}
	switch isProgram := f.isProgram(name); {
	case isProgram && commit != "":
		return record.Side{}, hint.Usage(hint.With(fmt.Errorf("%s is both a program and a revision", shell.Quote(name)),
			"write %s for the program, or %s for the revision", shell.Quote("./"+name), shell.Quote(name+"~0")))
	case isProgram:
		return record.Side{Name: name, Path: trial.InDir(f.here.dir, name)}, nil
	case commit != "":
		return record.Side{Name: name, Commit: commit}, nil
	}
	return record.Side{}, cmp.Or(ctx.Err(), f.explainMissing(ctx, name))
}

func (f finder) workingTree(ctx context.Context) (record.Side, error) {
	if f.noRoot != nil {
		return record.Side{}, hint.Usage(hint.With(fmt.Errorf("NEW is by default the working tree, and there is none: %w", f.noRoot),
			"name two programs, or run gotune in a git repository"))
	}
	return record.Side{Name: workingTree, WorkingTree: true, Commit: f.here.commit(ctx, "HEAD")}, nil
}

// fork returns the commit at which tip left base, and tip. An empty tip is the working tree.
func (f finder) fork(ctx context.Context, base, tip string) (before, after record.Side, err error) {
	if before, err = f.side(ctx, base); err != nil {
		return before, after, err
	}
	if tip == "" {
		after, err = f.workingTree(ctx)
	} else {
		after, err = f.side(ctx, tip)
	}
	if err != nil {
		return before, after, err
	}
	commit, err := f.here.git(ctx, "merge-base", before.Commit, after.Commit)
	if err == nil {
		return record.Side{Name: "the merge base with " + base, Commit: commit}, after, nil
	}
	err = fmt.Errorf("%s and %s have no commit in common", shell.Quote(base), after.Name)
	if f.here.isShallow(ctx) {
		return before, after, f.adviseFetch(ctx, fmt.Errorf("%w in this shallow clone", err), "")
	}
	return before, after, hint.Usage(hint.With(err, "name the two without the dots"))
}

// explainMissing returns the error for a name that is neither a program nor a revision.
func (f finder) explainMissing(ctx context.Context, name string) error {
	quoted := shell.Quote(name)
	info, statErr := os.Stat(trial.InDir(f.here.dir, name))
	before, after, isRange := strings.Cut(name, "..")
	var err error
	switch {
	case statErr == nil && info.IsDir(), strings.HasSuffix(name, "/..."):
		err = hint.With(fmt.Errorf("%s is a folder, not a program or a revision", quoted),
			"name what to compare with first, as in: gotune compare main --bench . ./...")
	case statErr == nil:
		err = hint.With(fmt.Errorf("%s is not executable", quoted), "if it is a program: chmod +x %s", quoted)
	case filepath.IsAbs(name) || strings.HasPrefix(name, "."):
		err = hint.With(fmt.Errorf("there is no program %s", quoted), "check the path, or build it first")
	case f.noRoot != nil:
		err = hint.With(fmt.Errorf("%s is not a program here, and cannot be a revision: %w", quoted, f.noRoot),
			"give a program's path, or run gotune in a git repository")
	case isRange:
		err = hint.With(fmt.Errorf("%s is a range of commits", quoted), "name its two ends: %s", shell.Join([]string{before, cmp.Or(after, "HEAD")}))
	case f.here.commit(ctx, "origin/"+name) != "":
		err = hint.With(fmt.Errorf("there is no local branch %s", quoted), "write %s", shell.Quote("origin/"+name))
	case f.here.isShallow(ctx):
		return f.adviseFetch(ctx, fmt.Errorf("%s is not in this shallow clone", quoted), name)
	default:
		err = fmt.Errorf("%s is neither a program nor a revision", quoted)
		refs, _ := f.here.git(ctx, "for-each-ref", "--count=1000", "--sort=-creatordate", "--format=%(refname:short)")
		if near := hint.Nearest(name, append(strings.Fields(refs), "HEAD")); near != "" {
			err = hint.With(err, "did you mean %s?", shell.Quote(near))
		} else {
			err = hint.With(err, "name a branch, a tag or a commit; if it is a new one, run 'git fetch' first")
		}
	}
	return hint.Usage(err)
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// adviseFetch adds the fetch that gives a shallow clone the named revision, or with no name its history.
func (f finder) adviseFetch(ctx context.Context, err error, name string) error {
	out, _ := f.here.git(ctx, "remote")
	remotes, remote := strings.Fields(out), "origin"
	if len(remotes) > 0 && !slices.Contains(remotes, remote) {
		remote = remotes[0]
	}
	ref := name[:strings.IndexAny(name+"~", "~^@")]
	fetch := []string{"git", "fetch", "--unshallow"}
	// Such a clone follows one branch, so a plain fetch would bring no other.
	switch first, branch, _ := strings.Cut(ref, "/"); {
	case ref == "" || f.here.commit(ctx, ref) != "":
		fetch = append(fetch, remote)
	case slices.Contains(remotes, first):
		fetch = append(fetch, first, "+refs/heads/"+branch+":refs/remotes/"+ref)
	case commitHash.MatchString(ref):
		fetch = append(fetch, remote, "+refs/heads/*:refs/remotes/"+remote+"/*")
	default:
		fetch = append(fetch, "--tags", remote, "+refs/heads/*:refs/remotes/"+remote+"/*")
	}
	return hint.With(hint.With(err, "fetch it: %s", shell.Join(fetch)), "in GitHub Actions, give actions/checkout 'fetch-depth: 0'")
}

// isImportable reports whether the go command knows a package of that name.
func isImportable(ctx context.Context, dir, name string) bool {
	cmd := exec.CommandContext(ctx, "go", "list", "-find", "--", name)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off")
	return cmd.Run() == nil
}
