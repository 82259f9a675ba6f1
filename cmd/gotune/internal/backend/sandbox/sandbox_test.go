//go:build unix

package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const mib = 1 << 20

var ballast []byte

func occupy(mebibytes int) {
	ballast = make([]byte, mebibytes*mib)
	for i := 0; i < len(ballast); i += 4096 {
		ballast[i] = 1
	}
}

// roles are the programs that the test binary can be, by its first argument.
var roles = map[string]func(args []string){
	// hog MIB [hang]
	"hog": func(args []string) {
		n, _ := strconv.Atoi(args[0])
		occupy(n)
		if fmt.Println("full"); len(args) > 1 {
			time.Sleep(time.Hour)
		}
	},
	// spawner is large, and starts many small programs.
	"spawner": func([]string) {
		occupy(100)
		for end := time.Now().Add(300 * time.Millisecond); time.Now().Before(end); {
			_ = exec.Command("true").Run()
		}
	},
	// escapee leaves its process group and session, says who it is, and holds on to its stdout.
	"escapee": func([]string) {
		_, _ = syscall.Setsid()
		fmt.Println(os.Getpid())
		_ = os.WriteFile("escaped", nil, 0o644)
		time.Sleep(time.Hour)
	},
	// gotune SCRIPT runs a script in a sandbox of its own.
	"gotune": func(args []string) {
		s, _ := Open()
		c := sh(args[0])
		c.Stdout = os.Stdout
		_, _ = s.Run(context.Background(), c)
	},
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		roles[os.Args[1]](os.Args[2:])
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

// sh runs a shell script, in which $SELF is the test binary.
func sh(text string) Config {
	self, _ := os.Executable()
	return Config{Path: "/bin/sh", Args: []string{"sh", "-c", text}, Env: append(os.Environ(), "SELF="+self)}
}

func open(t *testing.T) *Sandbox {
	s, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// run returns the exit, and stdout and stderr together.
func run(t *testing.T, s *Sandbox, c Config) (Exit, string) {
	t.Helper()
	var out bytes.Buffer
	c.Stdout, c.Stderr = &out, &out
	exit, err := s.Run(t.Context(), c)
	if err != nil {
		t.Error(err)
	}
	return exit, out.String()
}

// start returns a process once it has printed a line, and that line.
func start(t *testing.T, s *Sandbox, c Config) (*Process, string) {
	t.Helper()
	r, w := io.Pipe()
	defer r.Close()
	c.Stdout = w
	p, err := s.Start(c)
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(r).ReadString('\n')
	return p, line
}

// living returns those of the process IDs in text that still run. A zombie does not.
func living(text string) (pids []string) {
	for pid := range strings.FieldsSeq(text) {
		n, _ := strconv.Atoi(pid)
		stat, _ := os.ReadFile("/proc/" + pid + "/stat")
		if syscall.Kill(n, 0) == nil && !bytes.Contains(stat, []byte(") Z ")) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("never true:", what)
		}
	}
}

func TestProcessGetsWhatItIsGiven(t *testing.T) {
	r, w, _ := os.Pipe()
	defer r.Close()
	fmt.Fprint(w, "input")
	w.Close()
	long := strings.Repeat("x", 100_000)
	c := sh(`printf '%s|' "$A" "$1" "$2" "${#3}" "$(pwd -P)"; cat; echo oops >&2; exit 3`)
	c.Args, c.Env, c.Dir, c.Stdin = append(c.Args, "sh", "\xff not UTF-8", "", long), append(c.Env, "A=1", "A=2"), "/", r
	exit, out := run(t, open(t), c)
	if want := "2|\xff not UTF-8||100000|/|inputoops\n"; out != want || exit.Code != 3 || exit.Success() {
		t.Errorf("got %+v and %q, want %q", exit, out, want)
	}
}

// The process must not be able to tell that it was not started by os/exec.
func TestProcessInheritsNothingOfTheSupervisor(t *testing.T) {
	const report = `ulimit -Sn; ls /dev/fd/; grep -s '^Sig[BI]' /proc/self/status; env | grep ^GO | sort`
	self, _ := os.Executable()
	with := func(command ...string) string {
		out, err := exec.Command("sh", append([]string{"-c", `ulimit -Sn 200; exec "$@"`, "sh"}, command...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	if got, want := with(self, "gotune", report), with("sh", "-c", report); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestStartErrors(t *testing.T) {
	s := open(t)
	for _, c := range []Config{{Path: "/no/such/file"}, {Path: "/"}, {Path: "/bin/sh", Args: []string{"a\x00b"}}, {}} {
		if _, err := s.Start(c); !errors.As(err, new(*StartError)) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if _, err := s.Start(Config{Path: "/bin/sh", Dir: "/no/such/folder"}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	if exit, _ := run(t, s, sh("")); !exit.Success() || len(s.supervisors) != 1 {
		t.Errorf("afterwards: got %+v, with %d supervisors", exit, len(s.supervisors))
	}
}

func TestNoTerminalToWaitFor(t *testing.T) {
	exit, out := run(t, open(t), sh(`read line || echo no input; (read line </dev/tty) 2>/dev/null || echo no terminal`))
	if out != "no input\nno terminal\n" {
		t.Errorf("got %+v and %q", exit, out)
	}
}

func TestNothingIsLeftBehind(t *testing.T) {
	s := open(t)
	const family = `trap '' TERM; sleep 1000 & echo $$ $!; `
	exit, pids := run(t, s, sh(family))
	if !exit.Success() || exit.Leftovers != 1 || living(pids) != nil {
		t.Errorf("after an exit: got %+v, and %v live", exit, living(pids))
	}

	c := sh(family + "kill -STOP $$")
	c.Timeout = 200 * time.Millisecond
	if exit, pids = run(t, s, c); !exit.TimedOut || exit.Wall < c.Timeout || living(pids) != nil {
		t.Errorf("after a time-out: got %+v, and %v live", exit, living(pids))
	}

	p, pids := start(t, s, sh(family+"wait"))
	if err := s.Close(); err != nil || living(pids) != nil {
		t.Errorf("after Close: got %v, and %v live", err, living(pids))
	}
	if exit, _ := p.Wait(); exit.Signal != syscall.SIGKILL {
		t.Errorf("got %+v", exit)
	}
}

// Where the escapee is out of reach, it still holds the pipe, and the run must end all the same.
func TestEscapee(t *testing.T) {
	c := sh(`("$SELF" escapee &); until [ -e escaped ]; do sleep 0.01; done`)
	c.Dir = t.TempDir()
	exit, pid := run(t, open(t), c)
	n, err := strconv.Atoi(strings.TrimSpace(pid))
	if err != nil || !exit.Success() {
		t.Fatalf("got %+v and %q", exit, pid)
	}
	if living(pid) != nil {
		_ = syscall.Kill(n, syscall.SIGKILL)
		if adoptsOrphans {
			t.Error("the escapee lived")
		}
	}
}

func TestNothingOutlivesAKilledGotune(t *testing.T) {
	self, _ := os.Executable()
	gotune := exec.Command(self, "gotune", `sleep 1000 & echo $PPID $$ $!; wait`)
	stdout, _ := gotune.StdoutPipe()
	if err := gotune.Start(); err != nil {
		t.Fatal(err)
	}
	pids, _ := bufio.NewReader(stdout).ReadString('\n')
	if len(living(pids)) != 3 {
		t.Errorf("of %q, %v live", pids, living(pids))
	}
	_ = gotune.Process.Kill()
	_ = gotune.Wait()
	eventually(t, "the supervisor, the program and its child are gone", func() bool { return living(pids) == nil })
}

func TestLostSupervisor(t *testing.T) {
	s := open(t)
	p, pids := start(t, s, sh(`sleep 1000 & echo $$ $!; wait`))
	_ = s.supervisors[0].cmd.Process.Kill()
	if _, err := p.Wait(); err == nil {
		t.Error("no error")
	}
	eventually(t, "the program and its child are gone", func() bool { return living(pids) == nil })
	if exit, _ := run(t, s, sh("")); !exit.Success() {
		t.Errorf("the next run: got %+v", exit)
	}

	idle := s.supervisors[0]
	_ = idle.cmd.Process.Kill()
	eventually(t, "the idle supervisor is gone", idle.link.readable)
	if exit, _ := run(t, s, sh("")); !exit.Success() {
		t.Errorf("after the loss of an idle supervisor: got %+v", exit)
	}
}

func TestStop(t *testing.T) {
	s := open(t)
	p, _ := start(t, s, sh(`trap 'exit 7' TERM; echo ready; while :; do sleep 0.01; done`))
	if exit, err := p.Stop(time.Minute); err != nil || exit.Code != 7 {
		t.Errorf("a program that obeys SIGTERM: got %+v, %v", exit, err)
	}
	stubborn, _ := start(t, s, sh(`trap '' TERM; echo ready; sleep 1000`))
	if _, _ = p.Stop(0); living(strconv.Itoa(stubborn.Pid())) == nil {
		t.Error("stopping a process again hit the next one")
	}
	if exit, err := stubborn.Stop(10 * time.Millisecond); err != nil || exit.Signal != syscall.SIGKILL || exit.OOMKills != 0 {
		t.Errorf("a program that ignores it: got %+v, %v", exit, err)
	}
}

func TestUsageWhileRunning(t *testing.T) {
	p, _ := start(t, open(t), sh(`"$SELF" hog 50 hang & while :; do :; done`))
	var u Usage
	eventually(t, "the shell's CPU time and its child's memory show", func() bool {
		u = p.Usage()
		return u.RSS > 50*mib && u.CPU > 50*time.Millisecond
	})
	if exit, _ := p.Stop(0); exit.CPU < 40*time.Millisecond || p.Usage() != exit.Usage {
		t.Errorf("got %+v after %+v", exit, u)
	}
}

func TestSystemTime(t *testing.T) {
	s := open(t)
	kernel, _ := run(t, s, sh(`dd if=/dev/urandom of=/dev/null bs=1048576 count=50`))
	user, _ := run(t, s, sh(`i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done`))
	if kernel.System < kernel.CPU/2 || kernel.System > kernel.CPU || user.System > user.CPU/2 {
		t.Errorf("got %v of %v for work in the kernel, and %v of %v for work outside", kernel.System, kernel.CPU, user.System, user.CPU)
	}
}

func TestMaxRSS(t *testing.T) {
	s := open(t)
	alone, _ := run(t, s, sh(`exec "$SELF" hog 60`))
	if alone.RSS < 60*mib || alone.OverRSS {
		t.Fatalf("got %+v", alone)
	}
	// The peak comes in the last moment, where a sample is unlikely to see it.
	c := sh(`exec "$SELF" hog 60`)
	c.MaxRSS = 60 * mib
	if exit, _ := run(t, s, c); !exit.OverRSS || exit.Success() {
		t.Errorf("a late peak: got %+v", exit)
	}
	c = sh(`"$SELF" hog 60 hang & "$SELF" hog 60 hang`)
	c.MaxRSS = alone.RSS + 30*mib
	if exit, _ := run(t, s, c); !exit.OverRSS || exit.Signal != syscall.SIGKILL {
		t.Errorf("two processes that each fit: got %+v", exit)
	}
	if exit, _ := run(t, s, sh("")); exit.RSS > 30*mib {
		t.Errorf("a small run after large ones: got %+v", exit)
	}
}

func TestManyAtOnce(t *testing.T) {
	s := open(t)
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() {
			for j := range 20 {
				exit, out := run(t, s, sh(fmt.Sprintf("echo %d; exit %d", i, j)))
				if out != fmt.Sprintln(i) || exit.Code != j {
					t.Errorf("run %d of %d: got %+v and %q", j, i, exit, out)
				}
			}
		})
	}
	wg.Wait()
	if len(s.supervisors) > 4 {
		t.Errorf("%d supervisors", len(s.supervisors))
	}
}

func TestRunsLeakNoFiles(t *testing.T) {
	s := open(t)
	count := func() (own, supervisor int) {
		run(t, s, sh(""))
		ours, _ := os.ReadDir("/dev/fd")
		theirs, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.supervisors[0].cmd.Process.Pid))
		return len(ours), len(theirs)
	}
	own, supervisor := count()
	for range 50 {
		run(t, s, sh(""))
		_, _ = s.Start(Config{Path: "/no/such/file", Stdout: io.Discard})
	}
	if ownNow, supervisorNow := count(); ownNow > own || supervisorNow > supervisor {
		t.Errorf("open files went from %d to %d, and in the supervisor from %d to %d", own, ownNow, supervisor, supervisorNow)
	}
}
