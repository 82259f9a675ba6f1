package docs

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/cli"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

const (
	shimVariable            = "DOCS_SHIM"
	failedNote, skippedNote = "failed", "skipped"
	printedTime             = `time=took (\S+)`
)

// A shim is what a page's "gotune" starts: this test binary. It has the real one check the command as it is written,
// and then run it in a short form that keeps to loopback and makes no memory cgroup.
type shim struct {
	Gotune, Path string
	Server       string   // stands in for any --server
	IDs          []string // of the stored experiments
	PID          int      // of a Go process for doctor
	Studies      string   // a folder with an entry for each of the lab's studies that has been run
	Quotas       bool     // whether CPU cgroups can be made here
}

// A skip is the reason why a command that is sound was not run.
type skip string

func (s skip) Error() string { return string(s) }

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "gotune" {
		m.Run()
		return
	}
	var s shim
	err := json.Unmarshal([]byte(os.Getenv(shimVariable)), &s)
	if err = cmp.Or(err, os.Setenv("PATH", s.Path)); err == nil {
		err = s.run(os.Args[1:])
	}
	note, status := failedNote, 1
	if err == nil || errors.As(err, new(skip)) {
		note, status = skippedNote, 0
	}
	if err != nil && os.WriteFile(filepath.Join(os.Getenv("GOTUNE_HOME"), note), []byte(err.Error()), 0o666) != nil {
		status = 1
	}
	os.Exit(status)
}

func (s shim) run(args []string) error {
	for i, arg := range args {
		args[i] = cmp.Or(map[string]string{"ID": s.IDs[0], "3fa9": s.IDs[0][:7], "b07c": s.IDs[1], "/app/server": "./server"}[arg], arg)
	}
	cmd, rest, err := tree().Find(cli.LiftGoFlags(tree(), args))
	if err = cmp.Or(err, cmd.ParseFlags(rest)); err != nil {
		return err
	}
	if given(cmd, "server") || given(cmd, "file") && cmd.Flags().Lookup("server") != nil { // a file can name one too
		args = with(args, "--server", s.Server)
	}
	switch name := cmd.Name(); {
	case given(cmd, "help") || given(cmd, "path"):
	case name == "tune" || name == "sweep" || name == "lab" && cmd.Flags().NArg() > 0:
		return s.experiment(cmd, args)
	case name == "compare":
		return s.comparison(cmd, args)
	case name == "init" && !given(cmd, "schema"):
		if err := os.RemoveAll(cmd.Flag("file").Value.String()); err != nil { // each example of it starts afresh
			return err
		}
	case name == "serve":
		if _, _, err := net.SplitHostPort(cmd.Flag("addr").Value.String()); err != nil {
			return err
		}
		_, stop, err := start(exec.Command(s.Gotune, with(args, "--addr", "127.0.0.1:0")...))
		if err != nil {
			return err
		}
		return stop()
	case name == "doctor":
		if runtime.GOOS != "linux" {
			return skip("doctor needs /proc")
		}
		args = slices.DeleteFunc(args, func(arg string) bool { _, err := strconv.Atoi(arg); return err == nil })
		var exit *exec.ExitError
		if err := s.exec(append(args, strconv.Itoa(s.PID))); !errors.As(err, &exit) || exit.ExitCode() != 3 { // a finding
			return err
		}
		return nil
	}
	return s.exec(args)
}

