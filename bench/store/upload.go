//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

func (b *bench) serve(home string) (url string, stop func(), err error) {
	cmd := b.command(home, b.gotune, "serve", "--addr", "127.0.0.1:0")
	out, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return "", nil, err
	}
	url, _ = bufio.NewReader(out).ReadString('\n')
	return strings.TrimSpace(url), func() { _, _ = cmd.Process.Kill(), cmd.Wait() }, nil
}

// tune runs an experiment of 30 trials of a shell line, and returns it as it was stored.
func (b *bench) tune(home, server, line string) (*record.Experiment, error) {
	args := strings.Fields("tune --knob N=1..1000 --search random --runs 30 --confirm 0 --seed 1")
	if out, err := b.command(home, b.gotune, append(args, "--server="+server, "--", "sh", "-c", line)...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return b.load(home, store.Last)
}

func (b *bench) load(home, ref string) (*record.Experiment, error) {
	s, err := store.Open(filepath.Join(b.dir, home))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Load(ref)
}

// uploaders has 20 processes tune at once, each with a store of its own. None gets a second chance to send.
func (b *bench) uploaders() error {
	url, stop, err := b.serve("team")
	if err != nil {
		return err
	}
	defer stop()
	sent, errs := make([]*record.Experiment, 20), make([]error, 20)
	var wg sync.WaitGroup
	for i := range sent {
		wg.Go(func() { sent[i], errs[i] = b.tune(fmt.Sprint("uploader", i), url, "true") })
	}
	wg.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	whole, trials := 0, 0
	for _, e := range sent {
		e.Uploaded = true
		if got, err := b.load("team", e.ID); err == nil && reflect.DeepEqual(got, e) {
			whole, trials = whole+1, trials+len(got.Runs)
		}
	}
	fmt.Printf("%d uploaders at once: %d arrived whole, with %d trials\n", len(sent), whole, trials)
	b.missed = b.missed || whole < len(sent)
	return nil
}

// faults sets an experiment with each kind of server beside one with none, in interleaved rounds.
func (b *bench) faults() error {
	working, stop, err := b.serve("team")
	if err != nil {
		return err
	}
	defer stop()
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer failing.Close()
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // or the client's leaving goes unnoticed
		<-r.Context().Done()
	}))
	defer silent.Close()

	names, urls := []string{"no", "a working", "a failing", "a silent"}, []string{"", working, failing.URL, silent.URL}
	whole, trials := make([][]float64, len(urls)), make([][]float64, len(urls))
	for round := range 7 {
		for turn := range urls {
			i, start := (turn+round)%len(urls), time.Now()
			e, err := b.tune(fmt.Sprint("faults", round, i), urls[i], "sleep 0.02")
			if err != nil {
				return err
			}
			whole[i], trials[i] = append(whole[i], milliseconds(time.Since(start))), append(trials[i], record.Values(e.Runs, trial.Time)...)
		}
	}
	for i, name := range names {
		b.row("30 trials with "+name+" server, median", stats.Median(whole[i]), 0, "ms")
		b.row("  a trial's measured time, median", 1000*stats.Median(trials[i]), 0, "ms")
	}
	return nil
}
