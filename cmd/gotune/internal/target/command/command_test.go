//go:build unix

package command_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	_ "github.com/gotune/gotune/cmd/gotune/internal/target/builtin"
)

// told returns all that the user is told of an error.
func told(err error) string { return fmt.Sprint(err, "\n", strings.Join(hint.Steps(err), "\n")) }

func write(t *testing.T, name, text string, mode os.FileMode) {
	if err := os.WriteFile(name, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func TestCommandMistakes(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "app", "#!/bin/sh\n", 0o755)
	write(t, "data", "#!/bin/sh\n", 0o644)
	write(t, "main.go", "package main\n", 0o644)
	write(t, "bare", "echo hi\n", 0o755)
	write(t, "dos", "#!/bin/sh\r\n", 0o755)
	write(t, "orphan", "#!/no/such/shell\n", 0o755)
	for want, bad := range map[string]trial.Target{
		"put it after --":             {},
		"check the spelling":          {Command: []string{"no-such-program"}},
		"write ./app":                 {Command: []string{"app"}},
		"chmod +x ./data":             {Command: []string{"./data"}},
		"go build -o app ./main.go":   {Command: []string{"main.go"}},
		"sh -c 'cat a | wc'":          {Command: []string{"cat a | wc"}},
		"in front of gotune":          {Command: []string{"GOGC=50", "./app"}},
		"own flags go before":         {Command: []string{"--runs", "5"}},
		"no #! line":                  {Command: []string{"./bare"}},
		"Unix line endings":           {Command: []string{"./dos"}},
		"interpreter /no/such/shell":  {Command: []string{"./orphan"}},
		"cannot read the input":       {Command: []string{"./app"}, Stdin: "nothing"},
		"is a folder":                 {Command: []string{"./app"}, Stdin: "."},
		"/dev/zero cannot be read af": {Command: []string{"./app"}, Stdin: "/dev/zero"},
	} {
		_, err := target.Prepare(t.Context(), bad, target.Options{})
		if !hint.IsUsage(err) || !strings.Contains(told(err), want) {
			t.Errorf("%+v: got %s\nwant a usage error with %q", bad, told(err), want)
		}
	}

	late := trial.Target{Command: []string{"./built"}, Stdin: "made", Prepare: "make"}
	if p, err := target.Prepare(t.Context(), late, target.Options{}); err != nil || len(p.Warnings) != 1 {
		t.Errorf("files that the prepare command may make: got %+v, %v", p, err)
	}
}

func TestCommandIsReadButNotRun(t *testing.T) {
	t.Chdir(t.TempDir())
	const script = "#!/bin/sh\ntouch ran\n"
	write(t, "app-v1", script, 0o755)
	p, err := target.Prepare(t.Context(), trial.Target{Command: []string{"./app-{V}"}}, target.Options{Settings: space.Settings{"V": "v1"}})
	if err != nil {
		t.Fatal(err)
	}
	here, _ := os.Getwd()
	want := trial.Program{Path: filepath.Join(here, "app-v1"), Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(script)))}
	if p.Program != want || p.Target.Dir != here || p.Target.Command[0] != "./app-{V}" {
		t.Errorf("got %+v, want %+v in %s", p, want, here)
	}
	if _, err := os.Stat("ran"); err == nil {
		t.Error("the command was run")
	}
}

func TestARelativeFolderOnThePathIsNotSearched(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	write(t, "app", "#!/bin/sh\n", 0o755)
	for path, want := range map[string]bool{dir: true, ".": false, ":": false} {
		if found, err := target.Find("app", dir, space.Settings{"PATH": path}); (err == nil) != want {
			t.Errorf("PATH=%s: got %q, %v", path, found, err)
		}
	}
}

func TestBuildInfo(t *testing.T) {
	self, _ := os.Executable()
	for godebug, aware := range map[string]bool{"": true, "containermaxprocs=0": false} {
		p, err := target.Prepare(t.Context(), trial.Target{Command: []string{self}}, target.Options{Settings: space.Settings{"GODEBUG": godebug}})
		if err != nil || !strings.HasPrefix(runtime.Version(), p.Program.GoVersion) || p.Program.GoVersion == "" || p.Program.ContainerAware != aware {
			t.Errorf("GODEBUG=%s: got %+v, %v", godebug, p, err)
		}
	}
}

func TestKnobsReachTheCompiler(t *testing.T) {
	for line, want := range map[string]string{
		"go run .": "go build -o app", "go -C x test -bench .": "--bench", "go build ./...": "only if the build",
		"env A=1 go run .": "go build -o app", "go version": "", "echo go run": "",
	} {
		p, err := target.Prepare(t.Context(), trial.Target{Command: strings.Fields(line)}, target.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(p.Warnings, ""); !strings.Contains(got, want) || strings.Contains(got, "compiler") != (want != "") {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestRepeatPastes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "it's here")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "my input"), "input", 0o644)
	command := trial.Target{Command: []string{"sh", "-c", `printf '%s|' "$MODE" "$1" "${N-unset}"; cat`, "sh", "$(x) {N}"}, Dir: dir, Stdin: "my input"}
	line := command.Repeat(space.Settings{"MODE": "a 'b'", "N": "4"})
	if out, err := exec.Command("sh", "-c", line).CombinedOutput(); string(out) != "a 'b'|$(x) 4|unset|input" {
		t.Errorf("%s\nprinted %q, %v", line, out, err)
	}

	here, _ := os.Getwd()
	if got := (trial.Target{Command: []string{"./app"}, Dir: here}).Repeat(space.Settings{"GOGC": "400"}); got != "GOGC=400 ./app" {
		t.Errorf("got %s", got)
	}
	bench := trial.Target{Command: []string{"/tmp/x.test"}, Dir: "/elsewhere", Benchmark: &trial.Benchmark{Pattern: "Parse$", Package: "go/parser", Dir: here}}
	const want = `go test -run '^$' -bench 'Parse$' -benchmem -exec 'env GOGC=400 "MODE=a b"' go/parser`
	if got := bench.Repeat(space.Settings{"GOGC": "400", "MODE": "a b"}); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
