//go:build linux

package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// peaks compares the peak RSS that gotune reports with the child's own, and with what os/exec would have said.
func (b bench) peaks() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	children := []struct {
		name    string
		command []string
	}{
		{"cat", []string{"cat", "/proc/self/status"}},
		{"Go, idle", []string{self, "-hold=0"}},
		{"Go, 100 MiB", []string{self, "-hold=100"}},
	}
	var missed error
	fmt.Printf("Peak RSS, median of 9 runs, in MiB\n  %-12s %8s %8s %8s %8s\n", "child", "parent", "own", "gotune", "os/exec")
	for _, parent := range []int{0, 60, 500} {
		ballast := resident(parent)
		for _, child := range children {
			var own, ours, differences []float64
			for range 9 {
				r, err := b.trial(trial.Target{Command: child.command, Metrics: []trial.Metric{{Name: "kib", Pattern: `^VmHWM:\s+(\d+)`}}})
				if err != nil {
					return err
				}
				peak, reported := r.Metrics["kib"]*space.KiB, float64(r.PeakRSS)
				own, ours, differences = append(own, peak), append(ours, reported), append(differences, reported-peak)
			}
			plain, err := plainPeak(child.command)
			if err != nil {
				return err
			}
			fmt.Printf("  %-12s %+8d %8.2f %8.2f %8.2f\n", child.name, parent, stats.Median(own)/space.MiB, stats.Median(ours)/space.MiB, plain/space.MiB)
			if math.Abs(stats.Median(differences)) > rssTarget {
				missed = errors.New("the RSS target is missed")
			}
		}
		runtime.KeepAlive(ballast)
	}
	return missed
}

func plainPeak(command []string) (float64, error) {
	cmd := exec.Command(command[0], command[1:]...)
	if err := cmd.Run(); err != nil {
		return 0, err
	}
	return float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * space.KiB, nil
}

// resident returns that many MiB, with every page touched.
func resident(mebibytes int) []byte {
	b := make([]byte, mebibytes*space.MiB)
	for i := 0; i < len(b); i += os.Getpagesize() {
		b[i] = 1
	}
	return b
}
