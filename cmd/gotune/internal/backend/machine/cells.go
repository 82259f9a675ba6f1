package machine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/lab"
	"github.com/gotune/gotune/cmd/gotune/internal/study/lab/builder"
	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
	"github.com/gotune/gotune/cmd/gotune/internal/target/toolchain"
)

// This file prepares a sweep, whose cells may each have their own program and limits.

// widestLimits returns limits that hold a quota and a memory limit if any run has one. A runner that can enforce them
// can enforce every run's.
func widestLimits(p record.Plan) trial.Limits {
	limits := p.Limits
	if p.Sweep == nil {
		return limits
	}
	for _, c := range p.Sweep.Cells {
		if under := limits.Under(c.Settings); limits.CPUs == 0 || under.CPUs <= limits.CPUs {
			limits = under
		}
	}
	return limits
}

// prepareCells is [target.Prepare] for a sweep's first reference. It then builds every other variant, so that no build
// falls between two runs. One that does not build is left to fail as a cell. The sweep that it returns names the programs.
func (m *machine) prepareCells(ctx context.Context, p record.Plan, o target.Options) (*record.Sweep, *target.Prepared, error) {
	resolved := *p.Sweep
	resolved.Cells, resolved.Toolchains = slices.Clone(resolved.Cells), slices.Clone(resolved.Toolchains)
	p.Sweep = &resolved
	for i, t := range resolved.Toolchains {
		err := toolchain.Check(ctx, t)
		if study, isLab := lab.Find(resolved.Study); err == nil && isLab {
			resolved.Toolchains[i].Binary, err = BuildWorkloads(ctx, t, study, m.SharedDir, o.Progress)
		}
		if err != nil {
			return nil, nil, err
		}
	}

	first := resolved.Cells[resolved.Cells[0].Reference].Settings
	var t trial.Target
	t, o.Settings = sweep.Trial(p, deployedVariables(p).With(first))
	o.Limits = p.Limits.Under(first)
	prepared, err := target.Prepare(ctx, t, o)
	if err != nil {
		return nil, nil, err
	}
	// The target that is stored must serve every cell, and so names no toolchain.
	prepared.Target.Build = p.Target.Build
	if t.Benchmark == nil {
		prepared.Target.Command = p.Target.Command
	} else if p.Target.Build != "" {
		prepared.Target.Build = prepared.Target.Benchmark.BuildLine()
	}
	p.Target = prepared.Target
	if len(resolved.Toolchains) > 0 {
		err = checkCompiles(p, prepared.Program)
	}
	if err == nil {
		err = buildAll(ctx, p, o)
	}
	if err == nil {
		err = notePrograms(ctx, p, o)
	}
	if err != nil {
		return nil, nil, errors.Join(err, prepared.Close())
	}
	return &resolved, prepared, nil
}

// BuildWorkloads returns the lab's program as a toolchain builds it. It is kept below dir.
func BuildWorkloads(ctx context.Context, t record.Toolchain, s lab.Study, dir string, progress func(string)) (string, error) {
	return builder.Build(ctx, t, filepath.Join(dir, "lab"), s.Warmup, progress)
}

// checkCompiles refuses toolchains that would have nothing to compile: their cells would be alike but for noise.
func checkCompiles(p record.Plan, program trial.Program) error {
	t := p.Target
	const form = "write it like: --build 'go build -o {binary} .' -- {binary} ARGS"
	switch first := p.Sweep.Toolchains[0]; {
	case first.Binary != "" || t.Benchmark != nil || strings.Contains(t.Build, trial.BinaryPlaceholder):
	case t.Build != "":
		return hint.Usage(hint.With(errors.New("with --go, the build must write {binary}, or each toolchain's program would replace the last"), form))
	case program.GoVersion != "" && !slices.ContainsFunc([]string{"bin", "pkg"}, func(dir string) bool {
		return strings.HasPrefix(program.Path, filepath.Join(first.Root, dir)+string(filepath.Separator))
	}):
		err := hint.With(fmt.Errorf("%s is already built, with %s, so --go cannot change it", t.Command[0], program.GoVersion), form)
		return hint.Usage(hint.With(err, "if it is the go command that it calls which should change, put env in front of it"))
	}
	return nil
}

func buildAll(ctx context.Context, p record.Plan, o target.Options) error {
	builder, can := o.Runner.(target.Builder)
	seen := map[string]bool{}
	for _, c := range p.Sweep.Cells {
		variant := space.Settings{}
		for _, name := range append([]string{record.GoKnob}, p.Target.Rebuild...) {
			if value := c.Settings[name]; value != "" {
				variant[name] = value
			}
		}
		t, settings := sweep.Trial(p, c.Settings)
		if !can || t.Build == "" || seen[variant.Key()] {
			continue
		}
		seen[variant.Key()] = true
		if len(variant) > 0 {
			o.Progress("Building " + variant.Line())
		}
		binary, err := builder.Build(ctx, t, settings)
		if err != nil && !errors.As(err, new(*target.LineError)) {
			return err
		}
		toolchain, chosen := p.Sweep.Toolchain(c.Settings)
		if info, unread := gobin.Read(binary); err == nil && chosen && unread == nil && release(info.GoVersion) != release(toolchain.Version) {
			return hint.Usage(hint.With(fmt.Errorf("the build for Go %s made a program with %s", toolchain.Name, info.GoVersion),
				"have the build call the go that is on the PATH, and leave GOTOOLCHAIN as it is"))
		}
	}
	return nil
}

// release cuts the experiments off a version like "go1.25.3 X:greenteagc" or "go1.26.8-X:nogreenteagc".
func release(version string) string {
	version, _, _ = strings.Cut(version, "X:")
	return strings.TrimRight(version, " -")
}
