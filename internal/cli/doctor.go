package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/internal/doctor"
	"github.com/gotune/gotune/internal/hint"
)

func init() { register(newDoctor) }

// exitProblems tells scripts that doctor worked and found something, apart from its failing.
const exitProblems = 3

func newDoctor() *cobra.Command {
	var (
		root   string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "doctor [PID...]",
		Short: "Check running Go processes against their limits",
		Long: `Show the Go version, settings, limits, throttling, OOM kills and pressure of running Go processes, then what is
wrong and how to fix it. With no PID, every Go process that can be read is checked. Nothing is changed, and of a process's
environment only GOMAXPROCS, GOMEMLIMIT and GOGC are shown.

The exit status is 0 if no problem was found, 3 if one was, and 1 if a process that was named could not be checked.
Notes do not count as problems.`,
		Example: `  gotune doctor
  gotune doctor 1
  gotune doctor --json $(pgrep server) | jq '.processes[].findings'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			pids, err := parsePIDs(args)
			if err != nil {
				return err
			}
			self := os.Getpid()
			if root != "" {
				self = 0
			}
			return withRootFS(root, func(fsys fs.FS) error {
				report, failure := examineProcesses(fsys, pids, self)
				var err error
				switch {
				case asJSON:
					err = writeJSON(cmd.OutOrStdout(), report)
				case failure == nil || len(report.Processes) > 0:
					err = writeDoctorReport(cmd.OutOrStdout(), report)
				}
				if err = errors.Join(failure, err); err == nil && report.Problems() > 0 {
					return exitStatus(exitProblems)
				}
				return err
			})
		},
	}
	addRootFlag(cmd, &root)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func parsePIDs(args []string) ([]int, error) {
	var pids []int
	for _, arg := range args {
		pid, err := strconv.Atoi(arg)
		if err != nil || pid <= 0 {
			return nil, hint.Usage(hint.With(fmt.Errorf("%q is not a process ID", arg),
				"give numbers, as in 'gotune doctor $(pgrep server)', or none to check every Go process"))
		}
		if !slices.Contains(pids, pid) {
			pids = append(pids, pid)
		}
	}
	return pids, nil
}

// examineProcesses goes on after a process that fails, so the report is good even with an error.
func examineProcesses(fsys fs.FS, pids []int, self int) (doctor.Report, error) {
	if len(pids) == 0 {
		return doctor.All(fsys, self)
	}
	report := doctor.Report{Processes: []doctor.Process{}}
	var failures []error
	for _, pid := range pids {
		p, err := doctor.Examine(fsys, pid)
		if err == nil {
			report.Processes = append(report.Processes, p)
		} else if errors.Is(err, fs.ErrPermission) {
			report.Unreadable++
		}
		failures = append(failures, err)
	}
	return report, errors.Join(failures...)
}

func writeDoctorReport(w io.Writer, report doctor.Report) error {
	for _, p := range report.Processes {
		if err := writeDoctorProcess(w, p); err != nil {
			return err
		}
	}
	summary := fmt.Sprintf("Go processes checked: %d. Problems: %d.", len(report.Processes), report.Problems())
	if report.Unreadable > 0 {
		summary += fmt.Sprintf(" Not allowed to read: %d; 'sudo gotune doctor' covers them.", report.Unreadable)
	}
	_, err := fmt.Fprintln(w, summary)
	return err
}

func writeDoctorProcess(w io.Writer, p doctor.Process) error {
	count := func(n int64) string { return strconv.FormatInt(n, 10) }
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	setting := func(name string, s doctor.Setting, format func(int64) string) []string {
		source := string(s.Source)
		if s.Estimated() {
			source += ", if it has its default options"
		}
		return []string{name, formatOr(s.Value, format, "off"), source}
	}
	rows := [][]string{
		setting("GOMAXPROCS", p.MaxProcs, count),
		setting("GOMEMLIMIT", p.MemoryLimit, formatLimit),
		setting("GOGC", p.GCPercent, count),
		{"usable CPUs", strconv.Itoa(p.CPUs), ""},
		{"CPU quota", formatOr(p.CPUQuota, formatQuota, "none"), p.CPUQuotaFile},
		{"memory limit", formatOr(p.Memory, formatLimit, "none"), p.MemoryFile},
	}
	if p.MemoryHigh != nil {
		rows = append(rows, []string{"memory.high", formatLimit(*p.MemoryHigh), ""})
	}
	if p.CPUQuota != nil {
		rows = append(rows, []string{"throttled periods", formatOr(p.ThrottledShare, percent, "unknown"), ""})
	}
	rows = append(rows,
		[]string{"OOM kills", formatOr(p.OOMKills, count, "unknown"), ""},
		[]string{"CPU pressure", formatOr(p.CPUPressure, percent, "unknown"), ""},
		[]string{"memory pressure", formatOr(p.MemoryPressure, percent, "unknown"), ""})

	var b strings.Builder
	fmt.Fprintf(&b, "%d %s, built with %s", p.PID, printableCell(p.Name), printableCell(p.GoVersion))
	if p.GoLine != "" {
		fmt.Fprintf(&b, " and a go line of %s or earlier", p.GoLine)
	}
	b.WriteString("\n")
	_ = writeLimitColumns(&b, "  ", rows) // a Builder takes everything
	for _, warning := range p.Warnings {
		fmt.Fprintf(&b, "  warning: %s\n", printableCell(warning))
	}
	for _, f := range p.Findings {
		fmt.Fprintf(&b, "  %s: %s\n    fix: %s\n", f.Severity, printableCell(f.Message), printableCell(f.Fix))
	}
	_, err := fmt.Fprintln(w, b.String())
	return err
}
