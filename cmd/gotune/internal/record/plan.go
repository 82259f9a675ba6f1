// Package record holds an experiment as plain data: what was asked, where it ran, every run, and the outcome.
// It is what the store keeps and what reports are computed from.
package record

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/internal/policy"
)

// A Plan is what the user asked for. Its open points, such as a benchmark's iterations, are filled in once, before
// the first run. No run changes it: whatever the runs show is kept in the [Experiment].
type Plan struct {
	// Project groups experiments.
	Project string       `json:"project,omitempty"`
	Target  trial.Target `json:"target"`
	// Each is set if there are several inputs.
	Each *Each `json:"each,omitempty"`
	// File is the absolute path of the experiment file that the plan came from, if any.
	File string `json:"file,omitempty"`
	// Knobs are the ones that the user named, and Automatic names those of the runtime's whose values gotune
	// chooses. With neither, that is all three.
	Knobs       space.Space        `json:"knobs,omitempty"`
	Automatic   []string           `json:"automatic,omitempty"`
	Objective   trial.Objective    `json:"objective"`
	Constraints []trial.Constraint `json:"constraints,omitempty"`
	Limits      trial.Limits       `json:"limits,omitzero"`
	// Growth is how many times the measured input the answer must hold on. Zero means that input alone.
	Growth float64 `json:"growth,omitempty"`
	// Runs is the most runs before confirmation, warm-ups and baselines included. Zero means ten a knob, and at
	// least twenty.
	Runs int `json:"runs"`
	// Settles says that Runs is gotune's own choice, so the search may stop sooner if more runs promise too little.
	Settles bool `json:"settles,omitempty"`
	// Confirm is the most confirmation pairs.
	Confirm int `json:"confirm"`
	Warmup  int `json:"warmup,omitempty"`
	// BaselineRuns is the fewest baseline runs, and Repeats the fewest runs of each setting that is tried.
	BaselineRuns int `json:"baseline_runs,omitempty"`
	Repeats      int `json:"repeats,omitempty"`
	// Budget bounds the whole experiment's real time, and Timeout one run's. Zero means not given.
	Budget  time.Duration `json:"budget,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	// BenchTime is the length of a round of benchmarks, if the user chose one. Their iterations follow from it.
	BenchTime time.Duration `json:"bench_time,omitempty"`
	// CutShort lets the search kill a run that is far behind the best.
	CutShort bool   `json:"cut_short,omitempty"`
	Seed     uint64 `json:"seed"`
	// Search names the strategy: bayes or random.
	Search string `json:"search"`
	// Start lists settings to try first, such as an earlier experiment's best.
	Start []space.Settings `json:"start,omitempty"`
	// Manifest is set if the limits and the baseline were read from the file that deploys the program.
	Manifest *Manifest `json:"manifest,omitempty"`
	// Kube is set if the trials run on a cluster.
	Kube *Kube `json:"kube,omitempty"`
	// Sweep is set if every one of a list of settings is to be run, with no search.
	Sweep *Sweep `json:"sweep,omitempty"`
	// Comparison is set if two versions of the program are to be compared.
	Comparison *Comparison `json:"comparison,omitempty"`
}

// A Study is what a plan is for. Each has the name of its command.
type Study string

// The studies. Those of the lab are sweeps.
const (
	TuneStudy    Study = "tune"
	SweepStudy   Study = "sweep"
	CompareStudy Study = "compare"
)

// Study returns the plan's study. Code that treats studies differently asks this, and never infers one from the
// absence of another's part.
func (p Plan) Study() Study {
	switch {
	case p.Sweep != nil:
		return SweepStudy
	case p.Comparison != nil:
		return CompareStudy
	}
	return TuneStudy
}

// Gate returns the plan's gate, or nil.
func (p Plan) Gate() *Gate {
	switch p.Study() {
	case SweepStudy:
		return p.Sweep.Gate
	case CompareStudy:
		return p.Comparison.Gate
	}
	return nil
}

// RuntimeKnobs are the knobs that can be automatic.
var RuntimeKnobs = policy.RuntimeVariables

// AutomaticKnobs returns the names of the knobs whose values gotune chooses, as far as the limits give it any.
func (p Plan) AutomaticKnobs() []string {
	if len(p.Knobs)+len(p.Automatic) == 0 {
		return slices.Clone(RuntimeKnobs)
	}
	return slices.DeleteFunc(slices.Clone(p.Automatic), func(name string) bool { _, named := p.Knobs.Find(name); return named })
}

// Metrics returns the names of those that every run must have.
func (p Plan) Metrics() []string {
	names := []string{p.Objective.Metric}
	for _, c := range p.Constraints {
		names = append(names, c.Metric)
	}
	return names
}

// TakesStdin reports whether gotune's own stdin may be meant for the program, although nothing says so.
func (p Plan) TakesStdin() bool {
	return p.Target.Stdin == "" && p.Target.Benchmark == nil && !p.IsLab()
}

// IsLab reports whether the plan is one of the lab's studies, which run programs that gotune carries.
func (p Plan) IsLab() bool { return p.Sweep != nil && p.Sweep.Study != "" }

// A Host is the machine that an experiment ran on, as it was at the start.
type Host struct {
	Name string `json:"name"`
	OS   string `json:"os"`
	Arch string `json:"arch"`
	// CPUs counts the processors that a run may use.
	CPUs int `json:"cpus"`
	// CPUQuota and MemoryLimit are the limits that gotune itself ran under. Zero means none.
	CPUQuota    float64 `json:"cpu_quota,omitempty"`
	MemoryLimit int64   `json:"memory_limit,omitempty"`
	// FreeMemory is how many bytes a run could take without harming anything else. Zero means unknown.
	FreeMemory int64 `json:"free_memory,omitempty"`
	// Runtime holds those of GOGC, GOMAXPROCS and GOMEMLIMIT that the environment set.
	Runtime space.Settings `json:"runtime,omitempty"`
}

// Describe returns the machine's kind and size, as in "linux/amd64 with 8 CPUs, limited to 2 CPUs and 1 GiB".
func (h Host) Describe() string {
	text := fmt.Sprintf("%s/%s with %s", h.OS, h.Arch, DescribeLimits(float64(h.CPUs), 0))
	if own := DescribeLimits(h.CPUQuota, h.MemoryLimit); own != "" {
		text += ", limited to " + own
	}
	return text
}

// DescribeLimits describes a quota and a memory limit. It is empty if there is neither.
func DescribeLimits(cpus float64, memory int64) string {
	var parts []string
	if cpus == 1 {
		parts = append(parts, "1 CPU")
	} else if cpus > 0 {
		parts = append(parts, fmt.Sprint(cpus, " CPUs"))
	}
	if memory > 0 {
		parts = append(parts, space.Bytes.Format(float64(memory)))
	}
	return strings.Join(parts, " and ")
}
