//go:build linux

package main

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/backend/local"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// watching prints the CPU that it takes to sample a run's RSS, which is done more often near the limit.
func watching() error {
	fmt.Println("\nShare of one CPU that watching a run takes")
	for _, ceiling := range []int64{4 * space.GiB, 16 * space.MiB} {
		before := cpuTime()
		runner, err := local.Open(trial.Limits{})
		if err != nil {
			return err
		}
		r, err := runner.Run(context.Background(), trial.Spec{Target: trial.Target{Command: []string{"sleep", "3"}}, Ceiling: ceiling})
		runner.Close() // its helper process counts only once it has ended
		if err != nil {
			return err
		}
		fmt.Printf("  %8s below the ceiling: %.1f%%\n", space.Bytes.Format(float64(ceiling-r.PeakRSS)), 100*float64(cpuTime()-before-r.CPU)/float64(r.Wall))
	}
	return nil
}

// cpuTime returns the CPU time of this process and its ended children.
func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var u syscall.Rusage
		_ = syscall.Getrusage(who, &u) // it fails only for a bad argument
		total += time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	return total
}
