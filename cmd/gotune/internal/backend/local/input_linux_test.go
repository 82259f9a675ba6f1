package local

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A fed is a feeder on a pipe that the test writes to.
type fed struct {
	*Feeder
	r, w           *os.File
	silent, missed int
}

func newFed(t *testing.T) *fed {
	f := &fed{Feeder: &Feeder{Runner: open(t), Spool: NewSpool(t.TempDir()), Spooled: func() {}}}
	f.Silent = func() { f.silent++ }
	f.Missed = func() { f.missed++ }
	var err error
	if f.r, f.w, err = os.Pipe(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.r.Close(); f.w.Close() })
	f.Spool.Quiet, f.Spool.Longest = time.Hour, time.Hour
	f.Offer(f.r)
	return f
}

// count runs a script that prints a number.
func (f *fed) count(t *testing.T, text string) (float64, error) {
	target := script(text)
	target.Metrics = []trial.Metric{{Name: "n", Pattern: `(\d+)`}}
	r, err := f.Run(t.Context(), trial.Spec{Target: target})
	return r.Metrics["n"], err
}

func TestAPipeIsLeftAloneUntilARunReadsIt(t *testing.T) {
	f := newFed(t)
	if n, err := f.count(t, "echo 1"); n != 1 || err != nil || f.silent > 0 {
		t.Fatalf("on an idle pipe: got %v, %v, and %d warnings", n, err, f.silent)
	}
	_, _ = f.w.WriteString("next line")
	f.w.Close()
	_, err := f.count(t, "echo 1")
	if left, _ := io.ReadAll(f.r); string(left) != "next line" || err != nil || f.Spool.Name() != "" {
		t.Errorf("%q is left, with %v and the spool %q", left, err, f.Spool.Name())
	}
}

func TestAProducerThatStartsAfterTheRunIsWaitedFor(t *testing.T) {
	f, started := newFed(t), t.TempDir()+"/started"
	go func() {
		for _, err := os.Stat(started); err != nil && t.Context().Err() == nil; _, err = os.Stat(started) {
			time.Sleep(time.Millisecond)
		}
		_, _ = f.w.WriteString(strings.Repeat("x", 200_000))
		f.w.Close()
	}()
	for range 2 {
		if n, err := f.count(t, "touch "+started+"; wc -c"); n != 200_000 || err != nil {
			t.Fatalf("got %v, %v", n, err)
		}
	}
}

func TestAnIdlePipeIsGivenUpAndLateInputRefused(t *testing.T) {
	f := newFed(t)
	f.Spool.Quiet = time.Millisecond
	for range 2 {
		if n, err := f.count(t, "wc -c"); n != 0 || err != nil || f.silent != 1 {
			t.Fatalf("got %v, %v, and %d warnings", n, err, f.silent)
		}
	}
	_, _ = f.w.WriteString("late")
	if _, err := f.count(t, "wc -c"); err == nil || !strings.Contains(err.Error(), "after runs had been made without it") {
		t.Errorf("got %v", err)
	}
}

func TestAnInputWithNoEndIsRefused(t *testing.T) {
	for want, limit := range map[string]func(*Spool){
		"more than 2B":     func(s *Spool) { s.Most = 2 },
		"no more has come": func(s *Spool) { s.Quiet = time.Millisecond },
		"not ended after":  func(s *Spool) { s.Longest = time.Millisecond },
	} {
		f := newFed(t)
		limit(f.Spool)
		_, _ = f.w.WriteString("abc")
		_, err := f.count(t, "wc -c")
		if _, kept := os.Stat(f.Spool.Path); err == nil || !strings.Contains(err.Error(), want) || kept == nil {
			t.Errorf("got %v, and the spool is kept: %v; want %s", err, kept == nil, want)
		}
	}
}

func TestEveryRunGetsAPipe(t *testing.T) {
	for _, size := range []int{0, 10, headSize, 300_000} {
		f := newFed(t)
		_, _ = f.w.WriteString(strings.Repeat("x", min(size, headSize)))
		go func() {
			_, _ = f.w.WriteString(strings.Repeat("x", max(size-headSize, 0)))
			f.w.Close()
		}()
		for range 3 {
			if n, err := f.count(t, "if [ -p /dev/stdin ]; then wc -c; else echo 7; fi"); n != float64(size) || err != nil {
				t.Fatalf("got %v, %v; want %d", n, err, size)
			}
		}
		if n, err := f.count(t, "echo 1"); n != 1 || err != nil {
			t.Errorf("a run that leaves %d bytes unread: got %v, %v", size, n, err)
		}
	}
}

func TestRunsThatCameBeforeTheInputAreToldOf(t *testing.T) {
	f := newFed(t)
	for range 2 {
		if n, err := f.count(t, "echo 0"); n != 0 || err != nil || f.missed != 1 {
			t.Fatalf("got %v, %v, and %d warnings", n, err, f.missed)
		}
	}
	_, _ = f.w.WriteString("late")
	f.w.Close()
	if _, err := f.count(t, "wc -c"); err == nil || !strings.Contains(err.Error(), "after runs had been made without it") {
		t.Errorf("got %v", err)
	}
}
