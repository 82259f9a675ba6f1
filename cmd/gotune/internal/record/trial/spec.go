// Package trial defines one run of a program: what to run, and what came of it. Both are plain data
// that survive JSON, so a trial can be stored, replayed, or run on another machine.
package trial

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// A Runner runs trials. A crash, an OOM kill or a time-out is a result; an error means that gotune
// or the machine failed, or that ctx ended. No process of the trial is left when Run returns.
type Runner interface {
	Run(ctx context.Context, spec Spec) (Result, error)
}

// ThrottleRun is the real time below which a CPU quota is hardly felt. A fresh cgroup gets a whole
// 100 ms period's quota at once, which is over a fifth of what a shorter run gets.
const ThrottleRun = 500 * time.Millisecond

// A Spec is all that one run needs.
type Spec struct {
	Target Target `json:"target"`
	// Settings holds a value for every knob that is set. The rest of the environment is the
	// runner's own.
	Settings space.Settings `json:"settings,omitempty"`
	Limits   Limits         `json:"limits,omitzero"`
	// Trace switches the collector's trace on.
	Trace bool `json:"trace,omitempty"`
	// Profile, if set, is a file for a CPU profile of a service under its load.
	Profile string `json:"-"`
	// Timeout ends the run; zero means never.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Idle, if set, ends a command that has used next to no CPU time for so long.
	Idle time.Duration `json:"idle,omitempty"`
	// Cutoff, if set, is a time below Timeout at which the program is ended as [Outrun].
	Cutoff time.Duration `json:"cutoff,omitempty"`
	// Ceiling is the RSS, in bytes, at which the run is ended to protect the machine; zero means
	// none.
	Ceiling int64 `json:"ceiling,omitempty"`
	// Observe asks for the result's [Activity].
	Observe bool `json:"observe,omitempty"`
	// Pairing, if it is [InTurns], joins the trial with its neighbour in the batch.
	Pairing Pairing `json:"pairing,omitempty"`
}

// A Target is a program, and the way to measure it.
type Target struct {
	// Kind names the kind of program. It is empty for commands, benchmarks and services, which
	// their fields tell apart: see [Target.KindName].
	Kind string `json:"kind,omitempty"`
	// Command is the program and its arguments, in which {NAME} stands for the value of that knob.
	// For a benchmark it is the test binary.
	Command []string `json:"command"`
	// Dir is the absolute working directory.
	Dir string `json:"dir,omitempty"`
	// Variables are added to the environment of the program, and of the shell lines around each run.
	Variables space.Settings `json:"variables,omitempty"`
	// Stdin names a file to read from, afresh for each run.
	Stdin string `json:"stdin,omitempty"`
	// Setup and Teardown are shell lines that run once, before the first run and after the last.
	Setup    string `json:"setup,omitempty"`
	Teardown string `json:"teardown,omitempty"`
	// Build is a shell line that runs once for each combination of the knobs named in Rebuild. They
	// reach it as variables or placeholders. In it and in Command, [BinaryPlaceholder] stands for
	// the file of that combination.
	Build   string   `json:"build,omitempty"`
	Rebuild []string `json:"rebuild,omitempty"`
	// Scripts put the knobs into effect that are neither variables nor arguments.
	Scripts []Script `json:"scripts,omitempty"`
	// Prepare is a shell line that runs before each run, and Cleanup one that runs after it however
	// it went. Both are outside the measured time.
	Prepare string `json:"prepare,omitempty"`
	Cleanup string `json:"cleanup,omitempty"`
	// Check is a shell line that gets each run's stdout as its input, and fails if that is wrong.
	Check string `json:"check,omitempty"`
	// AcceptExit lists the exit statuses, beside 0, with which a command has done its work.
	AcceptExit []int `json:"accept_exit,omitempty"`
	// SameOutput asks for a digest of stdout, so that it can be compared with the baseline's.
	SameOutput bool `json:"same_output,omitempty"`
	// ChangesOutput names the knobs that are meant to change what the program prints or answers.
	ChangesOutput []string   `json:"changes_output,omitempty"`
	Metrics       []Metric   `json:"metrics,omitempty"`
	Benchmark     *Benchmark `json:"benchmark,omitempty"`
	Service       *Service   `json:"service,omitempty"`
}

