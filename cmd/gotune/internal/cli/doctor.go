package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/doctor"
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
Notes do not count as problems. A setting that the program can change in its own code is shown as unknown, and what
would be a problem if it does not is a note.`,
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
