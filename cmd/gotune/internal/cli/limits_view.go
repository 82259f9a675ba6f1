package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/policy"
)

// A limitsView is the output of "gotune limits". Null is no limit, or not known.
type limitsView struct {
	CPUQuota       *float64 `json:"cpu_quota"`
	CPUQuotaFile   string   `json:"cpu_quota_file,omitempty"`
	CPUPeriod      float64  `json:"cpu_period,omitempty"` // in seconds
	CPUs           *int     `json:"cpus"`
	CPUSet         string   `json:"cpuset,omitempty"`
	CPUSetFile     string   `json:"cpuset_file,omitempty"`
	Affinity       string   `json:"affinity,omitempty"`
	Memory         *int64   `json:"memory_limit"`
	MemoryFile     string   `json:"memory_limit_file,omitempty"`
	MemoryHigh     *int64   `json:"memory_high"`
	MemoryHighFile string   `json:"memory_high_file,omitempty"`
	Unknown        []string `json:"unknown,omitempty"` // cpu_quota or memory_limit, if there may be a tighter one

	CPUCgroup    *cgroupView `json:"cpu_cgroup"`
	MemoryCgroup *cgroupView `json:"memory_cgroup"`

	OldGo  choiceView  `json:"go_before_1_25"`
	Go125  *choiceView `json:"go_1_25,omitempty"` // where it differs from later releases
	Go     choiceView  `json:"go"`
	Gotune choiceView  `json:"gotune"`

	Environment map[string]string `json:"environment"` // the user's variables, which win over all three
	Warnings    []string          `json:"warnings"`
}

type cgroupView struct {
	Version int    `json:"version"`
	Path    string `json:"path"`
	Dir     string `json:"dir,omitempty"`
}

type choiceView struct {
	MaxProcs    *int   `json:"gomaxprocs"` // null for all of an unknown number of CPUs
	MemoryLimit *int64 `json:"gomemlimit"`
}

// unknownCPUs stands for the CPUs of a machine whose files do not tell. No quota is as large.
const unknownCPUs = 1 << 30

func cpusOrUnknown(l cgroup.Limits) int { return cmp.Or(l.CPUs(), unknownCPUs) }

func newLimitsView(l cgroup.Limits, getenv func(string) string) limitsView {
	p, mistakes := policy.Default().WithEnv(getenv)
	memory, fits := p.MemoryLimit(p.Tighten(l).Memory, l.MemoryHigh)
	if !fits {
		mistakes = append(mistakes, policy.ReserveTooLarge)
	}
	cpus := cpusOrUnknown(l)
	procs := func(n int) *int { return limitOrNil(n % unknownCPUs) }
	place := func(at cgroup.Location) *cgroupView {
		if at.Version == 0 {
			return nil
		}
		return &cgroupView{at.Version, at.Path, at.Dir}
	}
	v := limitsView{
		CPUQuota: limitOrNil(l.CPUQuota), CPUQuotaFile: l.CPUQuotaFile, CPUPeriod: l.CPUPeriod.Seconds(),
		CPUs: limitOrNil(l.CPUs()), CPUSet: l.CPUSet.List, CPUSetFile: l.CPUSet.File, Affinity: l.Affinity.List,
		Memory: limitOrNil(l.Memory), MemoryFile: l.MemoryFile,
		MemoryHigh: limitOrNil(l.MemoryHigh), MemoryHighFile: l.MemoryHighFile,
		CPUCgroup: place(l.Layout.CPU), MemoryCgroup: place(l.Layout.Memory),
		OldGo:       choiceView{MaxProcs: procs(policy.GoMaxProcs(cpus, l.LeafQuota, false))},
		Go:          choiceView{MaxProcs: procs(policy.GoMaxProcs(cpus, l.LeafQuota, true))},
		Gotune:      choiceView{procs(p.MaxProcs(cpus, l.CPUQuota)), limitOrNil(memory)},
		Environment: map[string]string{},
		Warnings:    append(append([]string{}, l.Warnings...), mistakes...),
	}
	if l.CPUQuotaUnsure {
		v.Unknown = append(v.Unknown, "cpu_quota")
	}
	if l.MemoryUnsure {
		v.Unknown = append(v.Unknown, "memory_limit")
	}
	if l.RuntimeQuota(false) != l.LeafQuota {
		v.Go125 = &v.OldGo
	}
	for _, name := range limitVariables {
		if policy.UserSet(getenv, name) {
			v.Environment[name] = getenv(name)
		}
	}
	return v
}

// limitVariables are the ones that follow from limits.
var limitVariables = []string{"GOMAXPROCS", "GOMEMLIMIT"}

func limitOrNil[T int | int64 | float64](v T) *T {
	if v == 0 {
		return nil
	}
	return &v
}

func formatQuota(cpus float64) string { return strconv.FormatFloat(cpus, 'g', 6, 64) }
func formatLimit(bytes int64) string  { return space.Bytes.Format(float64(bytes)) }

// formatFound writes a limit. unsure says that finding none does not mean that there is none.
func formatFound[T int64 | float64](limit *T, format func(T) string, unsure bool) string {
	if unsure {
		return formatOr(limit, format, "unknown")
	}
	return formatOr(limit, format, "none")
}

func (v limitsView) write(w io.Writer) error {
	quotaFile := v.CPUQuotaFile
	if v.CPUPeriod > 0 {
		quotaFile += fmt.Sprintf(" (period %.4g ms)", v.CPUPeriod*1000)
	}
	place := func(name string, c *cgroupView) []string {
		if c == nil {
			return []string{name, "none", ""}
		}
		return []string{name, fmt.Sprintf("v%d", c.Version), cmp.Or(c.Dir, c.Path+" (no mount shows it, so its limits are not known)")}
	}
	choice := func(who string, c choiceView) []string {
		return []string{who, formatOr(c.MaxProcs, strconv.Itoa, "all CPUs"), formatOr(c.MemoryLimit, space.FormatSize, "none")}
	}
	oldGo, newGo := "Go, or a go line, before 1.25", "Go 1.25 and later"
	if v.Go125 != nil {
		oldGo, newGo = "Go before 1.26, or a go line before 1.25", "Go 1.26 and later"
	}
	rows := [][]string{
		{"CPU quota", formatFound(v.CPUQuota, formatQuota, slices.Contains(v.Unknown, "cpu_quota")), quotaFile},
		{"cpuset", cmp.Or(v.CPUSet, "none"), v.CPUSetFile},
		{"affinity", cmp.Or(v.Affinity, "unknown"), ""},
		{"usable CPUs", formatOr(v.CPUs, strconv.Itoa, "unknown"), ""},
		{"memory limit", formatFound(v.Memory, formatLimit, slices.Contains(v.Unknown, "memory_limit")), v.MemoryFile},
		{"memory.high", formatOr(v.MemoryHigh, formatLimit, "none"), v.MemoryHighFile},
		place("CPU cgroup", v.CPUCgroup),
		place("memory cgroup", v.MemoryCgroup),
		{},
		{"", "GOMAXPROCS", "GOMEMLIMIT"},
		choice(oldGo, v.OldGo),
		choice(newGo, v.Go),
		choice("gotune", v.Gotune),
	}
	if len(v.Environment) > 0 {
		rows = append(rows, []string{"your environment, which wins", cmp.Or(v.Environment["GOMAXPROCS"], "-"), cmp.Or(v.Environment["GOMEMLIMIT"], "-")})
	}
	return writeColumns(w, "", rows)
}
