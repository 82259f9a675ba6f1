package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/doctor"
)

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
		if s.Source == doctor.Unknown {
			if s.Variable != "" {
				s.Reason += "; it started with " + strconv.Quote(s.Variable)
			}
			return []string{name, "unknown", s.Reason}
		}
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
		{"usable CPUs", formatOr(limitOrNil(p.CPUs), strconv.Itoa, "unknown"), ""},
		{"CPU quota", formatFound(p.CPUQuota, formatQuota, slices.Contains(p.Unknown, "cpu_quota")), p.CPUQuotaFile},
		{"memory limit", formatFound(p.Memory, formatLimit, slices.Contains(p.Unknown, "memory_limit")), p.MemoryFile},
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
	_ = writeColumns(&b, "  ", rows) // a Builder takes everything
	for _, warning := range p.Warnings {
		fmt.Fprintf(&b, "  warning: %s\n", printableCell(warning))
	}
	for _, f := range p.Findings {
		fmt.Fprintf(&b, "  %s: %s\n    fix: %s\n", f.Severity, printableCell(f.Message), printableCell(f.Fix))
	}
	_, err := fmt.Fprintln(w, b.String())
	return err
}
