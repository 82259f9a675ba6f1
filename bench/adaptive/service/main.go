// Service answers requests from a cache, under one way of running the collector, and prints what that cost as JSON.
// The requests come from inside, so that no load generator competes with it.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/bytedance/gopkg/util/gctuner"

	"github.com/gotune/gotune"
	"github.com/gotune/gotune/bench/adaptive/usage"
)

const mib = 1 << 20

func main() {
	var (
		tuner   = flag.String("tuner", "", "gotune or bytedance; with none, the environment decides")
		budget  = flag.Int64("budget", 512, "the `MiB` that the tuner is told of")
		live    = flag.Int("live", 5, "the live heap in `MiB`")
		high    = flag.Int("high", 0, "if set, the live heap goes up to this many `MiB` and back")
		outside = flag.Int("outside", 0, "`MiB` to hold outside Go")
		warmup  = flag.Duration("warmup", time.Second, "how long to work before measuring")
		span    = flag.Duration("span", 4*time.Second, "how long to measure")
		rate    = flag.Float64("rate", 0, "requests a second; 0 is as many as it can answer")
		wait    = flag.Bool("wait", false, "answer nothing, and wait for the input to end")
	)
	flag.Parse()
	switch *tuner {
	case "gotune":
		meterController()
		poseAsLimit(*budget * mib)
		if _, err := gotune.Apply(gotune.WithAdaptiveGC(), gotune.WithMemoryBudget(*budget*mib)); err != nil {
			log.Fatal(err)
		}
	case "bytedance":
		gctuner.Tuning(uint64(*budget * mib * 7 / 10)) // the share that its README recommends
	}
	holdOutside(*outside)
	c := newCache(max(*live, *high))
	c.resize(float64(*live))
	if *wait {
		fmt.Println("ready")
		_, _ = os.Stdin.Read(make([]byte, 1))
		runtime.KeepAlive(c)
		return
	}

	var requests atomic.Int64
	work(c, &requests, *rate, *warmup, true, func(float64) float64 { return float64(*live) })
	before := read(&requests)
	work(c, &requests, *rate, *span, *high == 0, func(progress float64) float64 {
		// Low for the first fifth, up in a tenth, high for three tenths, down in a tenth, and low for the rest.
		up := min(max(min(progress-0.2, 0.7-progress)/0.1, 0), 1)
		return float64(*live) + up*float64(max(*high-*live, 0))
	})
	used := read(&requests).Since(before)
	runtime.GC() // a cycle under load also counts what was allocated during it
	used.Live = read(&requests).Live
	runtime.KeepAlive(c)
	if err := json.NewEncoder(os.Stdout).Encode(used); err != nil {
		log.Fatal(err)
	}
}

// work answers requests on every processor, with the cache at the MiB that size gives for each part of the span.
// With whole set it goes on to the end of a cycle: a large heap has few, and one more or less would skew its cost.
func work(c *cache, requests *atomic.Int64, rate float64, span time.Duration, whole bool, size func(progress float64) float64) {
	const batch = 50
	var (
		wg   sync.WaitGroup
		over atomic.Bool
	)
	start, workers := time.Now(), runtime.GOMAXPROCS(0)
	for worker := range workers {
		wg.Go(func() {
			var last uint64
			for done := 0; !over.Load(); done += batch {
				if rate > 0 {
					time.Sleep(time.Duration(float64(done*workers)/rate*1e9) - time.Since(start))
				}
				for range batch {
					c.answer()
				}
				if requests.Add(batch); worker > 0 {
					continue
				}
				progress := float64(time.Since(start)) / float64(span)
				if c.resize(size(progress)); progress >= 1 {
					now := cycles() + 1
					over.Store(!whole || last > 0 && now > last)
					last = now
				}
			}
		})
	}
	wg.Wait()
}

func cycles() uint64 {
	sample := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func holdOutside(size int) {
	if size == 0 {
		return
	}
	held, err := syscall.Mmap(-1, 0, size*mib, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		log.Fatal(err)
	}
	for i := 0; i < len(held); i += os.Getpagesize() {
		held[i] = 1
	}
}

var started = time.Now()

func read(requests *atomic.Int64) usage.Usage {
	samples := []metrics.Sample{
		{Name: "/cpu/classes/gc/total:cpu-seconds"}, {Name: "/sched/pauses/total/other:seconds"}, {Name: "/gc/heap/live:bytes"},
	}
	metrics.Read(samples)
	var own syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &own); err != nil {
		log.Fatal(err)
	}
	peak, err := usage.PeakRSS()
	if err != nil {
		log.Fatal(err)
	}
	u := usage.Usage{
		Seconds: time.Since(started).Seconds(), Requests: float64(requests.Load()), CPU: float64(own.Utime.Nano()+own.Stime.Nano()) / 1e9,
		Collector: samples[0].Value.Float64(), Cycles: float64(cycles()), Controller: time.Duration(controller.Load()).Seconds(),
		Live: float64(samples[2].Value.Uint64()), PeakRSS: peak,
	}
	for _, count := range samples[1].Value.Float64Histogram().Counts {
		u.Stops += float64(count)
	}
	return u
}
