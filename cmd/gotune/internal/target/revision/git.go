// Package revision finds the two sides of a comparison, and copies their source out of a git repository.
//
// [FindSides] tells revisions from programs, and [Source.Copy] writes a side's source into a folder. They use the user's git,
// and only read the repository: there is no worktree, stash or lock that a kill could leave behind.
package revision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// A repository is a folder in which to run git, and the variables that git needs there.
type repository struct {
	dir string
	env []string
}

// detached returns the repository in gitDir, with workTree in place of any that it has been told of.
func detached(gitDir, workTree string, env ...string) repository {
	return repository{workTree, append(env, "GIT_DIR="+gitDir, "GIT_WORK_TREE="+workTree)}
}

// readOnly switches off the settings by which git would write into the repository, run the user's hooks, or leave
// files out.
var readOnly = []string{
	"--no-optional-locks", "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "index.sparse=false",
	"-c", "core.fsmonitor=false", "-c", "core.hooksPath=" + os.DevNull, "-c", "submodule.recurse=false",
}

// Environ returns the environment without the variables by which a git hook points git at its own repository.
func Environ() []string {
	local := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY"}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(local, name)
	})
}

// git returns what a git command prints, without its last newline.
func (r repository) git(ctx context.Context, args ...string) (string, error) {
	return r.feed(ctx, "", args...)
}

// feed is git with a text on the command's stdin.
func (r repository) feed(ctx context.Context, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(readOnly, args)...)
	var said bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = r.dir, append(Environ(), r.env...), &said
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return "", hint.With(errors.New("git is not on the PATH"), "install it, or compare two built programs")
	case err != nil && said.Len() > 0:
		return "", fmt.Errorf("git says: %s", strings.ReplaceAll(strings.TrimSpace(said.String()), "\n", "\n    "))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// list returns the entries that a git command prints with -z.
func (r repository) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.git(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// commit returns the whole hash of the commit that name stands for, or "" if the repository has none.
func (r repository) commit(ctx context.Context, name string) string {
	// In one step, a suffix would become part of a name like :/text.
	object, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
	if err != nil || strings.HasPrefix(object, "^") {
		return ""
	}
	hash, err := r.git(ctx, "rev-parse", "--verify", "--quiet", object+"^{commit}")
	if err != nil {
		return ""
	}
	return hash
}

func (r repository) isShallow(ctx context.Context) bool {
	out, _ := r.git(ctx, "rev-parse", "--is-shallow-repository") // if git cannot tell, the advice is just less exact
	return out == "true"
}

// isIgnored reports whether git ignores a place in the working tree at root.
func isIgnored(ctx context.Context, root, place string) bool {
	_, err := repository{dir: root}.git(ctx, "check-ignore", "--quiet", "--", place)
	return err == nil
}
