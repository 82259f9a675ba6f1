// Package toolchain finds the versions of Go that --go names: [Parse] reads the flag, [Find] has the go command fetch
// them, and [Check] tells whether one is still the same on a resume.
package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// Parse reads a list of releases such as 1.24.9, paths of toolchains, and [record.LocalGo].
func Parse(text string) (names []string, err error) {
	offset := 0
	for word := range strings.SplitSeq(text, ",") {
		name := strings.TrimSpace(word)
		if release := strings.TrimPrefix(name, "go"); !record.IsToolchainPath(name) && name != record.LocalGo {
			switch name = release; {
			case !version.IsValid("go"+release) || !strings.HasPrefix(release, "1.") || strings.ContainsAny(release, "-+ "):
				err = hint.With(fmt.Errorf("%q is neither a release of Go nor a path", word), "write it like 1.24.9, ./goroot, or %s for the go on the PATH", record.LocalGo)
			case version.Compare("go"+release, "go1.21") < 0:
				err = hint.With(fmt.Errorf("the go command cannot fetch Go %s, which is older than 1.21", release), "install it from https://go.dev/dl, and give its path")
			case version.Lang("go"+release) == "go"+release:
				err = hint.With(fmt.Errorf("%s is a version of the language, not a release", release), "name one release, such as %s.0", release)
			}
		}
		if err == nil && slices.Contains(names, name) {
			err = hint.With(fmt.Errorf("%s is given twice", name), "remove one of them")
		}
		if err != nil {
			return nil, hint.Usage(hint.At(err, text, offset))
		}
		names, offset = append(names, name), offset+len(word)+1
	}
	return names, nil
}

// Find finds each of the named toolchains, and has the go command fetch the releases that it lacks.
func Find(ctx context.Context, names []string, progress func(string)) ([]record.Toolchain, error) {
	var found []record.Toolchain
	for _, name := range names {
		progress("Finding Go " + name)
		t, err := find(ctx, name)
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	return found, nil
}

func find(ctx context.Context, name string) (record.Toolchain, error) {
	command, choice, next := "go", "go"+name, "see it for yourself: GOTOOLCHAIN=go"+name+" go version"
	switch {
	case name == record.LocalGo:
		choice, next = "local", "see it for yourself: go version"
	case record.IsToolchainPath(name):
		path, err := expand(name)
		if err != nil {
			return record.Toolchain{}, err
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, "bin", "go")
		}
		command, choice, next = path, "local", "give a toolchain's folder, the one that holds bin/go, or that command itself"
	}
	cmd := exec.CommandContext(ctx, command, "env", "GOROOT", "GOVERSION")
	var said bytes.Buffer
	// No go.mod or go.work has a say in this, nor a GOROOT that is another toolchain's.
	cmd.Dir, cmd.Stderr, cmd.Env = os.TempDir(), &said, append(os.Environ(), "GOTOOLCHAIN="+choice, "GOWORK=off")
	if record.IsToolchainPath(name) {
		cmd.Env = append(cmd.Env, "GOROOT=")
	}
	out, err := cmd.Output()
	root, release, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	switch {
	case ctx.Err() != nil:
		return record.Toolchain{}, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		next = "install Go from https://go.dev/dl, or give --go the path of a toolchain"
	case err != nil && said.Len() > 0:
		err = errors.New(strings.ReplaceAll(strings.TrimSpace(said.String()), "\n", "\n    "))
	case err == nil && (release == "" || !filepath.IsAbs(root)):
		err, next = errors.New("it does not tell its version"), "use Go 1.16 or later"
	case err == nil && choice != "local" && strings.Fields(release)[0] != choice:
		err, next = fmt.Errorf("the go command stayed at %s", release), "switching takes Go 1.21 or later; or give the path of the toolchain"
	}
	if err != nil {
		return record.Toolchain{}, hint.With(fmt.Errorf("cannot get the toolchain %s: %w", name, err), "%s", next)
	}
	return record.Toolchain{Name: name, Version: release, Root: root}, nil
}

// expand makes a path absolute. A shell leaves a ~ after a comma as it is.
func expand(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return filepath.Abs(path)
}

// Check reports whether a stored toolchain is still where and what it was.
func Check(ctx context.Context, was record.Toolchain) error {
	now, err := find(ctx, was.Root)
	if err == nil && now.Version != was.Version {
		err = hint.With(fmt.Errorf("the toolchain %s was %s, and is now %s", was.Name, was.Version, now.Version), "start a new sweep")
	}
	return err
}
