package store

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
)

func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "writer" {
		os.Exit(m.Run())
	}
	runs, _ := strconv.Atoi(os.Args[4])
	fileSystemOf = func(string) fileSystem { return fileSystem{kind: os.Getenv("FILE_SYSTEM")} }
	if err := writeRuns(os.Args[2], os.Args[3], runs); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// writeRuns takes an experiment up to so many runs, one at a time, and prints the count after each commit.
func writeRuns(dir, id string, runs int) error {
	s, err := Open(dir)
	if err != nil {
		return err
	}
	c, err := s.Claim(id)
	if err != nil {
		return err
	}
	e := sample.Until(sample.Improved(), 1)
	run := e.Runs[0]
	e.ID, e.Runs = id, nil
	if part, err := s.Part(id, 0, 0); err == nil {
		e.Runs = make([]record.Run, part.Total)
	}
	for len(e.Runs) < runs {
		run.Index = len(e.Runs)
		e.Runs = append(e.Runs, run)
		if err := c.Save(e); err != nil {
			return err
		}
		fmt.Println(len(e.Runs))
	}
	return errors.Join(c.Release(), s.Close())
}

func writer(dir, id string, runs int) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "writer", dir, id, strconv.Itoa(runs))
	cmd.Stderr, cmd.Env = os.Stderr, append(os.Environ(), "GORACE=atexit_sleep_ms=0", "FILE_SYSTEM="+fileSystemOf(dir).kind)
	return cmd
}

func checkIntegrity(t *testing.T, s *Store, id string) (runs int) {
	t.Helper()
	var verdict string
	if check(t, s.reader.QueryRow("PRAGMA integrity_check").Scan(&verdict)); verdict != "ok" {
		t.Fatal(verdict)
	}
	part, err := s.Part(id, 0, -1)
	if check(t, err); part.Total != len(part.Experiment.Runs) {
		t.Fatalf("%s counts %d runs, and has %d", id, part.Total, len(part.Experiment.Runs))
	}
	for i, r := range part.Experiment.Runs {
		if r.Index != i {
			t.Fatalf("%s has run %d in place %d", id, r.Index, i)
		}
	}
	return part.Total
}

func TestProcessesOnANetwork(t *testing.T) {
	mounted(t, nfs)
	t.Run("several", TestSeveralProcesses)
	t.Run("killed", TestKilledWhileCommitting)
}

func TestSeveralProcesses(t *testing.T) {
	// They race to make the database, or to migrate it.
	for name, dir := range map[string]string{"new": t.TempDir(), "version 1": versionOne(t)} {
		const processes, runs = 8, 40
		var wg sync.WaitGroup
		for i := range processes {
			wg.Go(func() {
				if err := writer(dir, fmt.Sprintf("%08x", i), runs).Run(); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			})
		}
		wg.Wait()
		s := open(t, dir)
		for i := range processes {
			if got := checkIntegrity(t, s, fmt.Sprintf("%08x", i)); got != runs {
				t.Errorf("%s: %d runs of %d", name, got, runs)
			}
		}
	}
}

// The writer does nothing but commit, so nearly every kill falls within a transaction.
func TestKilledWhileCommitting(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	for i := range 30 {
		id := fmt.Sprintf("%08x", i/3)
		cmd := writer(dir, id, 1<<30)
		out, err := cmd.StdoutPipe()
		check(t, errors.Join(err, cmd.Start()))
		told := 0
		for lines := bufio.NewScanner(out); lines.Scan(); {
			if told == 0 {
				time.AfterFunc(time.Duration(random.IntN(5000))*time.Microsecond, func() { _ = cmd.Process.Kill() })
			}
			told, _ = strconv.Atoi(lines.Text())
		}
		says(t, cmd.Wait(), "killed")
		s := open(t, dir)
		if has := checkIntegrity(t, s, id); has != told && has != told+1 {
			t.Fatalf("%d runs were committed, and %d are left", told, has)
		}
		check(t, s.Close())
	}
}
