package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Paired is the stage of a comparison's measured runs. Such a run names its Case, its Pair and its Layout, and
// Candidate says that it is of the new side.
const Paired Stage = "compare"

// The verdicts of a comparison, beside [Slower] and [Inconclusive].
const (
	Faster Verdict = "faster"
	// Same means that the whole interval lies within the margin.
	Same Verdict = "same"
)

// A SideName tells the two sides of a comparison apart. Both names have the same length, and so do paths that hold them.
type SideName string

// The sides.
const (
	Old SideName = "old"
	New SideName = "new"
)

// SideKnob is the knob whose value, a [SideName], chooses the image on a cluster.
const SideKnob = "side"

// ProfilePlaceholder stands for the file of a CPU profile. An argument that holds it is left out of the timed runs.
const ProfilePlaceholder = "{cpuprofile}"

// HoldsProfile reports whether an argument has [ProfilePlaceholder] in it.
func HoldsProfile(arg string) bool { return strings.Contains(arg, ProfilePlaceholder) }

// CanProfile reports whether there is a way to ask the plan's program for a CPU profile.
func (p Plan) CanProfile() bool {
	return p.Kube == nil && (p.Target.KindName() != trial.CommandKind || slices.ContainsFunc(p.Target.Command, HoldsProfile))
}

// Side returns the side of a comparison that the run belongs to.
func (r Run) Side() SideName {
	if r.Candidate {
		return New
	}
	return Old
}

// A Comparison makes a plan compare two versions of a program. The plan's Target is what they share, with {binary}
// for the program, and its Runs is the most pairs of each case, or zero for the study's own choice.
type Comparison struct {
	Old Side `json:"old"`
	New Side `json:"new"`
	// Root is the top of the git working tree, if a side is built from source.
	Root string `json:"root,omitempty"`
	// Packages are the patterns that name the benchmarks' packages.
	Packages []string `json:"packages,omitempty"`
	// Layouts is how many code layouts each program has. Before the build it is what the user asked for, or zero.
	Layouts int `json:"layouts,omitempty"`
	// Cases are what is compared: each Go benchmark, or else the one command. They are known after the build.
	Cases []Case `json:"cases,omitempty"`
	Gate  *Gate  `json:"gate,omitempty"`
	// Latency, if set, is a metric that makes a case slower when it grows by more than the objective does. A service's
	// CPU time does not show its waiting.
	Latency string `json:"latency,omitempty"`
	// Extensions counts the times that the comparison was given more after it had shown its result.
	Extensions int `json:"extensions,omitempty"`
}

// A Side is one version of the program: a commit, the working tree, a built program or an image.
type Side struct {
	// Name is what the user called it.
	Name string `json:"name"`
	// Commit is a revision's whole hash. For the working tree it is that of HEAD.
	Commit      string `json:"commit,omitempty"`
	WorkingTree bool   `json:"working_tree,omitempty"`
	// Digest is a SHA-256 of the source that was built.
	Digest string `json:"digest,omitempty"`
	// Path is the absolute path of a program that the user has built.
	Path  string `json:"path,omitempty"`
	Image string `json:"image,omitempty"`
	// Builds holds the program, or the test binary of each package. On a cluster there are none.
	Builds []Build `json:"builds,omitempty"`
}

// FromSource reports whether gotune builds the side.
func (s Side) FromSource() bool { return s.Path == "" && s.Image == "" }

// Describe returns the side's name, with its commit if the name does not tell it.
func (s Side) Describe() string {
	const short = 10
	commit := s.Commit[:min(len(s.Commit), short)]
	switch {
	case commit == "" || s.WorkingTree:
		return s.Name
	case strings.HasPrefix(s.Commit, s.Name):
		return commit
	}
	return s.Name + " (" + commit + ")"
}

// Build returns the side's test binary of a package, or with "" its only program.
func (s Side) Build(pkg string) (Build, bool) {
	i := slices.IndexFunc(s.Builds, func(b Build) bool { return b.Package == pkg })
	if i < 0 {
		return Build{}, false
	}
	return s.Builds[i], true
}

