// Package fleet observes the Go programs that a Prometheus knows, by workload and container.
//
// [Read] is the whole of it:
//
//  1. discover lists the scrapes, each a set of labels with Go's series, from the server's index.
//  2. findOwners asks kube-state-metrics what each pod belongs to. That gives the groups: all the
//     pods that a Deployment has had, or outside Kubernetes all the instances of a job.
//  3. For a batch of groups at a time, the server sums up each series over each step of a grid: its
//     mean, its peak or its increase. So a week is 84 numbers, and no peak falls between them.
//  4. Scrapes of one process are merged, each process finds its container, and the processes of one
//     container become an [advice.Observed].
//
// Series are joined here and not in PromQL, where a duplicate scrape or a label that one side lacks
// fails a query or empties it.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// batchScrapes is about how many scrapes are read together, at 30 KiB each.
const batchScrapes = 200

// queriesAtOnce lets one answer be decoded while the server works on the next.
const queriesAtOnce = 2

// A Query says what to read.
type Query struct {
	// Selector chooses among Go's series. Those of Kubernetes follow from the pods that it finds.
	Selector   promapi.Selector
	Start, End time.Time
	// Progress is told how many of the scrapes have been read.
	Progress func(done, total int)
}

// A Workload is what was observed under one name, such as "shop/api".
type Workload struct {
	Name string
	advice.Observed
}

// A Fleet is the whole answer to a [Query].
type Fleet struct {
	// Workloads is in the order of their names.
	Workloads []Workload
	Warnings  []string
}

// A reader holds what one call of [Read] has learned.
type reader struct {
	Query
	client *promapi.Client
	// has holds the names of the server's metrics, which saves asking for those that it lacks.
	has map[string]bool
	// kube and cadvisor say how those exporters' series name a pod.
	kube, cadvisor []layout
	// hasClusters says that there are several, so that a name must begin with its own.
	hasClusters bool
	fleet       Fleet
}

// Read returns every workload that the query finds, or an error. It never returns a part of them.
func Read(ctx context.Context, client *promapi.Client, q Query) (*Fleet, error) {
	r := &reader{Query: q, client: client, has: map[string]bool{}}
	scrapes, err := r.discover(ctx)
	if err != nil {
		return nil, err
	}
	if len(scrapes) == 0 {
		return nil, r.nothingFound()
	}
	if err := r.findOwners(ctx, scrapes); err != nil {
		return nil, err
	}
	if err := r.readBatches(ctx, batchesOf(groupScrapes(scrapes)), len(scrapes)); err != nil {
		return nil, err
	}
	if len(r.fleet.Workloads) == 0 {
		return nil, r.nothingFound()
	}
	makeNamesDistinct(r.fleet.Workloads)
	r.warnOfTheWhole()
	return &r.fleet, nil
}

func batchesOf(groups []group) (batches [][]group) {
	for len(groups) > 0 {
		n, size := 1, len(groups[0])
		for ; n < len(groups) && size+len(groups[n]) <= batchScrapes; n++ {
			size += len(groups[n])
		}
		batches, groups = append(batches, groups[:n]), groups[n:]
	}
	return batches
}

