package simulate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Cluster is a fleet whose nodes run a problem's trials, each at its own speed, on a clock that only they move.
type Cluster struct {
	Nodes []*Runner
	// Parallel is the most pods at a time.
	Parallel int
	// Startup is what a pod takes before its first trial.
	Startup time.Duration
	// Stretch makes each trial last that many times as long as its metrics say.
	Stretch float64
	// Elapsed is the time so far.
	Elapsed time.Duration

	source *rand.Rand
	pods   []pod
}

type pod struct {
	trial.BatchResult
	node int
	end  time.Duration
}

// NewCluster returns so many nodes, of which the slowest takes 1+apart times as long as the fastest, and the rest
// lie evenly between. Each has its own copy of a problem, and so its own noise.
func NewCluster(nodes int, apart float64, seed uint64, problem func(node int) *Problem) *Cluster {
	c := &Cluster{Parallel: nodes, Stretch: 1, source: rand.New(rand.NewPCG(seed, 2))}
	for i := range nodes {
		p := *problem(i)
		noise, slower := p.Noise, math.Log1p(apart)*(float64(i)/float64(max(nodes-1, 1))-0.5)
		p.Noise = func(run int) float64 { return noise(run) + slower }
		c.Nodes = append(c.Nodes, &Runner{Problem: &p})
	}
	return c
}

// Now is the cluster's clock.
func (c *Cluster) Now() time.Time { return time.Unix(0, 0).Add(c.Elapsed) }

// Capacity implements [backend.Fleet].
func (c *Cluster) Capacity() trial.Capacity { return trial.Pods(c.Parallel) }

// Start puts a batch on one of the nodes that have the fewest pods, unless it is running already. A kill at the
// memory limit takes the pod with it.
func (c *Cluster) Start(b trial.Batch) {
	if slices.ContainsFunc(c.pods, func(p pod) bool { return p.Number == b.Number }) {
		return
	}
	name := func(node int) string { return fmt.Sprint("node-", node+1) }
	load := make([]int, len(c.Nodes))
	for _, p := range c.pods {
		load[p.node]++
	}
	order := c.source.Perm(len(c.Nodes))
	p := pod{node: slices.MinFunc(order, func(a, b int) int { return load[a] - load[b] }), end: c.Elapsed + c.Startup}
	if i := slices.IndexFunc(order, func(node int) bool { return name(node) == b.Node }); i >= 0 {
		p.node = order[i]
	}
	p.Number, p.Node = b.Number, name(p.node)
	for _, spec := range b.Specs {
		spec.Timeout = time.Duration(float64(spec.Timeout) / c.Stretch)
		result, _ := c.Nodes[p.node].Run(context.Background(), spec) // it fails only with its context
		result.Wall = time.Duration(float64(result.Wall) * c.Stretch)
		p.Trials = append(p.Trials, trial.Finished{Started: time.Unix(0, 0).Add(p.end), Result: result})
		if p.end += result.Wall; result.Status == trial.OutOfMemory && result.PeakRSS == spec.Limits.Memory {
			break
		}
	}
	c.pods = append(c.pods, p)
}

// Wait moves the clock to the first look at the cluster that finds a pod ended. The looks are spaced as the real
// fleet's are.
func (c *Cluster) Wait(ctx context.Context) (ended []trial.BatchResult, err error) {
	if len(c.pods) == 0 {
		return nil, errors.New("nothing is in flight")
	}
	for began := c.Elapsed; len(ended) == 0 && ctx.Err() == nil; {
		c.Elapsed += min(max((c.Elapsed-began)/10, 500*time.Millisecond), 10*time.Second)
		for _, p := range c.pods {
			if p.end <= c.Elapsed {
				ended = append(ended, p.BatchResult)
			}
		}
	}
	return ended, ctx.Err()
}

// Drop removes a batch's pod.
func (c *Cluster) Drop(number int) {
	c.pods = slices.DeleteFunc(c.pods, func(p pod) bool { return p.Number == number })
}