// A Build is one program of a side, linked once for each layout.
type Build struct {
	// Package is a test binary's folder, named from the top of the source. Dir is that folder in the side's
	// copy, where it runs, and Digest a SHA-256 of its testdata.
	Package    string   `json:"package,omitempty"`
	ImportPath string   `json:"import_path,omitempty"`
	Dir        string   `json:"dir,omitempty"`
	Digest     string   `json:"digest,omitempty"`
	GoVersion  string   `json:"go_version,omitempty"`
	Layouts    []Layout `json:"layouts"`
}

// A Layout is a program with its functions in one order.
type Layout struct {
	Path string `json:"path"`
	Hash string `json:"hash"`
}

// A Case is one thing that both sides do. Each of its runs is one process.
type Case struct {
	// Name is a benchmark's, with its package in front if another package has one of that name. It does not tell the
	// input, whose value may hold a secret: [Plan.CaseName] adds that.
	Name string `json:"name"`
	// Package chooses the [Build]. Benchmark has the name within it, and the iterations that both sides run.
	Package   string      `json:"package,omitempty"`
	Benchmark *trial.Case `json:"benchmark,omitempty"`
	// OneOff is the share of the old side's sec/op that comes from a cost that a run pays once.
	OneOff float64 `json:"one_off,omitempty"`
	// Input is its place among the plan's inputs.
	Input int `json:"input,omitempty"`
	// Only is set for a benchmark that one side lacks or skips. It is listed, and not run.
	Only SideName `json:"only,omitempty"`
}

// Side returns the side of that name.
func (c *Comparison) Side(name SideName) *Side {
	if name == New {
		return &c.New
	}
	return &c.Old
}

// CommandCases returns the cases of a comparison that is not of benchmarks: one for each input.
func (p Plan) CommandCases() (cases []Case) {
	for i := range p.Inputs() {
		cases = append(cases, Case{Name: p.Target.KindName(), Input: i})
	}
	return cases
}

// CaseTarget returns what both sides of a case share: the plan's target, on that case's input.
func (p Plan) CaseTarget(index int) trial.Target {
	if cases := p.Comparison.Cases; index >= 0 && index < len(cases) {
		return p.On(cases[index].Input).Target
	}
	return p.Target
}

// CaseName returns the unique name of a case, which ends in its input's label. It is "" if a malformed record has no
// such case.
func (p Plan) CaseName(index int) string {
	if index < 0 || index >= len(p.Comparison.Cases) {
		return ""
	}
	c := p.Comparison.Cases[index]
	label := p.Each.Label(c.Input)
	if label != "" && c.Benchmark != nil {
		return c.Name + "/" + label
	}
	return cmp.Or(label, c.Name)
}

// SideTrial returns the target and the settings that make a run of a comparison, by its side, case and layout.
// The caller may change the target's Benchmark.
func (p Plan) SideTrial(r Run) (trial.Target, space.Settings) {
	t, settings := p.ProfiledTrial(r)
	t.Command = slices.DeleteFunc(t.Command, HoldsProfile)
	return t, settings
}

// ProfiledTrial is [Plan.SideTrial] with the arguments that hold [ProfilePlaceholder].
func (p Plan) ProfiledTrial(r Run) (trial.Target, space.Settings) {
	t, settings := p.CaseTarget(r.Case), p.Knobs.Baseline()
	t.Command, t.Build, t.Rebuild = slices.Clone(t.Command), "", nil
	if p.Kube != nil {
		return t, settings.With(space.Settings{SideKnob: string(r.Side())})
	}
	c := p.Comparison.Cases[r.Case]
	build, _ := p.Comparison.Side(r.Side()).Build(c.Package)
	binary := build.Layouts[r.Layout].Path
	t = t.WithBinaryInLines(binary)
	if c.Benchmark == nil {
		t.Command = trial.WithBinary(t.Command, binary)
		return t, settings
	}
	b := *t.Benchmark
	b.Dir, b.Cases = t.LineDir(), []trial.Case{*c.Benchmark}
	t.Benchmark, t.Command, t.Dir = &b, []string{binary}, build.Dir
	return t, settings
}
