// Package builder compiles the program that the lab's studies measure. Its source is embedded from ./workloads.
//
// Call [Build] once for each toolchain of a study. It is apart from package lab so that reports can use a study's
// conclusions without depending on code that starts processes.
package builder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

//go:embed workloads/channels.go workloads/goroutines.go workloads/main.go workloads/parallel.go
//go:embed workloads/parser.go workloads/series.go workloads/toolchain.go
var embedded embed.FS

// Language is the oldest version of Go that the workloads are written for.
const Language = "1.16"

// Build returns the path of the workloads' program as t compiles it. It is kept below dir, and built only once.
// If warmup names a workload, Build runs that one to fill the build cache.
func Build(ctx context.Context, t record.Toolchain, dir, warmup string, progress func(string)) (string, error) {
	// The go line decides the runtime's defaults, such as whether it heeds a quota. Each toolchain gets its own.
	line := strings.TrimPrefix(language(t), "go")
	if line == "" {
		return "", hint.With(fmt.Errorf("cannot tell which Go %q is", t.Version), "use a release, or a toolchain built from Go's repository")
	}
	files, err := module(t, line)
	if err != nil {
		return "", err
	}
	// fmt prints a map in the order of its keys.
	name := fmt.Sprintf("go%s-%.6x", line, sha256.Sum256(fmt.Append(nil, t.Version, files)))
	binary, err := filepath.Abs(filepath.Join(dir, name, "lab"))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(binary); err != nil {
		progress("Building the workloads with " + t.Version)
		if err := compile(ctx, t, files, binary); err != nil {
			return "", err
		}
	}
	if warmup == "" {
		return binary, nil
	}
	progress("Filling the build cache of " + t.Version)
	return binary, run(ctx, exec.CommandContext(ctx, binary, warmup), "cannot fill the build cache of "+t.Version)
}

// language returns the version of the language that t has, like go1.26, or "" if its version does not tell.
func language(t record.Toolchain) string {
	release, _, _ := strings.Cut(strings.TrimPrefix(t.Version, "devel "), " ")
	return version.Lang(release)
}

// module returns the files of the workloads' module by name.
func module(t record.Toolchain, line string) (map[string]string, error) {
	files := map[string]string{
		"go.mod":    "module lab\n\ngo " + line + "\n",
		"goroot.go": "package main\n\nfunc init() { goroot = " + strconv.Quote(t.Root) + " }\n",
	}
	paths, err := fs.Glob(embedded, "workloads/*.go")
	for i := 0; i < len(paths) && err == nil; i++ {
		var text []byte
		text, err = embedded.ReadFile(paths[i])
		files[filepath.Base(paths[i])] = string(text)
	}
	return files, err
}

// compile writes the binary whole or not at all, so that several processes may build it at once.
func compile(ctx context.Context, t record.Toolchain, files map[string]string, binary string) error {
	if err := os.MkdirAll(filepath.Dir(binary), 0o700); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(binary), "build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(scratch, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	cmd := exec.CommandContext(ctx, filepath.Join(t.Root, "bin", "go"), "build", "-o", "lab", ".")
	// What the user has set for builds of their own would change the study, unseen. GOENV=off covers their
	// 'go env -w'.
	cmd.Dir, cmd.Env = scratch, append(os.Environ(),
		"GOROOT="+t.Root, "GOTOOLCHAIN=local", "GOENV=off", "GOFLAGS=", "GOEXPERIMENT=", "GOOS=", "GOARCH=", "GOAMD64=",
		"GOWORK=off", "GO111MODULE=on", "GOPROXY=off", "CGO_ENABLED=0")
	if version.Compare(language(t), "go1.18") >= 0 {
		cmd.Env = append(cmd.Env, "GOFLAGS=-buildvcs=false") // a home folder may be a repository
	}
	if err := run(ctx, cmd, t.Version+" cannot build the workloads"); err != nil {
		return hint.With(err, "they need Go %s or later", Language)
	}
	return os.Rename(filepath.Join(scratch, "lab"), binary)
}

func run(ctx context.Context, cmd *exec.Cmd, what string) error {
	out, err := cmd.CombinedOutput()
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s: %w\n%s", what, err, bytes.TrimSpace(out))
}
