package trial

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// LineDir returns the folder in which t's shell lines run, which is where the user wrote them.
func (t Target) LineDir() string {
	if b := t.Benchmark; b != nil && b.Dir != "" {
		return b.Dir
	}
	return t.Dir
}

// BuildLine returns the variables and the line that build t with these settings into binary. The
// runtime's knobs are not among them: they would only tune the compiler.
func (t Target) BuildLine(s space.Settings, binary string) (env []string, line string) {
	env, values := t.buildKnobs(s)
	values["binary"] = binary
	return env, shell.Fill(t.Build, values)
}

// BuildFlags returns the build flags of t's benchmark with these settings, as shell words.
func (t Target) BuildFlags(s space.Settings) string {
	_, values := t.buildKnobs(s)
	return shell.Fill(t.Benchmark.BuildFlags, values)
}

// buildKnobs sorts the settings that need a rebuild into variables and the values of placeholders.
func (t Target) buildKnobs(s space.Settings) (env []string, values map[string]string) {
	variables, values := space.Settings{}, map[string]string{}
	for _, name := range t.Rebuild {
		if value := s[name]; value != "" && shell.HasPlaceholder(t.Build, name) {
			values[name] = value
		} else if value != "" {
			variables[name] = value
		}
	}
	return variables.Entries(), values
}

// BuildLine returns the build line of a benchmark whose knobs need a rebuild.
func (b Benchmark) BuildLine() string {
	return goTest(b.BuildFlags) + " -c -vet=off -o " + BinaryPlaceholder + " " + shell.Quote(b.Package)
}

// goTest begins a line of go test. The build flags come first, as -C must.
func goTest(buildFlags string) string { return strings.TrimSpace("go test " + buildFlags) }

// WithBinary returns argv with a build's file in its place, if there is one.
func WithBinary(argv []string, binary string) []string {
	argv = slices.Clone(argv)
	for i := 0; i < len(argv) && binary != ""; i++ {
		argv[i] = strings.ReplaceAll(argv[i], BinaryPlaceholder, binary)
	}
	return argv
}

// WithBinaryInLines returns t with a build's file in its place in the prepare line and the check.
// The clean-up line does not get it, since that may have to run after a kill, with the file gone.
func (t Target) WithBinaryInLines(binary string) Target {
	if binary != "" {
		values := map[string]string{"binary": binary}
		t.Prepare, t.Check = shell.Fill(t.Prepare, values), shell.Fill(t.Check, values)
	}
	return t
}

// Line returns the variables and the line that give a script's knob this value.
func (s Script) Line(value string) (env []string, line string) {
	return []string{"KNOB_VAL=" + value}, shell.Fill(s.Set, map[string]string{"value": value})
}

// Getenv returns the value that a variable has in a run with these settings.
func Getenv(settings space.Settings, name string) string {
	if value, set := settings[name]; set {
		return value
	}
	return os.Getenv(name)
}

// InDir returns the path that a program working in dir means by name.
func InDir(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

var goInLine = regexp.MustCompile(`(?:^|[\s;&|(/])go\s+(?:-C[ =]\S+\s+)?(run|test|build|install)(?:\s|$)`)

// GoSubcommand returns the subcommand if argv has the go command compile something, also by way of
// env or a shell.
func GoSubcommand(argv []string) string {
	if slices.Contains([]string{"go", "env", "time", "nice", "taskset", "sh", "bash", "zsh", "dash"}, filepath.Base(argv[0])) {
		if m := goInLine.FindStringSubmatch(strings.Join(argv, " ")); m != nil {
			return m[1]
		}
	}
	return ""
}

// ProgramName returns the name that the program most likely has where it is deployed: that of its
// file, or of the package that it is built from.
func (t Target) ProgramName() string {
	if b := t.Benchmark; b != nil {
		return filepath.Base(InDir(t.LineDir(), b.Package))
	}
	if len(t.Command) > 0 && t.Command[0] != BinaryPlaceholder {
		return filepath.Base(t.Command[0])
	}
	if words := strings.Fields(t.Build); len(words) > 0 && strings.HasPrefix(words[len(words)-1], ".") {
		return filepath.Base(InDir(t.Dir, words[len(words)-1]))
	}
	return filepath.Base(t.Dir)
}
