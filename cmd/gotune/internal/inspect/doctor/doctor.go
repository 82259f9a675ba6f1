// Package doctor examines running Go processes from outside: what their runtime settings are, what
// limits they run under, and where the two do not fit.
//
// [Examine] looks at one process, and [All] at every one. Each reads the binary, the environment
// and the cgroup, infers the settings from them (settings.go), works out which of those the program
// may have changed since (unknown.go), and lists what is wrong (findings.go).
//
// It only reads, through an [fs.FS] that stands for the root directory. A process's environment and
// command line may hold secrets, so it keeps nothing of them but GOMAXPROCS, GOMEMLIMIT and GOGC.
package doctor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/ecsmeta"
)

// A Report covers the processes that were asked about.
type Report struct {
	Processes  []Process `json:"processes"`
	Unreadable int       `json:"unreadable"` // processes passed over for lack of permission, Go or not
}

// Problems counts the findings that call for a change.
func (r Report) Problems() int {
	n := 0
	for _, p := range r.Processes {
		for _, f := range p.Findings {
			if f.Severity == Problem {
				n++
			}
		}
	}
	return n
}

// A Process is one running Go program. A nil number is a limit that is not set, or a figure that is
// not known.
type Process struct {
	PID       int    `json:"pid"`
	Name      string `json:"name"`
	GoVersion string `json:"go_version"`
	GoLine    string `json:"go_line,omitempty"` // the main module's, where it is older than the toolchain

	MaxProcs    Setting `json:"gomaxprocs"`
	MemoryLimit Setting `json:"gomemlimit"`
	GCPercent   Setting `json:"gogc"`

	CPUs         int      `json:"cpus"`
	CPUQuota     *float64 `json:"cpu_quota"`
	CPUQuotaFile string   `json:"cpu_quota_file,omitempty"`
	Memory       *int64   `json:"memory_limit"`
	MemoryFile   string   `json:"memory_limit_file,omitempty"`
	MemoryHigh   *int64   `json:"memory_high"`

	// Unknown names those of cpus, cpu_quota and memory_limit that could not be seen in full. A
	// limit that was found all the same may not be the tightest.
	Unknown []string `json:"unknown,omitempty"`

	ThrottledShare *float64 `json:"throttled_share"` // of the periods since the cgroup was made
	OOMKills       *int64   `json:"oom_kills"`
	CPUPressure    *float64 `json:"cpu_pressure"` // share of the last minute
	MemoryPressure *float64 `json:"memory_pressure"`

	Findings []Finding `json:"findings"`
	Warnings []string  `json:"warnings"`
}

// All examines every Go process that can be read, except the one with the ID skip.
func All(fsys fs.FS, skip int) (Report, error) {
	report := Report{Processes: []Process{}}
	entries, err := fs.ReadDir(fsys, "proc")
	if err != nil {
		return report, hint.With(fmt.Errorf("cannot list processes: %w", err),
			"doctor needs Linux, with /proc mounted")
	}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid <= 0 || pid == skip {
			continue
		}
		// Other errors are kernel threads, other languages, and processes that have just ended.
		if p, err := Examine(fsys, pid); err == nil {
			report.Processes = append(report.Processes, p)
		} else if errors.Is(err, fs.ErrPermission) && hasMemory(fsys, entry.Name()) {
			report.Unreadable++
		}
	}
	slices.SortFunc(report.Processes, func(a, b Process) int { return a.PID - b.PID })
	return report, nil
}

// hasMemory tells a program from a kernel thread or a zombie, in a way that is open to every user.
func hasMemory(fsys fs.FS, pid string) bool {
	statm, _ := fs.ReadFile(fsys, path.Join("proc", pid, "statm"))
	return !strings.HasPrefix(string(statm), "0 ")
}

// Examine looks at one process.
func Examine(fsys fs.FS, pid int) (Process, error) {
	dir := path.Join("proc", strconv.Itoa(pid))
	if _, err := fs.Stat(fsys, dir); errors.Is(err, fs.ErrNotExist) {
		return Process{}, hint.With(fmt.Errorf("there is no process %d", pid),
			"'gotune doctor' alone finds the Go processes")
	}
	comm, _ := fs.ReadFile(fsys, dir+"/comm") // the name is only for show
	name := strings.TrimSpace(string(comm))
	s, err := readFacts(fsys, dir)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Process{}, hint.With(fmt.Errorf("cannot read process %d: %w", pid, fs.ErrPermission),
			"run as the process's user, or: sudo gotune doctor %d", pid)
	case err != nil:
		return Process{}, hint.With(fmt.Errorf("process %d (%s) is not a running Go program: %w", pid, name, err),
			"'gotune doctor' alone finds the Go processes")
	}
	s.limits = cgroup.Read(fsys, pid)
	p := s.diagnose(readHealth(fsys, s.limits))
	p.PID, p.Name = pid, name
	return p, nil
}

// facts is what can be read of a process from outside.
type facts struct {
	build  gobin.Info
	linked gobin.Linked
	getenv func(string) string
	limits cgroup.Limits
}

func readFacts(fsys fs.FS, dir string) (facts, error) {
	file, err := fsys.Open(dir + "/exe")
	if err != nil {
		return facts{}, err
	}
	defer file.Close()
	binary, ok := file.(io.ReaderAt)
	if !ok {
		return facts{}, errors.ErrUnsupported
	}
	build, err := gobin.Parse(binary)
	if err != nil {
		return facts{}, err
	}
	environ, err := fs.ReadFile(fsys, dir+"/environ")
	if err != nil {
		return facts{}, err
	}
	return facts{build: build, linked: gobin.ReadLinked(binary), getenv: lookup(string(environ))}, nil
}

// lookup reads an environment block as the runtime does: of two entries with one name, the first
// counts.
func lookup(environ string) func(string) string {
	return func(name string) string {
		for entry := range strings.SplitSeq(environ, "\x00") {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

// diagnose fills in the rest of p, which holds the cgroup's health.
func (s facts) diagnose(p Process) Process {
	l := s.limits
	p.GoVersion, p.GoLine = s.build.GoVersion, s.build.GoLine()
	p.CPUs, p.CPUQuota, p.CPUQuotaFile = l.CPUs(), orNil(l.CPUQuota), l.CPUQuotaFile
	p.Memory, p.MemoryFile, p.MemoryHigh = orNil(l.Memory), l.MemoryFile, orNil(l.MemoryHigh)
	p.Warnings = append([]string{}, l.Warnings...)
	if p.CPUs == 0 {
		p.Unknown = append(p.Unknown, "cpus")
	}
	if l.CPUQuotaUnsure || s.onECS() && l.CPUQuota == 0 {
		p.Unknown = append(p.Unknown, "cpu_quota")
	}
	if l.MemoryUnsure || s.onECS() && l.Memory == 0 {
		p.Unknown = append(p.Unknown, "memory_limit")
	}

	p.MaxProcs, p.MemoryLimit, p.GCPercent = s.maxProcs(), s.memoryLimit(), s.gcPercent()
	d := s.unknowns(p)
	p.Findings = s.findings(p, d)
	p.MaxProcs = p.MaxProcs.unknownIf(d.procs)
	p.MemoryLimit = p.MemoryLimit.unknownIf(d.limit)
	p.GCPercent = p.GCPercent.unknownIf(d.percent)
	return p
}

// onECS reports whether the process is in an ECS task, whose limits are often on a cgroup that it
// cannot see.
func (s facts) onECS() bool { return s.getenv(ecsmeta.Variable) != "" }

func orNil[T int64 | float64](v T) *T {
	if v == 0 {
		return nil
	}
	return &v
}
