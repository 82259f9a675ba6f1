package trial

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// Repeat returns the shell line that runs t with these settings. It changes folder, in a subshell,
// only if the target's is not the present one.
func (t Target) Repeat(s space.Settings) string {
	env, argv := t.Apply(s)
	if t.Service != nil {
		env, argv = SomePorts.Apply(t, env, argv)
	}
	var steps []string
	for _, script := range t.Scripts {
		if value := s[script.Knob]; value != "" {
			steps = append(steps, subshell(script.Line(value)))
		}
	}
	if strings.Contains(t.Build, BinaryPlaceholder) && t.Benchmark == nil {
		steps = append(steps, t.RepeatBuild(s))
	}
	line, dir := shell.Line(env, WithBinary(argv, repeatBinary)), t.Dir
	if t.Benchmark != nil {
		buildEnv, _ := t.BuildLine(s, "")
		line, dir = repeatBenchmark(*t.Benchmark, t.BuildFlags(s), env, buildEnv), t.Benchmark.Dir
	} else if t.Stdin != "" && !IsPiped(t.Stdin) {
		line += " < " + shell.Quote(t.Stdin)
	}
	var first []string // these last beyond the line, unless it has a subshell
	if here, err := os.Getwd(); dir != "" && (err != nil || here != dir) {
		first = append(first, "cd "+shell.Quote(dir))
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if s[name] == "" && (t.IsVariable(name) || slices.Contains(t.Rebuild, name)) {
			first = append(first, "unset "+shell.Quote(name))
		}
	}
	line = strings.Join(slices.Concat(first, steps, []string{line}), " && ")
	if len(first) > 0 {
		return "(" + line + ")"
	}
	return line
}

// repeatBinary is what a repeated build writes. No file of the user's is likely to have this name.
const repeatBinary = "./gotune.out"

// subshell returns a line of the user's as one command, with variables of its own.
func subshell(env []string, line string) string {
	return shell.Line(env, []string{"sh", "-c", strings.TrimSpace(line)})
}

// repeatBenchmark sets the variables with -exec, which keeps them from the compiler. Those in
// outside are for it.
func repeatBenchmark(b Benchmark, buildFlags string, env, outside []string) string {
	argv := []string{"-run", "^$", "-bench", b.Pattern, "-benchmem"}
	wrapper := "env"
	for _, entry := range env {
		// The go command splits -exec at spaces, and knows quotes but no escapes.
		switch {
		case !strings.ContainsAny(entry, " \t\r\n"):
			wrapper += " " + entry
		case !strings.Contains(entry, `"`):
			wrapper += ` "` + entry + `"`
		case !strings.Contains(entry, `'`):
			wrapper += ` '` + entry + `'`
		default:
			outside = append(outside, entry) // no value of the runtime's is like this
		}
	}
	if wrapper != "env" {
		argv = append(argv, "-exec", wrapper)
	}
	if b.Package != "" {
		argv = append(argv, b.Package)
	}
	return strings.TrimSpace(shell.Line(outside, nil) + " " + goTest(buildFlags) + " " + shell.Join(argv))
}

// RepeatBuild returns the shell line that builds t with these settings, for the folder
// [Target.LineDir].
func (t Target) RepeatBuild(s space.Settings) string { return subshell(t.BuildLine(s, repeatBinary)) }
