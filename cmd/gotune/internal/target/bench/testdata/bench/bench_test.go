package bench

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"
)

var sink []byte

func BenchmarkFast(b *testing.B) {
	for b.Loop() {
		sink = make([]byte, 64)
	}
}

// It needs the package's folder, and prints in the middle of its result line.
func BenchmarkSlow(b *testing.B) {
	if _, err := os.Stat("bench_test.go"); err != nil {
		b.Fatal(err)
	}
	fmt.Print("a line\nand half of one")
	for range b.N {
		time.Sleep(5 * time.Millisecond)
	}
	b.ReportMetric(float64(runtime.GOMAXPROCS(0)), "procs")
}

func BenchmarkOdd(b *testing.B) {
	for _, name := range []string{"size", "size-2", "size-16", "a (b) [c]|d", "x/y"} {
		b.Run(name, func(b *testing.B) { b.ReportMetric(float64(len(name)), "length") })
	}
}

func BenchmarkSkipped(b *testing.B) { b.Skip("not today") }

func BenchmarkFailing(b *testing.B) { b.Fatal("the answer is wrong") }

func BenchmarkHanging(*testing.B) { time.Sleep(time.Hour) }

func TestNeverRun(t *testing.T) { t.Fatal("tests must not run") }
