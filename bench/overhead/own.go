//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const ownTarget = 64 * space.MiB

// own builds gotune, and reads its peak RSS during whole experiments.
func own() error {
	dir, err := os.MkdirTemp("", "overhead")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "gotune")
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/gotune/gotune/cmd/gotune").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	many := []string{"--runs", "300"}
	for _, name := range "ABCDEF" {
		many = append(many, "--knob", string(name)+"=1..1000")
	}
	var missed error
	fmt.Println("\ngotune's own peak RSS, in MiB")
	for _, e := range []struct {
		name string
		args []string
	}{
		{"the defaults", []string{"--", "sleep", "0.02"}},
		{"6 knobs, 300 runs", append(many, "--", "true")},
		{"1 GB of output a run", []string{"--runs", "3", "--confirm", "0", "--same-output", "--", "head", "-c", "1000000000", "/dev/zero"}},
	} {
		cmd := exec.Command(binary, append([]string{"tune"}, e.args...)...)
		cmd.Env = append(os.Environ(), "GOTUNE_HOME="+dir)
		peak, err := highWater(cmd)
		if err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		fmt.Printf("  %-22s %6.1f\n", e.name, peak/space.MiB)
		if peak == 0 || peak > ownTarget {
			missed = errors.New("the target for gotune's own RSS is missed")
		}
	}
	return missed
}

var highWaterLine = regexp.MustCompile(`VmHWM:\s+(\d+)`)

// highWater runs cmd and returns the last peak that /proc gave for it. Its rusage would take in its children.
func highWater(cmd *exec.Cmd) (peak float64, err error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			return peak, err
		case <-time.After(2 * time.Millisecond):
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			if m := highWaterLine.FindSubmatch(status); m != nil {
				kib, _ := strconv.ParseFloat(string(m[1]), 64)
				peak = kib * space.KiB
			}
		}
	}
}
