//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

const (
	// container is the memory limit that advise and tune are told of. It is held by watching the RSS.
	container = 512 * space.MiB
	// krrMargin is Robusta KRR's rule: a memory limit of the peak plus 15%, and no settings.
	krrMargin = 1.15

	warmUp = 3 * time.Second
)

// The sources that advice is taken from.
const defaultSeries, withProfile, fromTrace = "default series", "CPU profile", "GC trace"

var sources = []string{defaultSeries, withProfile, fromTrace}

// A result holds what the steps have found of one server.
type result struct {
	name    string
	heldOut bool

	// Observed has what "gotune advise" saw through each source, and Peak the RSS meanwhile.
	Observed map[string]advice.Observed
	Peak     float64
	Tuned    space.Settings
	// Arms has what was measured under some settings, by their line.
	Arms  map[string]arm
	Grown *grown
}

// An arm is one process: its CPU seconds for each request in each round, and its peak RSS.
type arm struct {
	CPU []float64
	RSS float64
}

// grown is a server with a larger live heap: by what factor, and its peak RSS under some settings.
type grown struct {
	Factor float64
	RSS    map[string]float64
}

// advice returns the answer from a source, for a container of that size.
func (r *result) advice(source string, memory float64) advice.Workload {
	o := r.Observed[source]
	o.Container.MemoryLimit = advice.Known(memory)
	return advise.Workload(r.name, o, advise.DefaultGrowth)
}

// tunedCollector returns tune's pick without its GOMAXPROCS, which advise changes only under a quota.
func (r *result) tunedCollector() space.Settings {
	settings := maps.Clone(r.Tuned)
	delete(settings, space.GOMAXPROCS)
	return settings
}

func (r *result) krrMemory() float64 { return math.Ceil(krrMargin*r.Peak/space.MiB) * space.MiB }

// gotune runs the command in the instance's folder, and decodes its JSON.
func (in *instance) gotune(into any, args ...string) error {
	cmd := exec.Command(filepath.Join(*dir, "bin", "gotune"), args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = in.dir, &stderr
	cmd.Env = []string{"HOME=" + in.dir, "GOTUNE_HOME=" + filepath.Join(*dir, "store")}
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, &stderr)
	}
	return json.Unmarshal(out, into)
}

func (in *instance) advise(args ...string) (advice.Observed, error) {
	var r advice.Record
	if err := in.gotune(&r, append([]string{"advise", "--json"}, args...)...); err != nil {
		return advice.Observed{}, err
	}
	return r.Workloads[0].Observed, nil
}

// watched returns what advise sees of a server's default series, once it is warm. Load must be running.
func (in *instance) watched() (advice.Observed, error) {
	time.Sleep(warmUp)
	return in.advise(in.debugURL("/metrics"), "--for", watch.String())
}

func observe(s server, r *result) error {
	in, err := s.launch(s.size, []string{"GODEBUG=gctrace=1"})
	defer in.remove()
	if err != nil {
		return err
	}
	r.Observed = map[string]advice.Observed{}
	_, err = in.underLoad(func() error {
		series, err := in.watched()
		if err != nil {
			return err
		}
		r.Observed[defaultSeries], r.Peak = series, in.peakRSS()
		// A trace lacks the process's CPU time and RSS, which a user would take from "kubectl top".
		r.Observed[fromTrace], err = in.advise(in.log(), "--go-version", series.GoVersion,
			"--cpu-used", fmt.Sprintf("%.3f", series.Metrics[advice.CPU].Mean), "--rss", fmt.Sprintf("%.0f", r.Peak))
		if err != nil {
			return err
		}
		profile := in.debugURL(fmt.Sprintf("/debug/pprof/profile?seconds=%.0f", watch.Seconds()))
		profiled, err := in.advise(in.debugURL("/metrics"), "--for", "0", "--cpu-profile", profile)
		if series.Profile = profiled.Profile; err == nil && series.Profile == nil {
			err = errors.New("there is no CPU profile")
		}
		r.Observed[withProfile] = series
		return err
	})
	return err
}

