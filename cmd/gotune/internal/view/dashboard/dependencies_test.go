package dashboard_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// A dependency is a package as go list describes it.
type dependency struct {
	ImportPath, Dir  string
	Standard         bool
	Imports, GoFiles []string
}

// dependencies returns this package, and all that it imports directly or through others.
func dependencies(t *testing.T) (all []dependency) {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,Standard,Imports,GoFiles", ".")
	list.Stderr = t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var d dependency
		if err := decoder.Decode(&d); err != nil {
			t.Fatal(err)
		}
		all = append(all, d)
	}
	return all
}

// An upload may hold any command, so nothing that the server depends on may be able to run one.
func TestServerRunsNothing(t *testing.T) {
	// These two wrap the whole of C's library and of the system calls. What matters is that nobody calls the wrappers
	// that start a process.
	wrappers := []string{"modernc.org/libc", "golang.org/x/sys/unix"}
	calls := []string{
		"os.StartProcess(", "syscall.StartProcess(", "syscall.ForkExec(", "syscall.Exec(", "unix.Exec(",
		"libc.Xsystem(", "libc.Xpopen(", "libc.Xfork(", "libc.Xexec", "libc.Xposix_spawn",
	}
	// Of the targets, only package metric is allowed: it reads numbers from text.
	runner := regexp.MustCompile(`/cmd/gotune/internal/(backend|engine|target|cli|study/lab/builder)(/|$)`)
	pure := regexp.MustCompile(`/target/metric$`)

	all := dependencies(t)
	if !slices.ContainsFunc(all, func(d dependency) bool { return d.ImportPath == "modernc.org/sqlite/lib" }) {
		t.Fatal("the list lacks SQLite, so it does not hold the indirect dependencies")
	}
	for _, d := range all {
		if d.Standard || slices.Contains(wrappers, d.ImportPath) {
			continue
		}
		for _, path := range d.Imports {
			if path == "os/exec" || path == "plugin" || path == "net/http/cgi" || runner.MatchString(path) && !pure.MatchString(path) {
				t.Errorf("%s imports %s", d.ImportPath, path)
			}
		}
		for _, name := range d.GoFiles {
			source, err := os.ReadFile(filepath.Join(d.Dir, name))
			if err != nil {
				t.Fatal(err)
			}
			for _, call := range calls {
				if bytes.Contains(source, []byte(call)) {
					t.Errorf("%s/%s calls %s", d.ImportPath, name, call)
				}
			}
		}
	}
}
