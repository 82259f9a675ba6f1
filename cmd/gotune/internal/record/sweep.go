package record

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// Swept is the stage of a sweep's runs. Their Pair is their round, from 1.
const Swept Stage = "sweep"

// The verdicts of a sweep. One with a gate can also be [Inconclusive]. One with none is [Infeasible] if every
// cell failed.
const (
	// Measured is the verdict of a sweep with no gate.
	Measured Verdict = "measured"
	// Passed means that every cell was shown to be within the gate.
	Passed Verdict = "passed"
	// Slower means that a cell was shown to be beyond the gate, or failed.
	Slower Verdict = "slower"
	// Unmeasured means that a gate's reference failed, so that there is nothing to hold its cells to.
	Unmeasured Verdict = "unmeasured"
)

// GoKnob is the knob whose values name a sweep's toolchains.
const GoKnob = "go"

// LocalGo is the value of [GoKnob] for the go command that is on the PATH.
const LocalGo = "local"

// IsToolchainPath reports whether a value of [GoKnob] is a path. The others are [LocalGo] and releases.
func IsToolchainPath(name string) bool {
	return strings.ContainsAny(name, "/"+string(filepath.Separator))
}

// A Sweep makes a plan run each of a list of settings, where it would otherwise search. The plan's Knobs then list
// the values that occur, with "" for unset, and its Runs counts the rounds.
type Sweep struct {
	Cells      []Cell      `json:"cells"`
	Toolchains []Toolchain `json:"toolchains,omitempty"`
	// Scale names the knob that says how much runs in parallel, if one does.
	Scale string `json:"scale,omitempty"`
	Gate  *Gate  `json:"gate,omitempty"`
	// Extensions counts the times that the sweep was given more rounds after it had shown its result.
	Extensions int `json:"extensions,omitempty"`
	// Study and Size are set if this is one of the lab's studies.
	Study string `json:"study,omitempty"`
	Size  string `json:"size,omitempty"`
}

// A Cell is one combination of values.
type Cell struct {
	Settings space.Settings `json:"settings"`
	// Reference is the index of the cell that this one is compared with, which is its own for a reference.
	Reference int `json:"reference"`
	// Runs, if not zero, leaves a slow cell out of the later rounds.
	Runs int `json:"runs,omitempty"`
	// Seconds, if not zero, is a guess at the length of a run, which serves until there has been one.
	Seconds float64 `json:"seconds,omitempty"`
	// Hash is the SHA-256 of the program that it runs on this machine, in hex, if that could be read.
	Hash string `json:"hash,omitempty"`
}

// A Gate fails a sweep in which a cell is worse than its reference by more than the share Margin.
type Gate struct {
	Margin float64 `json:"margin"`
	// Strict also fails one that cannot tell.
	Strict bool `json:"strict,omitempty"`
}

// A Toolchain is one installation of Go.
type Toolchain struct {
	// Name is its value of [GoKnob], and Version is like go1.26.8.
	Name    string `json:"name"`
	Version string `json:"version"`
	Root    string `json:"root"`
	// Binary, if set, is a program that it has built, which stands for {binary}.
	Binary string `json:"binary,omitempty"`
}

// Toolchain returns the one that these settings name.
func (s *Sweep) Toolchain(settings space.Settings) (Toolchain, bool) {
	i := slices.IndexFunc(s.Toolchains, func(t Toolchain) bool { return t.Name == settings[GoKnob] })
	if i < 0 {
		return Toolchain{}, false
	}
	return s.Toolchains[i], true
}

// Variables returns those that make t the go command, given the PATH so far. GOTOOLCHAIN alone would do for a
// release, but a switch of toolchains costs each call time that only some cells would pay.
func (t Toolchain) Variables(path string) space.Settings {
	return space.Settings{"GOTOOLCHAIN": "local", "GOROOT": t.Root, "PATH": filepath.Join(t.Root, "bin") + string(filepath.ListSeparator) + path}
}

// Export returns the shell command that sets the [Toolchain.Variables].
func (t Toolchain) Export() string {
	return "export GOTOOLCHAIN=local GOROOT=" + shell.Quote(t.Root) + ` && export PATH="$GOROOT/bin:$PATH"`
}
