package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/search"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// A Type is the form that an option's value has.
type Type int

// The types.
const (
	Text Type = iota
	// Path is text that names a file.
	Path
	// Count is a whole number, and Quantity a number that may have a unit.
	Count
	Quantity
	Switch
	// List is text that may be given many times.
	List
)

// An Option is one setting of an experiment. It is described once, for its flag, its key in a file
// and the schema.
type Option struct {
	// Name is the flag's name. The key in a file is the same with underscores, under Section.
	Name, Section string
	Type          Type
	// Usage says what it does. A word in back quotes names the value.
	Usage string
	// Choices are the usual values, and the only ones if OnlyChoices is set.
	Choices     []string
	OnlyChoices bool
	// FileOnly means that there is no flag. FlagOnly means that a file has a structuredKey for it.
	FileOnly, FlagOnly bool

	set func(*Draft, string) error
}

// The sections of a file.
const (
	serviceSection = "service"
	limitsSection  = "limits"
)

// Select returns those of the options that have these names.
func Select(options []Option, names ...string) []Option {
	return slices.DeleteFunc(slices.Clone(options), func(o Option) bool { return !slices.Contains(names, o.Name) })
}

func (o Option) key() string { return strings.ReplaceAll(o.Name, "-", "_") }

// into returns a setter that parses the value into a field. text, line and positiveDuration are
// its common cases.
func into[T any](field func(*Draft) *T, parse func(string) (T, error)) func(*Draft, string) error {
	return func(d *Draft, text string) (err error) {
		*field(d), err = parse(text)
		return err
	}
}

func text(field func(*Draft) *string) func(*Draft, string) error {
	return into(field, func(text string) (string, error) { return text, nil })
}

func line(field func(*Draft) *string) func(*Draft, string) error {
	return func(d *Draft, text string) error {
		*field(d) = d.line(text)
		return nil
	}
}

func positiveDuration(field func(*Draft) *time.Duration) func(*Draft, string) error {
	return into(field, func(text string) (time.Duration, error) {
		d, err := space.ParseDuration(text)
		if err == nil && d == 0 {
			err = hint.With(errors.New("the time must be more than zero"), "leave it out for the default")
		}
		return d, err
	})
}

var commonMetrics = []string{
	trial.Time, trial.CPU, trial.RSS, trial.SecPerOp, trial.CPUPerRequest, trial.P99, trial.Throughput, trial.Cost,
}