// The names of the built-in kinds of target.
const (
	CommandKind   = "command"
	BenchmarkKind = "benchmark"
	ServiceKind   = "service"
)

// KindName returns the name under which t's kind is registered in package target.
func (t Target) KindName() string {
	switch {
	case t.Kind != "":
		return t.Kind
	case t.Benchmark != nil:
		return BenchmarkKind
	case t.Service != nil:
		return ServiceKind
	}
	return CommandKind
}

// FirstIdle is the Idle of a compared benchmark's runs, until one has shown how long they take.
const FirstIdle = time.Minute

// BinaryPlaceholder stands for the file that a target's Build writes.
const BinaryPlaceholder = "{binary}"

// A Script sets a knob before each run, and sets it back afterwards.
type Script struct {
	Knob string `json:"knob"`
	// Set is a shell line that gets the value as $KNOB_VAL, and in place of {value}.
	Set string `json:"set"`
	// Get is a shell line that prints the value to go back to. With none, that is Baseline.
	Get      string `json:"get,omitempty"`
	Baseline string `json:"baseline,omitempty"`
}

// A Benchmark is a set of Go benchmarks in a test binary.
type Benchmark struct {
	Pattern string `json:"pattern"`
	Package string `json:"package"`
	// BuildFlags are the go command's, as shell words, in which {NAME} stands for the value of a knob.
	BuildFlags string `json:"build_flags,omitempty"`
	// Dir is the folder that Package is named from. The target's own Dir is the package's, where
	// the binary runs.
	Dir string `json:"dir,omitempty"`
	// Cases are the benchmarks that matched, each with the iterations that calibration fixed. With
	// none, a run does one iteration of each match, which tells their names.
	Cases []Case `json:"cases,omitempty"`
}

// A Case is one Go benchmark, named in full but without a GOMAXPROCS suffix.
type Case struct {
	Name       string `json:"name"`
	Iterations int    `json:"iterations"`
}

// HasPlaceholder reports whether the named knob goes into the command or the build line, not the
// environment.
func (t Target) HasPlaceholder(name string) bool {
	return slices.ContainsFunc(t.Command,
		func(arg string) bool { return shell.HasPlaceholder(arg, name) }) ||
		shell.HasPlaceholder(t.Build, name) ||
		t.Benchmark != nil && shell.HasPlaceholder(t.Benchmark.BuildFlags, name)
}

// IsVariable reports whether the named knob goes into the program's environment.
func (t Target) IsVariable(name string) bool {
	return !t.HasPlaceholder(name) && !IsLimit(name) && !slices.Contains(t.Rebuild, name) &&
		!slices.ContainsFunc(t.Scripts, func(s Script) bool { return s.Knob == name })
}

// Apply returns the NAME=value entries and the command that put settings into effect. Braces around
// anything but a knob's name stay as they are, and so does ${NAME}, which is a shell's. A value is
// never searched for placeholders itself.
func (t Target) Apply(settings space.Settings) (env, argv []string) {
	var pairs []string
	variables := space.Settings{}.With(t.Variables)
	for name, value := range settings {
		pairs = append(pairs, "${"+name+"}", "${"+name+"}", "{"+name+"}", value)
		if t.IsVariable(name) {
			variables[name] = value
		}
	}
	replacer := strings.NewReplacer(pairs...)
	for _, arg := range t.Command {
		argv = append(argv, replacer.Replace(arg))
	}
	return variables.Entries(), argv
}

// A Program is what is known of a target's binary. The zero value means that it has no build info.
type Program struct {
	Path string `json:"path,omitempty"`
	// Hash is the file's SHA-256, in hex.
	Hash string `json:"hash,omitempty"`
	// RequestsHash is a SHA-256 of the requests that a service is sent from files, or empty if the
	// experiment may change those itself.
	RequestsHash string `json:"requests_hash,omitempty"`
	// GoVersion is like go1.26.8, or empty if unknown.
	GoVersion string `json:"go_version,omitempty"`
	// ContainerAware says that the runtime takes its default GOMAXPROCS from the CPU quota.
	ContainerAware bool `json:"container_aware,omitempty"`
	// SetsLimit says that its code may set a memory limit, and so override GOMEMLIMIT.
	SetsLimit bool `json:"sets_limit,omitempty"`
	// NoLibrary says that it is known not to have gotune's library in it.
	NoLibrary bool `json:"no_library,omitempty"`
}
