package local

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Spool is a private copy of gotune's own stdin, which each run can read from its start.
type Spool struct {
	Path string
	// Most is the most bytes that it takes. Quiet is the longest wait for more, and Longest that
	// for all of them. With zero for those two, it waits for ever.
	Most           int64
	Quiet, Longest time.Duration
	name           string
}

// NewSpool returns an empty spool in dir, with the usual limits.
func NewSpool(dir string) *Spool {
	return &Spool{Path: filepath.Join(dir,
		"stdin"), Most: space.GiB, Quiet: 10 * time.Second, Longest: 30 * time.Second}
}

// Name returns what stands for the input in a target, or "" if the spool has not been filled.
func (s *Spool) Name() string { return s.name }

// Reopen takes up the file that an earlier session filled, if it still holds the input of that
// name.
func (s *Spool) Reopen(name string) bool {
	f, err := os.Open(s.Path)
	if err != nil {
		return false
	}
	defer f.Close()
	hash := sha256.New()
	if n, err := io.Copy(hash, f); err == nil && trial.PipedName(n, hash.Sum(nil)) == name {
		s.name = name
	}
	return s.name != ""
}

// Fill copies all of stdin into the spool. A terminal or another device counts as empty.
func (s *Spool) Fill(ctx context.Context, stdin *os.File) error {
	if from := openSource(stdin); from != nil {
		return s.fill(ctx, from)
	}
	return s.fill(ctx, io.MultiReader())
}

const saveTheInput = "save the input in a file, and name that with --stdin; if it is not meant for the program, add </dev/null"

func (s *Spool) fill(ctx context.Context, from io.Reader) (err error) {
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(s.Path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() {
		if err = cmp.Or(err, f.Close()); err != nil {
			s.name = ""
			os.Remove(s.Path)
		}
	}()
	hash, more, done := sha256.New(), make(writeSignal, 1), make(chan error, 1)
	var n int64
	go func() { // a read cannot be called off, so this may be left behind
		var err error
		n, err = io.Copy(io.MultiWriter(f, hash, more), io.LimitReader(from, s.Most+1))
		done <- err
	}()
	const wait = "to wait for as long as it takes, add --stdin -"
	for overall := after(s.Longest); ; {
		select {
		case <-more:
		case <-ctx.Done():
			return ctx.Err()
		case <-after(s.Quiet):
			return hint.With(hint.With(fmt.Errorf("the input on stdin has not ended, and no more has come for %s", s.Quiet), wait), saveTheInput)
		case <-overall:
			return hint.With(hint.With(fmt.Errorf("the input on stdin has not ended after %s",
				s.Longest), wait), saveTheInput)
		case err := <-done:
			if n > s.Most {
				err = errors.New("it is more than " + space.FormatSize(s.Most))
			}
			if err != nil {
				return hint.With(fmt.Errorf("cannot keep the input on stdin for each run: %w", err),
					saveTheInput)
			}
			s.name = trial.PipedName(n, hash.Sum(nil))
			return nil
		}
	}
}

// after is [time.After], with zero for never.
func after(d time.Duration) <-chan time.Time {
	if d == 0 {
		return nil
	}
	return time.After(d)
}

// A writeSignal is a writer that tells of each write, unless the last has not been heard yet.
type writeSignal chan struct{}

func (h writeSignal) Write(p []byte) (int, error) {
	select {
	case h <- struct{}{}:
	default:
	}
	return len(p), nil
}
