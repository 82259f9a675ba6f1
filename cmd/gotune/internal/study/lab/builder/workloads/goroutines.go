package main

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"
)

// fibonacci starts a goroutine for each small sum, for a fixed time, and counts those that finish.
func fibonacci(m *meter, size []int) error {
	// inFlight keeps every thread supplied with work, and bounds the memory.
	const inFlight = 1000
	results := make(chan int, inFlight)
	work := func() { results <- fib(10) }
	m.start()
	for i := 0; i < inFlight; i++ {
		go work()
	}
	for done := 1; ; done++ {
		if got := <-results; got != 55 {
			return fmt.Errorf("fib(10) came out as %d", got)
		}
		if done%inFlight == 0 && time.Since(m.began) >= time.Duration(size[0])*time.Millisecond {
			m.stop(done)
			return nil
		}
		go work()
	}
}

func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

// idle measures the memory that goroutines hold while they wait: their stacks, and the runtime's records of them.
func idle(m *meter, size []int) error {
	count, others := size[0], runtime.NumGoroutine()
	var started, ended sync.WaitGroup
	release := make(chan struct{})
	wait := func() {
		started.Done()
		<-release
		ended.Done()
	}
	before := memoryInUse()
	started.Add(count)
	ended.Add(count)
	m.start()
	for i := 0; i < count; i++ {
		go wait()
	}
	started.Wait()
	m.stop(count)
	m.bytes = (memoryInUse() - before) / float64(count)
	alive := runtime.NumGoroutine()
	close(release)
	ended.Wait()
	if alive < count {
		return fmt.Errorf("only %d goroutines were alive, with %d before the %d were started", alive, others, count)
	}
	return nil
}

func memoryInUse() float64 {
	runtime.GC()
	var s runtime.MemStats
	runtime.ReadMemStats(&s)
	return float64(s.StackInuse + s.HeapInuse)
}

func loop(m *meter, size []int) error {
	return timeTasks(m, size, func(sums []float64, roots int) {
		for i := range sums {
			sums[i] = task(i, roots)
		}
	})
}

func tasks(m *meter, size []int) error {
	return timeTasks(m, size, func(sums []float64, roots int) {
		var wg sync.WaitGroup
		wg.Add(len(sums))
		for i := range sums {
			go func(i int) {
				sums[i] = task(i, roots)
				wg.Done()
			}(i)
		}
		wg.Wait()
	})
}

// kinds is how many different tasks there are: few enough to work each out again for the check.
const kinds = 64

// timeTasks times a way to do the tasks, with the collection of what it left behind. Every result is stored and
// checked afterwards, so no compiler can drop the work.
func timeTasks(m *meter, size []int, do func(sums []float64, roots int)) error {
	sums, roots := make([]float64, size[0]), size[1]
	for i := range sums {
		sums[i] = -1 // takes the page faults out of the timed part
	}
	runtime.GC()
	m.start()
	do(sums, roots)
	runtime.GC()
	m.stop(len(sums))

	var want [kinds]float64
	for kind := range want {
		for k := roots; k > 0; k-- {
			want[kind] += math.Sqrt(float64(kind + k))
		}
	}
	for i, got := range sums {
		if w := want[i%kinds]; !(math.Abs(got-w) <= 1e-6*w) {
			return fmt.Errorf("task %d came out as %g, not %g", i, got, w)
		}
	}
	return nil
}

// task is never inlined, so that the loop and the goroutines run the very same code.
//
//go:noinline
func task(i, roots int) (sum float64) {
	for k := 1; k <= roots; k++ {
		sum += math.Sqrt(float64(i%kinds + k))
	}
	return sum
}