// readBatches adds the workloads of all batches to the fleet. It stops at the first error.
func (r *reader) readBatches(ctx context.Context, batches [][]group, scrapes int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	start, end := r.Start.Unix(), r.End.Unix()
	grid, done := promapi.NewGrid(start, end, stepFor(end-start)), 0
	queue := make(chan []group, len(batches))
	for _, batch := range batches {
		queue <- batch
	}
	close(queue)
	r.Progress(0, scrapes)
	var mu sync.Mutex // guards done and all
	var wg sync.WaitGroup
	var all []Workload
	for range queriesAtOnce {
		own := *r
		own.client = r.client.Clone()
		wg.Go(func() {
			for batch := range queue {
				if err := own.readGroups(ctx, batch, grid, true); err != nil {
					fail(err)
					return
				}
				mu.Lock()
				done += len(slices.Concat(batch...))
				all, own.fleet.Workloads = append(all, own.fleet.Workloads...), nil
				r.Progress(done, scrapes)
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	r.fleet.Workloads = all
	return context.Cause(ctx)
}

// readGroups adds the groups' workloads to the fleet. Those that the grid does not suit are read on
// another, if mayRegrid allows that.
func (r *reader) readGroups(ctx context.Context, groups []group, grid promapi.Grid, mayRegrid bool) error {
	if err := r.countSamples(ctx, slices.Concat(groups...), grid); err != nil {
		return err
	}
	groups = slices.DeleteFunc(slices.Clone(groups), func(g group) bool { return g.extent().isEmpty() })
	var others []regrid
	if mayRegrid {
		groups, others = sortByGrid(groups, grid)
	}
	for _, other := range others {
		if err := r.readGroups(ctx, other.groups, other.grid, other.grid.Step < grid.Step); err != nil {
			return err
		}
	}

	scrapes := slices.DeleteFunc(slices.Concat(groups...), func(s *scrape) bool { return s.extent().isEmpty() })
	interval := setSeconds(scrapes, grid)
	if err := r.readGoSeries(ctx, scrapes, grid, interval); err != nil {
		return err
	}
	if err := r.readContainers(ctx, scrapes, grid); err != nil {
		return err
	}
	for _, g := range groups {
		for _, w := range r.workloadsOf(g, grid) {
			r.fleet.Workloads = append(r.fleet.Workloads, Workload{w.name, r.observe(w, grid)})
		}
		g.release()
	}
	return nil
}

func (r *reader) nothingFound() error {
	where := r.client.Address()
	if len(r.Selector) > 0 {
		err := fmt.Errorf("%s has no Go series with {%s} in that time", where, r.Selector)
		return hint.With(err, "leave out --selector to see every workload, or look there at the labels of %s", goalNames()[0])
	}
	err := hint.With(errors.New(where+" has no Go series in that time, such as "+goalNames()[0]),
		"check that it scrapes Go programs and does not drop go_* series, or look further back with --since")
	return hint.With(err, "Mimir and Thanos may need the tenant, as in --header 'X-Scope-OrgID: NAME'")
}

// warnOfTheWhole says what the server lacks for every workload.
func (r *reader) warnOfTheWhole() {
	warn := func(format string, args ...any) {
		r.fleet.Warnings = append(r.fleet.Warnings, fmt.Sprintf(format, args...))
	}
	longest := slices.MaxFunc(r.fleet.Workloads, func(a, b Workload) int { return cmp.Compare(a.span(), b.span()) }).span()
	if asked := r.End.Sub(r.Start); longest < asked*3/4 {
		warn("The figures cover at most %v of the %v that were asked for, so a daily or weekly peak may be missing.",
			longest.Round(time.Second), asked.Round(time.Second))
	}
	var gone []string
	for _, w := range r.fleet.Workloads {
		if w.Absent == 1 {
			gone = append(gone, w.Name)
		}
	}
	if len(gone) > 0 {
		warn("These have not run for over a day, so nothing is counted as at stake in them: %s.", shell.Shorten(strings.Join(gone, ", "), 300))
	}
	if !slices.ContainsFunc(r.fleet.Workloads, func(w Workload) bool { return w.Labels[advice.WorkloadLabel] != "" }) {
		warn("No series names a pod, so workloads are told apart by their job, and their limits are not known.")
		return
	}
	for _, need := range []struct{ metric, exporter, loss string }{
		{podOwner, "kube-state-metrics", "workloads are guessed from the names of pods"},
		{limitsMetric, "kube-state-metrics", "limits are known only where cAdvisor tells them"},
		{restartsMetric, "kube-state-metrics", "restarts and OOM kills are not known"},
		{workingSetMetric, "cAdvisor", "the containers' own memory is not known"},
	} {
		if !r.has[need.metric] {
			warn("There is no %s from %s, so %s.", need.metric, need.exporter, need.loss)
		}
	}
}

// span returns the time from the first of a workload's steps to the last.
func (w Workload) span() time.Duration {
	seconds := w.Seconds
	if len(w.History) > 0 {
		seconds = max(seconds, w.History[len(w.History)-1].At-w.History[0].At)
	}
	return time.Duration(seconds) * time.Second
}