func (s shim) experiment(cmd *cobra.Command, args []string) error {
	if given(cmd, "kube") {
		return cmp.Or[error](s.decode(new(any), with(args, "--dry-run", "--json")), skip("it needs a cluster; .ci/steps/60-kube has one"))
	}
	if given(cmd, "go") {
		args = with(args, "--go", "local") // the others would be downloaded
	}
	var dry struct{ Plan record.Plan }
	if err := s.decode(&dry, with(args, "--dry-run", "--json")); err != nil {
		return err
	}
	p := dry.Plan
	has := func(knob string) bool { _, found := p.Knobs.Find(knob); return found }
	switch {
	case given(cmd, "dry-run"):
		return s.exec(args)
	case !s.Quotas && (p.Limits.CPUs > 0 || has(trial.CPULimit)):
		return skip("no CPU cgroup can be made here")
	case has("GOAMD64") || has("GOEXPERIMENT"):
		return skip("each variant would compile the standard library anew")
	case cmd.Name() == "lab" && !s.isFirstRun(p.Sweep.Study):
		return skip("another example runs this study, in the same short form")
	}

	short := map[string][]string{
		"tune":    {"--enforce", "watch", "--runs", fmt.Sprint(2 + 2*p.Inputs()), "--confirm", "2"},
		"sweep":   {"--enforce", "watch", "--runs", "1"},
		"lab":     {"--quick", "--full=false", "--runs", "1"},
		"compare": {"--runs", "2", "--layouts", "1", "--enforce", "watch"},
	}[cmd.Name()]
	if given(cmd, "fail-if-slower") && cmd.Name() == "sweep" {
		short = append(short, "--runs", "3", "--metric", printedTime) // so that noise cannot close the gate
	}
	if cmd.Name() == "tune" && len(p.Target.Command) > 0 && strings.HasPrefix(p.Target.Command[0], os.Getenv("GOTUNE_HOME")) {
		short = append(short, "--runs", "2", "--confirm", "0") // a workload of the lab's, which does real work
	}
	if p.Target.Benchmark != nil {
		short = append(short, "--benchtime", "10ms")
	}
	if service := p.Target.Service; service != nil {
		u, err := url.Parse(strings.ReplaceAll(service.URL, "{port}", "1"))
		if err != nil || u.Hostname() != "127.0.0.1" {
			return fmt.Errorf("the load would go to %s; write 127.0.0.1", service.URL)
		}
		short = append(short, "--url", "http://127.0.0.1:{port}"+u.RequestURI(), "--warmup-time", "10ms")
		if service.Load == "" {
			short = append(short, "--duration", "100ms", "--max-duration", "100ms")
		}
	}
	if err := s.exec(with(args, short...)); err != nil || cmd.Name() == "compare" { // which fails if a run does
		return err
	}
	// A sweep ends well even if its cells fail. On a busy machine a search or a service can lose a run through no fault.
	var result struct{ Runs struct{ Search, Failed int } }
	if err := s.decode(&result, []string{"show", "last", "--json"}); err != nil {
		return err
	}
	if result.Runs.Search == 0 || result.Runs.Failed > 0 && p.Sweep != nil && p.Target.Service == nil {
		return fmt.Errorf("%d of its %d runs failed", result.Runs.Failed, result.Runs.Search)
	}
	return nil
}

// isFirstRun reports true for one caller only, among all the pages' processes.
func (s shim) isFirstRun(study string) bool {
	return !errors.Is(os.Mkdir(filepath.Join(s.Studies, study), 0o777), os.ErrExist)
}

func given(cmd *cobra.Command, flag string) bool { return cmd.Flags().Changed(flag) }

// with adds flags after the command's own, which they override.
func with(args []string, flags ...string) []string {
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	return slices.Concat(args[:end], flags, args[end:])
}

func (s shim) exec(args []string) error {
	cmd := exec.Command(s.Gotune, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return explain(cmd, cmd.Run())
}

func (s shim) decode(into any, args []string) error {
	cmd := exec.Command(s.Gotune, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return explain(cmd, cmp.Or(err, json.Unmarshal(out, into)))
}

func explain(cmd *exec.Cmd, err error) error {
	if err != nil {
		return fmt.Errorf("run as gotune %s: %w", strings.Join(cmd.Args[1:], " "), err)
	}
	return nil
}

// start waits for a "gotune serve" to print its address.
func start(cmd *exec.Cmd) (address string, stop func() error, err error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return "", nil, err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		err = cmp.Or(cmd.Wait(), err)
		return "", nil, fmt.Errorf("%w\n%s", explain(cmd, err), &stderr)
	}
	return strings.TrimSpace(line), func() error { return explain(cmd, errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait())) }, nil
}
