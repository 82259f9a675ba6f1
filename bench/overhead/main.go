//go:build linux

// Overhead checks that gotune measures a process and not itself. It needs Linux and hyperfine.
//
//	go run ./bench/overhead
//
// It times /bin/true beside hyperfine -N, in alternating batches, and holds the peak RSS that gotune reports to the
// one that the child reads from /proc, with a small parent and with large ones. Last, it reads gotune's own peak
// during whole experiments. It fails if a target is missed.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

const (
	timeTarget = time.Millisecond
	// rssTarget allows for the kernel, which counts pages in batches: its own two figures differ by a few of them.
	rssTarget = 512 * space.KiB
	batch     = 50
)

func main() {
	rounds := flag.Int("rounds", 20, "batches of 50 runs for each side")
	cpus := flag.Float64("cpus", 0, "give each run a CPU cgroup with this quota")
	hold := flag.Int("hold", -1, "be the child: hold this many `MiB`, and print /proc/self/status")
	flag.Parse()
	if *hold >= 0 {
		held := resident(*hold)
		status, _ := os.ReadFile("/proc/self/status")
		fmt.Printf("%s", status)
		runtime.KeepAlive(held)
		return
	}
	if err := run(*rounds, trial.Limits{CPUs: *cpus}); err != nil {
		fmt.Fprintln(os.Stderr, "overhead:", err)
		os.Exit(1)
	}
}

func run(rounds int, limits trial.Limits) error {
	runner, err := local.Open(limits)
	if err != nil {
		return err
	}
	defer runner.Close()
	b := bench{runner, limits}
	return errors.Join(b.times(rounds), b.peaks(), watching(), own())
}

type bench struct {
	runner *local.Runner
	limits trial.Limits
}

// trial runs a target as an experiment does, with a ceiling and a time-out.
func (b bench) trial(t trial.Target) (trial.Result, error) {
	r, err := b.runner.Run(context.Background(), trial.Spec{Target: t, Limits: b.limits, Ceiling: 4 * space.GiB, Timeout: time.Minute})
	if err == nil && r.Status != trial.OK {
		err = fmt.Errorf("%s: %s", t.Command[0], r.Reason)
	}
	return r, err
}

func (b bench) times(rounds int) error {
	var ours, whole, theirs, differences []float64
	for range rounds {
		for range batch {
			start := time.Now()
			r, err := b.trial(trial.Target{Command: []string{"/bin/true"}})
			if err != nil {
				return err
			}
			ours, whole = append(ours, r.Wall.Seconds()), append(whole, time.Since(start).Seconds())
		}
		times, err := hyperfine("/bin/true")
		if err != nil {
			return err
		}
		theirs, differences = append(theirs, times...), append(differences, stats.Median(ours[len(ours)-batch:])-stats.Median(times))
	}
	fmt.Printf("/bin/true, median of %d runs each, in ms\n", len(ours))
	fmt.Printf("  gotune        %6.3f\n  hyperfine -N  %6.3f\n", 1e3*stats.Median(ours), 1e3*stats.Median(theirs))
	fmt.Printf("  difference    %+6.3f (batches: %+.3f to %+.3f; target: within %v)\n",
		1e3*stats.Median(differences), 1e3*slices.Min(differences), 1e3*slices.Max(differences), timeTarget)
	fmt.Printf("  a whole trial %6.3f, with gotune's work around it\n\n", 1e3*stats.Median(whole))
	if math.Abs(stats.Median(differences)) > timeTarget.Seconds() {
		return errors.New("the time target is missed")
	}
	return nil
}

func hyperfine(command string) ([]float64, error) {
	dir, err := os.MkdirTemp("", "overhead")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "times.json")
	if out, err := exec.Command("hyperfine", "-N", "--style=none", "--runs", strconv.Itoa(batch), "--export-json", file, command).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("hyperfine: %w\n%s", err, out)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var export struct{ Results [1]struct{ Times []float64 } }
	err = json.Unmarshal(text, &export)
	return export.Results[0].Times, err
}