// Options lists the options of a search, in the order in which they take effect and are shown.
var Options = []Option{
	{Name: "dir", Type: Path, FileOnly: true, set: (*Draft).setDir,
		Usage: "the folder that the command and the shell lines run in (default the file's)"},
	{Name: "bench", set: (*Draft).setBench,
		Usage: "tune the Go benchmarks of PACKAGE that match `REGEX`"},
	{Name: "package", FileOnly: true,
		Usage: "the package that has the benchmarks (default .)",
		set:   text(func(d *Draft) *string { return &d.benchPackage })},
	{Name: "benchtime", Type: Quantity,
		Usage: "the `TIME` that one round of the benchmarks takes",
		set:   into(func(d *Draft) *time.Duration { return &d.Plan.BenchTime }, space.ParseDuration)},
	{Name: "build-flags", Type: List, FlagOnly: true, set: (*Draft).setBuildFlags,
		Usage: "build the benchmarks with the go command's `FLAGS`; they may also stand alone, as in -tags integration; repeatable"},
	{Name: "each", Type: List, FlagOnly: true, set: (*Draft).setEach,
		Usage: "find one answer for several inputs, `NAME=a,b,c`: each goes in place of {NAME}, or else into that variable"},
	{Name: "stdin", Type: Path, set: (*Draft).setStdin,
		Usage: "read each run's input from `FILE`; - waits for all of gotune's own stdin (default that stdin, if the program reads it)"},
	{Name: "setup", FileOnly: true,
		Usage: "a shell line to run once, before the first build; what it starts stays up",
		set:   line(func(d *Draft) *string { return &d.Plan.Target.Setup })},
	{Name: "teardown", FileOnly: true,
		Usage: "a shell line to run once at the end, also after a failure or an interrupt",
		set:   line(func(d *Draft) *string { return &d.Plan.Target.Teardown })},
	{Name: "build", set: line(func(d *Draft) *string { return &d.Plan.Target.Build }),
		Usage: "a shell `LINE` that builds the program, once for each variant; it and the command call the result {binary}"},
	{Name: "prepare", set: line(func(d *Draft) *string { return &d.Plan.Target.Prepare }),
		Usage: "run the shell `LINE` before each run, untimed"},
	{Name: "cleanup", set: line(func(d *Draft) *string { return &d.Plan.Target.Cleanup }),
		Usage: "run the shell `LINE` after each run, untimed"},
	{Name: "accept-exit", Type: List, set: (*Draft).setAcceptExit,
		Usage: "the command may exit with `STATUS`, as a linter or a diff does; every run must have the baseline's; repeatable"},
	{Name: "same-output", Type: Switch,
		Usage: "fail a run whose stdout differs from the baseline's in any byte",
		set:   into(func(d *Draft) *bool { return &d.Plan.Target.SameOutput }, parseSwitch)},
	{Name: "changes-output", Type: List, set: (*Draft).setChangesOutput,
		Usage: "the knob `NAME` is meant to change what the program prints or answers; repeatable"},
	{Name: "check", set: line(func(d *Draft) *string { return &d.Plan.Target.Check }),
		Usage: "fail a run if the shell `LINE`, reading its stdout, fails; it replaces the usual comparison with the baseline's"},
	{Name: "metric", Type: List, FlagOnly: true, set: (*Draft).setMetric,
		Usage: "read `NAME=REGEX` from stdout: the first group of the last match; repeatable"},

	{Name: "manifest", Type: Path, set: (*Draft).setManifest,
		Usage: "take the limits and the baseline's variables from the Kubernetes workload or Compose service in `FILE`"},
	{Name: "name", set: text(func(d *Draft) *string { return &d.manifest.name }),
		Usage: "the manifest's container or service, as `NAME` or WORKLOAD/NAME (default the one that matches the program)"},
	{Name: "knob", Type: List, FlagOnly: true, set: (*Draft).setKnob,
		Usage: "vary a variable, a {NAME} placeholder, limits.cpus or limits.memory: `NAME=a,b,c` or NAME=lo..hi[:log]; repeatable"},
	{Name: "baseline", Type: List, FlagOnly: true, set: (*Draft).setBaseline,
		Usage: "a knob's value today, as `NAME=VALUE` (default from the environment)"},
	{Name: "minimize", Choices: commonMetrics, set: objective(false),
		Usage: "lower the metric `NAME` (default time; sec/op with --bench, cpu/request with --url)"},
	{Name: "maximize", Choices: commonMetrics, set: objective(true),
		Usage: "raise the metric `NAME`"},
	{Name: "require", Type: List, set: (*Draft).setConstraint,
		Usage: "keep to `'NAME<=VALUE'` or >=; 1.1x is relative to the baseline; repeatable"},
	{Name: "growth", Type: Quantity,
		Usage: "the answer must hold on `N` times the input; 1 if this input is the largest there will be (default 10)",
		set:   into(func(d *Draft) *float64 { return &d.Plan.Growth }, ParseGrowth)},
	{Name: "runs", Type: Count,
		Usage: "`N` runs before confirmation (default: until the search settles, or 10 a knob and at least 20)",
		set:   into(func(d *Draft) *int { return &d.Plan.Runs }, parseRuns)},
	{Name: "confirm", Type: Count,
		Usage: "at most `N` confirmation pairs; 0 skips them (default 30)",
		set:   into(func(d *Draft) *int { return &d.Plan.Confirm }, space.ParseCount)},
	{Name: "warmup", Type: Count,
		Usage: "`N` runs to discard first; they count toward --runs",
		set:   into(func(d *Draft) *int { return &d.Plan.Warmup }, space.ParseCount)},
	{Name: "baseline-runs", Type: Count, FileOnly: true,
		Usage: "the fewest runs of the baseline",
		set:   into(func(d *Draft) *int { return &d.Plan.BaselineRuns }, space.ParseCount)},
	{Name: "repeats", Type: Count, FileOnly: true,
		Usage: "the fewest runs of each setting that is tried",
		set:   into(func(d *Draft) *int { return &d.Plan.Repeats }, space.ParseCount)},
	{Name: "budget", Type: Quantity,
		Usage: "real `TIME` for the whole experiment, such as 5m",
		set:   into(func(d *Draft) *time.Duration { return &d.Plan.Budget }, space.ParseDuration)},
	{Name: "timeout", Type: Quantity,
		Usage: "real `TIME` for one run (default: it hangs after 10 times the baseline's, plus 30s)",
		set:   into(func(d *Draft) *time.Duration { return &d.Plan.Timeout }, space.ParseDuration)},
	{Name: "cut-short", Type: Switch,
		Usage: "kill a run that is far behind the best; only for a program that can leave nothing half done",
		set:   into(func(d *Draft) *bool { return &d.Plan.CutShort }, parseSwitch)},
	{Name: "search", Choices: []string{search.Bayes, search.Random}, OnlyChoices: true,
		Usage: "the `STRATEGY`: bayes, or random for comparison (default bayes)",
		set:   text(func(d *Draft) *string { return &d.Plan.Search })},
	{Name: "seed", Type: Count,
		Usage: "make the choices repeatable with seed `N`",
		set:   into(func(d *Draft) *uint64 { return &d.Plan.Seed }, parseSeed)},
	{Name: "project", set: text(func(d *Draft) *string { return &d.Plan.Project }),
		Usage: "file the experiment under the project `NAME`"},
	{Name: "from", set: text(func(d *Draft) *string { return &d.From }),
		Usage: "try the best settings of the experiment `ID` first"},
	{Name: "server", set: text(func(d *Draft) *string { return &d.Server }),
		Usage: "send the trials to the 'gotune serve' at `URL` (default $GOTUNE_SERVER)"},

	{Section: limitsSection, Name: "cpus", Type: Quantity,
		Usage: "a quota of `N` CPUs for each run, such as 1.5 or 500m",
		set:   into(func(d *Draft) *float64 { return &d.Plan.Limits.CPUs }, space.ParseCPUs)},
	{Section: limitsSection, Name: "memory", Type: Quantity,
		Usage: "a memory limit of `SIZE` for each run, such as 512Mi",
		set:   into(func(d *Draft) *int64 { return &d.Plan.Limits.Memory }, trial.ParseMemory)},
	{Section: limitsSection, Name: "enforce", Choices: []string{"auto", "cgroup", "watch"}, OnlyChoices: true,
		Usage: "`HOW` to hold --memory: auto, cgroup, or watch to sample RSS (default auto)",
		set:   text(func(d *Draft) *string { return &d.Plan.Limits.Enforce })},
	{Section: limitsSection, Name: "cpu-price", Type: Quantity,
		Usage: "the `PRICE` of a core, for the metric cost (default 30)",
		set:   into(func(d *Draft) *float64 { return &d.Plan.Limits.Prices.CPU }, trial.ParsePositive)},
	{Section: limitsSection, Name: "memory-price", Type: Quantity,
		Usage: "the `PRICE` of a GiB, for the metric cost (default 4)",
		set:   into(func(d *Draft) *float64 { return &d.Plan.Limits.Prices.Memory }, trial.ParsePositive)},

	{Section: serviceSection, Name: "url", set: (*Draft).setURL,
		Usage: "tune the command as a server, under load on `URL`; {port} is a free port"},
	{Section: serviceSection, Name: "rate", Type: Quantity, set: (*Draft).setRate,
		Usage: "send `N` requests a second, or max for a closed loop (default 60% of saturation)"},
	{Section: serviceSection, Name: "connections", Type: Count,
		Usage: "`N` connections for a closed loop (default 32), or the most at a fixed rate (default 1000)",
		set:   into(func(d *Draft) *int { return &d.service.Connections }, parseConnections)},
	{Section: serviceSection, Name: "method", Choices: []string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"},
		Usage: "the requests' `METHOD` (default GET, or POST with a body)",
		set:   into(func(d *Draft) *string { return &d.service.Method }, load.ParseMethod)},
	{Section: serviceSection, Name: "header", Type: List, FlagOnly: true,
		Usage: "send the header `'NAME: VALUE'`; repeatable; secret values are not stored",
		set:   (*Draft).setHeader},
	{Section: serviceSection, Name: "body", set: (*Draft).setBody,
		Usage: "the requests' body: `TEXT`, or @FILE"},
	{Section: serviceSection, Name: "targets", Type: Path,
		Usage: "send the requests of a vegeta targets `FILE` in turn",
		set:   (*Draft).setTargets},
	{Section: serviceSection, Name: "insecure", Type: Switch,
		Usage: "accept any certificate from the server",
		set:   into(func(d *Draft) *bool { return &d.service.Insecure }, parseSwitch)},
	{Section: serviceSection, Name: "load",
		Usage: "load the server with the shell `LINE` instead, such as wrk, vegeta, hey, oha, k6 or ghz, whose summary is read; it may use {url} and {port}",
		set:   line(func(d *Draft) *string { return &d.service.Load })},
	{Section: serviceSection, Name: "ready",
		Usage: "wait until this `PATH` or URL succeeds (default: until the server answers)",
		set:   text(func(d *Draft) *string { return &d.service.Ready })},
	{Section: serviceSection, Name: "warmup-time", Type: Quantity,
		Usage: "load each server for `TIME` before measuring (default 1s)",
		set:   into(func(d *Draft) *time.Duration { return &d.service.Warmup }, space.ParseDuration)},
	{Section: serviceSection, Name: "duration", Type: Quantity,
		Usage: "measure each server for `TIME` (default 3s)",
		set:   positiveDuration(func(d *Draft) *time.Duration { return &d.service.Duration })},
	{Section: serviceSection, Name: "max-duration", Type: Quantity,
		Usage: "measure for up to `TIME` to see several collections (default 4 times --duration)",
		set:   positiveDuration(func(d *Draft) *time.Duration { return &d.service.MaxDuration })},
	{Section: serviceSection, Name: "ready-timeout", Type: Quantity,
		Usage: "fail a server that is not ready after `TIME` (default 30s)",
		set:   positiveDuration(func(d *Draft) *time.Duration { return &d.service.ReadyTimeout })},
	{Section: serviceSection, Name: "request-timeout", Type: Quantity,
		Usage: "fail a request after `TIME` (default 5s)",
		set:   positiveDuration(func(d *Draft) *time.Duration { return &d.service.RequestTimeout })},
	{Section: serviceSection, Name: "stop-timeout", Type: Quantity,
		Usage: "kill and fail a server `TIME` after SIGTERM (default 10s)",
		set:   positiveDuration(func(d *Draft) *time.Duration { return &d.service.StopTimeout })},
}

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "y", "1":
		return true, nil
	case "false", "no", "off", "n", "0":
		return false, nil
	}
	return false, hint.With(fmt.Errorf("%q is neither true nor false", text), "write true or false")
}

func parseRuns(text string) (int, error) {
	n, err := space.ParseCount(text)
	if err == nil && n == 0 {
		err = hint.With(errors.New("0 leaves nothing to do"), "leave it out for the default")
	}
	return n, err
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	if err != nil {
		n, err := space.ParseCount(text)
		return uint64(n), err
	}
	return seed, nil
}
