package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// goroot is the toolchain that built this program. gotune adds a file that sets it; without that, the go on the PATH serves.
var goroot string

// A workshop runs the go command in a scratch folder. GOMAXPROCS reaches the command, which starts that many
// compilers, and each of those too.
type workshop struct {
	dir string
	env []string
}

func inWorkshop(do func(workshop) error) error {
	dir, err := os.MkdirTemp("", "gotune-lab-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return do(workshop{dir, append(os.Environ(),
		"GOROOT="+goroot, "GOTOOLCHAIN=local", "GOFLAGS=-buildmode=default", "GOWORK=off", "GOPROXY=off", "CGO_ENABLED=0", "GOCACHEPROG=")})
}

func (w workshop) run(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	if goroot != "" {
		cmd = exec.Command(filepath.Join(goroot, "bin", "go"), args...)
	}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = w.dir, w.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", args[0], err, stderr.Bytes())
	}
	return out, nil
}

// leaves are packages that do not import the runtime, which alone takes many seconds to compile.
var leaves = []string{"container/list", "container/ring", "math", "math/bits", "math/cmplx", "unicode", "unicode/utf16", "unicode/utf8"}

func build(m *meter, size []int) error {
	packages := leaves
	if size[0] > 1 {
		packages = []string{"std"}
	}
	return inWorkshop(func(w workshop) error {
		cache := filepath.Join(w.dir, "cache")
		w.env = append(w.env, "GOCACHE="+cache)
		m.start()
		if _, err := w.run(append([]string{"build"}, packages...)...); err != nil {
			return err
		}
		m.stop(1)
		made, err := filepath.Glob(filepath.Join(cache, "*", "*-d"))
		if err == nil && len(made) < len(leaves) {
			err = fmt.Errorf("the build left only %d files in its cache", len(made))
		}
		return err
	})
}

func list(m *meter, size []int) error {
	return inWorkshop(func(w workshop) error {
		for i := 0; i < size[0]; i++ {
			m.start()
			out, err := w.run("list", "-json", "std")
			if err != nil {
				return err
			}
			m.stop(1)
			if !bytes.Contains(out, []byte(`"ImportPath": "unsafe"`)) {
				return fmt.Errorf("the list of %d bytes lacks the package unsafe", len(out))
			}
		}
		return nil
	})
}

// pkg is the package whose tests are compiled.
const pkg = "html/template"

func warm(m *meter, _ []int) error {
	return inWorkshop(func(w workshop) error {
		m.start()
		_, err := w.run("list", "-export", "-test", pkg)
		m.stop(1)
		return err
	})
}

// compileTest compiles and links one package's tests, with what they import already in the cache.
func compileTest(m *meter, size []int) error {
	if err := warm(new(meter), nil); err != nil {
		return err
	}
	return inWorkshop(func(w workshop) error {
		for i := 0; i < size[0]; i++ {
			binary := filepath.Join(w.dir, fmt.Sprint("test", i, ".exe"))
			// A flag that changes nothing, with a new value each time, keeps the package itself out of the cache.
			fresh := fmt.Sprint("-gcflags=-D=/", time.Now().UnixNano())
			m.start()
			if _, err := w.run("test", "-c", "-vet=off", fresh, "-o", binary, pkg); err != nil {
				return err
			}
			m.stop(1)
			if out, err := exec.Command(binary, "-test.list=TestEscape").Output(); !bytes.Contains(out, []byte("TestEscape")) {
				return fmt.Errorf("the test binary does not list its tests: %v", fmt.Sprint(err))
			}
		}
		return nil
	})
}
