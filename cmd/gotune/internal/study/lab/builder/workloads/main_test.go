package main

import (
	"errors"
	"regexp"
	"strings"
	"testing"
)

// The workloads that need a filled build cache are left to the lab's step in CI.
func TestWorkloads(t *testing.T) {
	result := regexp.MustCompile(`^seconds=[\d.]+ ops=[1-9]\d* sec/op=\S+ B/op=-?\d+ procs=\d+\n$`)
	for _, line := range []string{
		"chain 10", "chain-buffered 10", "sieve 50", "series 1", "parser 1x1", "http 20", "json 1", "ecdsa 5", "build", "list",
		"fib 1", "idle 100", "loop 100x3", "tasks 100x3",
	} {
		var stdout, stderr strings.Builder
		if status := run(strings.Fields(line), &stdout, &stderr); status != 0 || !result.MatchString(stdout.String()) {
			t.Errorf("%s: status %d, with %q and %q", line, status, &stdout, &stderr)
		}
	}
}

func TestUsage(t *testing.T) {
	for line, want := range map[string]int{"": 0, "nothing": 2, "sieve 0": 2, "sieve 1x2": 2, "tasks 5": 2, "sieve many": 2, "sieve 1 2": 2} {
		var stdout, stderr strings.Builder
		if status := run(strings.Fields(line), &stdout, &stderr); status != want || stdout.Len() > 0 || !strings.Contains(stderr.String(), "chain-buffered") {
			t.Errorf("%q: status %d, with %q", line, status, &stderr)
		}
	}
}

func TestWrongResultsAreCaught(t *testing.T) {
	for name, err := range map[string]error{
		"another series": same(product(exponential(1), exponential(1), terms), exponential(2.001)),
		"a task left out": timeTasks(new(meter), []int{10, 3}, func(sums []float64, roots int) {
			for i := range sums[1:] {
				sums[i] = task(i, roots)
			}
		}),
		"a failing job": share(3, 100, func(job int) error { return map[int]error{57: errors.New("no")}[job] }),
	} {
		if err == nil {
			t.Errorf("%s went unnoticed", name)
		}
	}
	if primes := plainPrimes(10000); primes[len(primes)-1] != 104729 {
		t.Errorf("the 10,000th prime is not %d", primes[len(primes)-1])
	}
}
