package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/internal/gcmodel"
)

const mib = 1 << 20

// A run is what was measured of the subject, in bytes.
type run struct {
	Live, Stacks, Outside, Peak, Allocated, Cycles float64 // as the subject saw them

	scanned, globals float64 // the two kinds of root
	floating         float64 // allocated during a cycle: the upper quartile
}

func (r run) process() gcmodel.Process {
	return gcmodel.Process{
		Live: r.Live, Roots: r.scanned + r.globals, Globals: r.globals, Stacks: r.Stacks, Floating: r.floating,
		Outside: max(r.Outside, gcmodel.LeastOutside),
	}
}

// build compiles the subject in a module of its own, since an old toolchain cannot read this one's go.mod.
func build(dir, toolchain, tags string) (string, error) {
	source := filepath.Join(dir, "source")
	if _, err := os.Stat(source); err != nil {
		if err := os.CopyFS(source, subject); err != nil {
			return "", err
		}
		if err := os.WriteFile(filepath.Join(source, "go.mod"), []byte("module subject\n\ngo 1.19\n"), 0o600); err != nil {
			return "", err
		}
	}
	binary := filepath.Join(dir, toolchain+tags)
	cmd := exec.Command("go", "build", "-tags", tags, "-o", binary, "./subject")
	cmd.Dir, cmd.Stderr = source, os.Stderr
	// Go 1.19's index of packages fails on a toolchain that lies in the module cache.
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN="+toolchain, "GOWORK=off", "CGO_ENABLED=0", "GODEBUG=goindex=0")
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("building the subject with %s: %w", toolchain, err)
	}
	return binary, nil
}

var cycleLine = regexp.MustCompile(`(?m)(\d+)->(\d+)->\d+ MB, \d+ MB goal, (\d+) MB stacks, (\d+) MB globals, \d+ P$`)

func measure(binary string, sh shape, s setting, span time.Duration) (run, error) {
	cmd := exec.Command(binary, append(strings.Fields(sh.args), "-for", span.String())...)
	cmd.Env = []string{
		"GODEBUG=gctrace=1", "GOMAXPROCS=" + strconv.Itoa(sh.procs), "GOGC=" + orOff(s.percent, ""), "GOMEMLIMIT=" + orOff(s.limit, "MiB"),
	}
	var trace bytes.Buffer
	cmd.Stderr = &trace
	out, err := cmd.Output()
	if err != nil {
		return run{}, fmt.Errorf("%s: %w\n%s", sh.name, err, &trace)
	}
	var r run
	if err := json.Unmarshal(out, &r); err != nil {
		return run{}, err
	}
	cycles := cycleLine.FindAllStringSubmatch(trace.String(), -1)
	if r.Cycles == 0 || len(cycles) == 0 {
		return run{}, fmt.Errorf("%s had no collection in %v: raise -for", sh.name, span)
	}
	var floating []float64
	for _, cycle := range cycles[max(len(cycles)-int(r.Cycles), 0):] {
		size := func(i int) float64 {
			n, _ := strconv.ParseFloat(cycle[i], 64) // the pattern lets only digits through
			return n * mib
		}
		floating = append(floating, size(2)-size(1))
		r.scanned, r.globals = size(3), size(4)
	}
	slices.Sort(floating)
	r.floating = floating[len(floating)*3/4]
	return r, nil
}

func orOff(value float64, unit string) string {
	if value == 0 {
		return "off"
	}
	return strconv.FormatFloat(value, 'f', -1, 64) + unit
}
