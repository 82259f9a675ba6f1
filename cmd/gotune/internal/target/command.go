package target

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

func (p *Prepared) command(binary string, o Options) error {
	t := p.Target
	if len(t.Command) == 0 || t.Command[0] == "" {
		return hint.Usage(hint.With(errors.New("there is no command to run"), "put it after --, as in: gotune tune -- ./app input.json"))
	}
	_, argv := t.Apply(o.Settings)
	argv = trial.WithBinary(argv, binary)
	path, err := Find(argv[0], t.Dir, o.Settings)
	switch {
	case errors.Is(err, fs.ErrNotExist) && t.Prepare != "":
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s does not exist yet, so its Go version is unknown; the prepare command has to make it.", argv[0]))
		return nil
	case err != nil:
		return hint.Usage(adviseMissing(err, argv, t.Dir))
	}
	if err := checkInterpreter(path); err != nil {
		return hint.Usage(err)
	}
	p.Program = inspect(path, o.Settings)
	if verb := trial.GoSubcommand(argv); verb != "" {
		p.Warnings = append(p.Warnings, compilerWarning(verb))
		// The go command's own version says nothing of a program that it has yet to build.
		if verb == "run" || verb == "test" {
			p.Program.GoVersion, p.Program.ContainerAware = "", false
		}
	}
	return nil
}

// Find returns the file that a shell in dir would execute for name, in a run with these settings.
func Find(name, dir string, settings space.Settings) (string, error) {
	if strings.ContainsRune(name, '/') {
		path, err := exec.LookPath(trial.InDir(dir, name))
		for inner := err; inner != nil; inner = errors.Unwrap(inner) {
			err = fmt.Errorf("cannot run %s: %w", name, inner) // only the last cause does not repeat the name
		}
		return path, err
	}
	for _, folder := range filepath.SplitList(trial.Getenv(settings, "PATH")) {
		// Like os/exec, do not let a relative entry pick up a stranger's file.
		if filepath.IsAbs(folder) {
			if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("cannot run %s: %w", shell.Quote(name), exec.ErrNotFound)
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// adviseMissing guesses what the user meant by a command that cannot be run.
func adviseMissing(err error, argv []string, dir string) error {
	name := argv[0]
	info, statErr := os.Stat(trial.InDir(dir, name))
	exists, local := statErr == nil, name
	if !strings.ContainsRune(name, '/') {
		local = "./" + name
	}
	switch {
	case exists && (info.IsDir() || strings.HasSuffix(name, ".go")):
		return hint.With(err, "gotune runs a built program: go build -o app %s, then tune ./app", shell.Quote(local))
	case exists && info.Mode()&0o111 == 0:
		return hint.With(err, "make it executable: chmod +x %s", shell.Quote(local))
	case exists && local != name:
		return hint.With(err, "for the one in this folder, write %s", shell.Quote(local))
	case assignment.MatchString(name):
		return hint.With(err, "set variables in front of gotune, or try their values with --knob")
	case strings.ContainsAny(name, " |<>;"):
		return hint.With(err, "no shell reads the command: leave out the quotes around it, or ask for one with: sh -c %s", shell.Quote(name))
	case strings.HasPrefix(name, "-"):
		return hint.With(err, "gotune's own flags go before --, and the program comes first after it")
	}
	return hint.With(err, "check the spelling, or give the path of the built program")
}

// checkInterpreter catches the scripts that a shell would run but the kernel will not, and that the kernel would
// report as missing although they are there.
func checkInterpreter(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return nil // it need not be readable
	}
	defer f.Close()
	head := make([]byte, 256)
	n, _ := f.Read(head)
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	rest, isScript := strings.CutPrefix(string(line), "#!")
	words := strings.Fields(rest)
	switch {
	case !isScript && bytes.IndexByte(head[:n], 0) < 0:
		return hint.With(fmt.Errorf("cannot run %s: it is text with no #! line", path), "begin it with #!/bin/sh, or put sh in front of it")
	case !isScript || len(words) == 0:
		return nil
	case strings.HasSuffix(rest, "\r"):
		return hint.With(fmt.Errorf("cannot run %s: its #! line ends in a carriage return", path), "save it with Unix line endings")
	}
	if _, err := os.Stat(words[0]); errors.Is(err, fs.ErrNotExist) && filepath.IsAbs(words[0]) {
		return hint.With(fmt.Errorf("cannot run %s: its interpreter %s does not exist", path, words[0]), "install that, or correct the #! line")
	}
	return nil
}

func compilerWarning(verb string) string {
	warning := fmt.Sprintf("The knobs reach the compiler too, and the time of 'go %s' includes its work.", verb)
	switch verb {
	case "run":
		return warning + " To tune the program alone, build it first (go build -o app) and tune ./app."
	case "test":
		return warning + " To tune benchmarks alone, use --bench REGEX PACKAGE; for tests, build them first (go test -c)."
	}
	return warning + " That is right only if the build is what you want to tune."
}

// checkStdin makes sure that every run can read the same input from its start.
func (p *Prepared) checkStdin() error {
	name := p.Target.Stdin
	if name == "" || trial.IsPiped(name) {
		return nil
	}
	path := trial.InDir(p.Target.Dir, name)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && p.Target.Prepare != "":
		return nil // the prepare command may make it
	case err == nil && info.IsDir():
		return hint.Usage(hint.With(fmt.Errorf("the input %s is a folder", name), "name a file"))
	case err == nil && !info.Mode().IsRegular() && path != os.DevNull:
		return hint.Usage(hint.With(fmt.Errorf("the input %s cannot be read afresh for each run", name), "pipe it into gotune instead, or save it in a file"))
	}
	f, err := os.Open(path)
	if err != nil {
		return hint.Usage(hint.With(fmt.Errorf("cannot read the input: %w", err), "check the name of the file for stdin"))
	}
	return f.Close()
}
