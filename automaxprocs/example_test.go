package automaxprocs_test

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	_ "github.com/gotune/gotune/automaxprocs" // in place of go.uber.org/automaxprocs
)

// GOMAXPROCS fits the quota before main starts, so a pool of workers can take its size from it.
func Example() {
	jobs := make(chan int64)
	var sum atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for n := range jobs {
				sum.Add(n * n)
			}
		}()
	}
	for n := range int64(10) {
		jobs <- n
	}
	close(jobs)
	workers.Wait()
	fmt.Println(sum.Load())
	// Output: 285
}
