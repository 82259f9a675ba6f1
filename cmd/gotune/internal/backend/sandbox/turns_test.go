//go:build linux && !portable

package sandbox

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const forever = `while :; do :; done`

// count is a shell loop that takes some tens of milliseconds.
const count = `i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done`

var _ = addRole("turns", func(args []string) {
	s, _ := Open()
	c := sh(args[0])
	c.Stdout = os.Stdout
	for _, p := range startInTurns(s, c, c) {
		_, _ = p.Wait()
	}
})

func addRole(name string, role func([]string)) bool {
	roles[name] = role
	return true
}

func startInTurns(s *Sandbox, first, second Config) (processes [2]*Process) {
	first.Seat, second.Seat, _ = NewSeats()
	var both sync.WaitGroup
	for i, c := range []Config{first, second} {
		both.Go(func() {
			defer c.Seat.Close()
			processes[i], _ = s.Start(c)
		})
	}
	both.Wait()
	return processes
}

func isStopped(pid string) bool {
	n, _ := strconv.Atoi(pid)
	s, _ := readStat(n)
	return s.state == 'T'
}

func TestTurnsDoNotOverlap(t *testing.T) {
	began := time.Now()
	var sum time.Duration
	for _, p := range startInTurns(open(t), sh("("+count+"); :"), sh("("+count+"); ("+count+"); :")) {
		exit, err := p.Wait()
		if err != nil || !exit.Success() || exit.Wall < exit.CPU/2 {
			t.Errorf("got %+v, %v", exit, err)
		}
		sum += exit.Wall
	}
	if took := time.Since(began); sum > took {
		t.Errorf("the turns add up to %v in %v", sum, took)
	}
}

func TestASleepInTurnsCountsInFull(t *testing.T) {
	s := open(t)
	eventually(t, "a sleep is counted, and seen as waiting", func() bool {
		both := startInTurns(s, sh("exec sleep 0.1"), sh(forever))
		exit, _ := both[0].Wait()
		other, _ := both[1].Stop(0)
		return exit.Wall >= 95*time.Millisecond && exit.Activity.Waited >= 80*time.Millisecond && other.Wall < exit.Wall/2
	})
}

func TestTheOtherSideGoesOnAlone(t *testing.T) {
	s := open(t)
	limited := sh(forever)
	limited.Timeout = 20 * time.Millisecond
	both := startInTurns(s, limited, sh(count))
	if exit, _ := both[0].Wait(); !exit.TimedOut || exit.Wall < limited.Timeout {
		t.Errorf("a time-out: got %+v", exit)
	}
	for what, p := range map[string]*Process{
		"a time-out":          both[1],
		"a failure to start":  startInTurns(s, Config{Path: "/nowhere"}, sh(count))[1],
		"a wait with no end":  startInTurns(s, sh("sleep 1000"), sh(""))[1],
		"an exit of the same": startInTurns(s, sh(count), sh(""))[0],
	} {
		if exit, err := p.Wait(); err != nil || !exit.Success() {
			t.Errorf("beside %s: got %+v, %v", what, exit, err)
		}
	}
}

func TestAProcessOutsideTheGroupIsContinuedToo(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip(err)
	}
	c := sh(`setsid sh -c '` + count + `'; :`)
	c.Timeout = 20 * time.Second
	for _, p := range startInTurns(open(t), c, c) {
		if exit, err := p.Wait(); err != nil || !exit.Success() {
			t.Errorf("got %+v, %v", exit, err)
		}
	}
}

func TestNothingIsLeftStopped(t *testing.T) {
	for _, victim := range []string{"gotune", "all", "suspended"} {
		self, _ := os.Executable()
		gotune := exec.Command(self, "turns", `(until [ -e done ]; do :; done) & echo $PPID $$ $!; wait`)
		gotune.Dir = t.TempDir()
		stdout, _ := gotune.StdoutPipe()
		if err := gotune.Start(); err != nil {
			t.Fatal(err)
		}
		var supervisors, programs []string
		for lines := bufio.NewScanner(stdout); len(supervisors) < 2 && lines.Scan(); {
			pids := strings.Fields(lines.Text())
			supervisors, programs = append(supervisors, pids[0]), append(programs, pids[1:]...)
		}
		for _, pid := range programs {
			eventually(t, "each process is stopped at times", func() bool { return isStopped(pid) })
		}
		switch victim {
		case "suspended":
			_ = gotune.Process.Signal(syscall.SIGSTOP)
			_ = os.WriteFile(gotune.Dir+"/done", nil, 0o644)
		case "all":
			_ = gotune.Process.Signal(syscall.SIGSTOP) // so that it cannot help
			for _, pid := range supervisors {
				n, _ := strconv.Atoi(pid)
				_ = syscall.Kill(n, syscall.SIGKILL)
			}
			_ = os.WriteFile(gotune.Dir+"/done", nil, 0o644)
		default:
			_ = gotune.Process.Kill()
		}
		eventually(t, fmt.Sprint(victim, ": the programs have ended"), func() bool { return living(strings.Join(programs, " ")) == nil })
		_ = gotune.Process.Kill()
		_ = gotune.Wait()
	}
}

func TestWaitingForAProcessorIsNoWaiting(t *testing.T) {
	s := open(t)
	c := sh(`for n in 1 2 3 4 5 6; do (` + count + `) & done; wait`)
	c.Observe = true
	eventually(t, "more busy processes than CPUs never wait", func() bool {
		exit, _ := run(t, s, c)
		return exit.Activity.Waited == 0
	})
}
