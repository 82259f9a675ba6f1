package config

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

func TestEveryFlagOfGoTestIsKnown(t *testing.T) {
	for _, topic := range []string{"build", "test", "testflag"} {
		help, err := exec.Command("go", "help", topic).Output()
		flags := regexp.MustCompile(`(?m)^\t-(\w+)( .*)?$`).FindAllStringSubmatch(string(help), -1)
		if err != nil || len(flags) == 0 {
			t.Fatalf("go help %s lists no flags: %v", topic, err)
		}
		for _, m := range flags {
			switch f, known := goFlags[m[1]]; {
			case !known:
				t.Errorf("go help %s has -%s", topic, m[1])
			case f.instead == "" && (f.Type == Switch) != (m[2] == ""):
				t.Errorf("go help %s has %q, which is not read so", topic, m[0])
			}
		}
	}
}

func TestBuildFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"-tags a,b --race -buildvcs=false":   "-tags=a,b -race -buildvcs=false",
		"[-ldflags, -s -w, -gcflags=all=-N]": "'-ldflags=-s -w' -gcflags=all=-N",
		"-C a -run XXX -benchmem -p 1 -C b":  "-C=b -p=1",
		"-tags ''":                           "-tags=",
	} {
		if got := plan(t, "bench: .\nbuild_flags: "+text).Target.Benchmark.BuildFlags; got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}

	// A flag's path is named from here, though the go command runs in the file's dir.
	here, _ := os.Getwd()
	if err := os.Mkdir("sub", 0o700); err != nil {
		t.Fatal(err)
	}
	got := plan(t, "bench: .\ndir: sub\nbuild_flags: -modfile a.mod", "build-flags=-pgo off -pgo cpu.pprof").Target.Benchmark.BuildFlags
	if want := "-modfile=a.mod -pgo=off -pgo=" + filepath.Join(here, "cpu.pprof"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	for text, want := range map[string]string{
		"-tgas x":     "did you mean tags?",
		"-tags":       "-tags has no value",
		"-tags a b":   `"b" is not a flag`,
		"-cpu 1,2":    "--knob GOMAXPROCS=",
		"-short":      "go test -c",
		"-tags $TAGS": "no shell reads",
		"-tags a\nknobs: {GOFLAGS: [-tags=b, -tags=c]}": "would override",
	} {
		_, err := draft("bench: .\nbuild_flags: " + text)
		if got := fmt.Sprint(err, hint.Steps(err)); !strings.HasPrefix(got, "gotune.yaml:2:14: ") || !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestCompilerVariablesReachTheBuild(t *testing.T) {
	t.Chdir(t.TempDir())
	p := plan(t, "bench: .\nknobs: {CGO_CFLAGS: [-O2, -O3], GORISCV64: [rva20u64, rva22u64], GODEBUG: [a=1, a=2]}")
	if got := strings.Join(p.Target.Rebuild, " "); got != "CGO_CFLAGS GORISCV64" {
		t.Errorf("got %s", got)
	}
}