// tune has gotune search, but not confirm: the pairs judge its pick as they do the advice.
func tune(s server, r *result) error {
	in, err := s.prepare(s.size)
	defer in.remove()
	if err != nil {
		return err
	}
	args := []string{
		"tune", "--json", "--url", in.url(s.path), "--rate", fmt.Sprint(s.rate), "--connections", "8", "--seed", "1",
		"--memory", strconv.Itoa(container), "--enforce", "watch", "--budget", budget.String(), "--confirm", "0",
		"--warmup-time", "500ms", "--duration", "1500ms", "--max-duration", "3s",
	}
	if s.body != "" {
		args = append(args, "--body", s.body)
	}
	var report struct{ Candidate space.Settings }
	err = in.gotune(&report, slices.Concat(args, []string{"--"}, in.argv())...)
	r.Tuned = report.Candidate
	return err
}

// pairs keeps one process for each of the settings, and loads one at a time, in a new order each round.
func pairs(s server, r *result) error {
	all := []space.Settings{{}, r.Tuned, r.tunedCollector(), r.advice(defaultSeries, r.krrMemory()).Settings}
	for _, source := range sources {
		all = append(all, r.advice(source, container).Settings)
	}
	running := map[string]*instance{}
	var lines []string
	for _, settings := range all {
		if running[settings.Line()] != nil {
			continue
		}
		in, err := s.launch(s.size, settings.Entries())
		defer in.remove()
		if err != nil {
			return err
		}
		if _, err := in.loadFor(warmUp); err != nil {
			return err
		}
		running[settings.Line()], lines = in, append(lines, settings.Line())
	}
	r.Arms = map[string]arm{}
	order := rand.New(rand.NewPCG(1, 1))
	for range *rounds {
		for _, i := range order.Perm(len(lines)) {
			in := running[lines[i]]
			cpu, err := in.loadFor(*window)
			if err != nil {
				return err
			}
			r.Arms[lines[i]] = arm{append(r.Arms[lines[i]].CPU, cpu), in.peakRSS()}
		}
	}
	return nil
}

// grow finds how much more data makes the live heap half as large again, and runs the server on that.
func grow(s server, r *result) error {
	const wanted, tolerance, tries = advise.DefaultGrowth, 0.07, 5
	// With no limit in force, the heap goal is in proportion to the live heap.
	today := r.Observed[defaultSeries].Metrics[advice.Goal].Mean
	size := 2 * s.size
	r.Grown = &grown{RSS: map[string]float64{}}
	for try := 1; ; try++ {
		goal, rss, err := runGrown(s, size, nil)
		if err != nil {
			return err
		}
		r.Grown.Factor, r.Grown.RSS[""] = goal/today, rss
		if math.Abs(r.Grown.Factor-wanted) <= tolerance || try == tries {
			break
		}
		size = s.size + int(float64(size-s.size)*min((wanted-1)/max(r.Grown.Factor-1, 0), 4))
	}
	for _, memory := range []float64{r.krrMemory(), container} {
		settings := r.advice(defaultSeries, memory).Settings
		if _, done := r.Grown.RSS[settings.Line()]; done {
			continue
		}
		_, rss, err := runGrown(s, size, settings.Entries())
		if err != nil {
			return err
		}
		r.Grown.RSS[settings.Line()] = rss
	}
	return nil
}

// runGrown returns the mean heap goal and the peak RSS of a loaded server with so much data.
func runGrown(s server, size int, env []string) (goal, rss float64, err error) {
	in, err := s.launch(size, env)
	defer in.remove()
	if err != nil {
		return 0, 0, err
	}
	_, err = in.underLoad(func() error {
		o, err := in.watched()
		goal = o.Metrics[advice.Goal].Mean
		return err
	})
	return goal, in.peakRSS(), err
}
