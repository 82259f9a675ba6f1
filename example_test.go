package gotune_test

import (
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime/debug"
	"sync/atomic"

	"github.com/gotune/gotune"
)

// A service with a C library that holds up to 150 MiB.
func ExampleApply() {
	undo, err := gotune.Apply(
		gotune.WithMemoryReserve(150<<20),
		gotune.WithLogger(slog.Default()),
	)
	if err != nil {
		log.Fatal(err)
	}
	defer undo()
	// Output:
}

// Sizing a pool of workers by the container, without changing a setting.
func ExampleRead() {
	reading, err := gotune.Read()
	if err != nil {
		log.Fatal(err)
	}
	workers := make(chan struct{}, reading.MaxProcs)
	fmt.Println(cap(workers) >= 1 && cap(workers) <= reading.CPUs)
	// Output: true
}

// Keeping one CPU of the quota for a process that runs alongside.
func ExampleWithRounding() {
	allButOne := func(quota float64) int { return gotune.RoundDown(quota - 1) }
	undo, err := gotune.Apply(gotune.WithRounding(allButOne))
	if err != nil {
		log.Fatal(err)
	}
	defer undo()
	fmt.Println(allButOne(4.5))
	// Output: 3
}

// The two usual rules, for a quota of 2.5 CPUs.
func ExampleRoundUp() {
	fmt.Println(gotune.RoundUp(2.5), gotune.RoundDown(2.5))
	// Output: 3 2
}

// Giving a child half of the container's memory.
func ExampleReading_Environ() {
	reading, err := gotune.Read(gotune.WithMemoryRatio(0.5))
	if err != nil {
		log.Fatal(err)
	}
	child := exec.Command("./worker")
	child.Env = append(os.Environ(), reading.Environ()...)
	if err := child.Run(); err != nil {
		log.Fatal(err)
	}
}

// A collector that keeps itself tuned, in a program that has no container to take a limit from.
func ExampleWithAdaptiveGC() {
	undo, err := gotune.Apply(gotune.WithAdaptiveGC(), gotune.WithMemoryBudget(100<<20))
	if err != nil {
		log.Fatal(err)
	}
	defer undo()
	fmt.Println(gotune.Current().Memory>>20, "MiB")
	// Output: 100 MiB
}

// A replica that restarts cheaply, and would rather be killed than crawl if its heap outgrows the container.
func ExampleWithFailFast() {
	undo, err := gotune.Apply(gotune.WithAdaptiveGC(), gotune.WithFailFast())
	if err != nil {
		log.Fatal(err)
	}
	defer undo()
	fmt.Println("GC target:", gotune.Current().GCTarget > 0)
	// Output: GC target: true
}

// Refusing requests while memory is short.
func ExampleWithPressureFunc() {
	var short atomic.Bool
	undo, err := gotune.Apply(gotune.WithAdaptiveGC(), gotune.WithPressureFunc(short.Store))
	if err != nil {
		log.Fatal(err)
	}
	defer undo()

	handler := func(w http.ResponseWriter, _ *http.Request) {
		if short.Load() {
			http.Error(w, "try again later", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "done")
	}
	response := httptest.NewRecorder()
	handler(response, httptest.NewRequest("GET", "/", nil))
	fmt.Print(response.Body)
	// Output: done
}

func ExampleCurrent() {
	defer debug.SetGCPercent(debug.SetGCPercent(321))
	percent := gotune.Current().GCPercent
	fmt.Printf("GOGC=%d: %s\n", percent.Value, percent.Reason)
	// Output: GOGC=321: set by the program
}
