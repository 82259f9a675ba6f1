package cli_test

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gotune/gotune/cmd/gotune/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

// programs are what a script can exec by name, and scriptCommands what it can call. Test files add their own.
var (
	programs = map[string]func(){
		"gotune": func() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) },
	}
	scriptCommands = map[string]func(*testscript.TestScript, bool, []string){"exits": exits}
)

func TestMain(m *testing.M) { testscript.Main(m, programs) }

// TestScripts runs the user stories in testdata/script.
func TestScripts(t *testing.T) {
	out, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	caches := strings.Split(string(out), "\n")
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), Cmds: scriptCommands, UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GOTUNE_HOME", filepath.Join(env.WorkDir, ".gotune"))
			env.Setenv("GOCACHE", caches[0])
			env.Setenv("GOMODCACHE", caches[1])
			env.Setenv("GORACE", "atexit_sleep_ms=0") // or every run of a program built for the race detector takes a second
			return nil
		},
		Condition: condition,
	})
}

// condition decides [disk]: whether Linux counts what the scripts write to their files, which it does not on a tmpfs.
func condition(name string) (bool, error) {
	if name != "disk" {
		return false, errors.New("unknown condition")
	}
	kind, err := exec.Command("stat", "--file-system", "--format=%T", os.TempDir()).Output()
	return err == nil && string(kind) != "tmpfs\n", nil
}

// exits runs a program that must end with the given status: exits 2 gotune tune.
func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits STATUS PROGRAM [ARG...]")
	}
	status := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
