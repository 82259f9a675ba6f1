package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// run returns what a command prints.
func run(name string, arguments ...string) []byte {
	var stderr bytes.Buffer
	cmd := exec.Command(name, arguments...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		log.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return out
}

// compare runs gotune, and prints a line on its answer.
func compare(seed int, arguments ...string) (r record.Conclusion) {
	began := time.Now()
	out := run("gotune", append([]string{"compare", "--json", "--seed=" + strconv.Itoa(seed)}, arguments...)...)
	check(json.Unmarshal(out, &r))
	if r.Ratio == nil {
		log.Fatalf("the budget gave too few pairs:\n%s", out)
	}
	c := r.Cases[0]
	fmt.Printf("%d %s %s: %s, %s from %d pairs (%s%s) in %.0f s\n", seed, arguments[1], arguments[len(arguments)-1],
		r.Verdict, describe(*r.Ratio), c.Pairs, c.Pairing, c.Obstacle, time.Since(began).Seconds())
	return r
}

func describe(r stats.Interval) string {
	return fmt.Sprintf("%+.2f%% [%+.2f, %+.2f]", 100*(r.Estimate-1), 100*(r.Low-1), 100*(r.High-1))
}

type timing struct{ Mean, Stddev float64 }

func hyperfine(arguments ...string) []timing {
	var export struct{ Results []timing }
	check(json.Unmarshal(run("hyperfine", append([]string{"-N", "--style=none", "--export-json=/dev/stdout"}, arguments...)...), &export))
	return export.Results
}

// plainPairs has hyperfine run two programs once each, again and again, in both orders.
func plainPairs(before, after string, arguments []string) (ratio stats.Interval, pairs int) {
	programs, times := [2]string{before, after}, [2][]float64{}
	for end := time.Now().Add(*reference); time.Now().Before(end); pairs++ {
		for _, side := range []int{pairs % 2, 1 - pairs%2} {
			line := shell.Join(append([]string{programs[side]}, arguments...))
			times[side] = append(times[side], hyperfine("--runs=1", line)[0].Mean)
		}
	}
	return stats.Pair(times[0], times[1]).Ratio(stats.Alpha), pairs
}

// tally asks a tool for its verdict on both kinds of change. measure takes a program, and judge two
// of its results. That returns 1 for slower, -1 for faster, and 0 for neither.
func tally[T any](measure func(program string) T, judge func(before, after T) int) {
	base, more, dead := built("base"), built("more"), built("dead")
	found, wrongWay, falseAlarms := 0, 0, 0
	for range *count {
		first, middle, last := measure(more), measure(base), measure(dead)
		switch judge(middle, first) {
		case 1:
			found++
		case -1:
			wrongWay++
		}
		if judge(middle, last) != 0 {
			falseAlarms++
		}
	}
	fmt.Printf("in %d tries: %d%% found %d, called faster %d; dead code called a change %d\n", *count, *percent, found, wrongWay, falseAlarms)
}

// byHyperfine applies Student's test at 5% to its runs. hyperfine itself always names a winner.
func byHyperfine() {
	const runs, critical = 20, 2.02 // it would choose about as many, for three seconds
	tally(func(program string) timing {
		return hyperfine("--runs="+strconv.Itoa(runs), program+" decode")[0]
	}, func(before, after timing) int {
		t := (after.Mean - before.Mean) / math.Hypot(before.Stddev, after.Stddev) * math.Sqrt(runs)
		if math.Abs(t) < critical {
			return 0
		}
		return int(math.Copysign(1, t))
	})
}

func byBenchstat() {
	tally(func(program string) string {
		check(os.WriteFile(program+".txt", run(program+".test", "-test.bench=Decode", "-test.count=10"), 0o644))
		return program + ".txt"
	}, func(before, after string) int {
		for line := range strings.Lines(string(run("benchstat", "-format=csv", before, after))) {
			if fields := strings.Split(line, ","); strings.HasPrefix(line, "Decode") {
				return map[byte]int{'+': 1, '-': -1}[fields[len(fields)-2][0]]
			}
		}
		log.Fatal("benchstat shows no result")
		return 0
	})
}
