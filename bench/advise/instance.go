//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// An instance is one copy of a server, in a folder of its own.
type instance struct {
	server
	dir  string
	fill *strings.Replacer
	cmd  *exec.Cmd
}

// prepare makes an instance's folder, with a copy of the data for that size.
func (s server) prepare(size int) (*instance, error) {
	seeded := filepath.Join(*dir, fmt.Sprintf("%s-%d", s.name, size))
	if _, err := os.Stat(seeded); err != nil && s.seed != nil {
		if err := s.makeData(seeded, size); err != nil {
			return nil, fmt.Errorf("seeding: %w", err)
		}
	}
	in, err := s.configure(size)
	if err == nil && s.seed != nil {
		err = os.CopyFS(in.dir, os.DirFS(seeded))
	}
	return in, err
}

func (s server) configure(size int) (*instance, error) {
	in := &instance{server: s}
	pairs := []string{"{backend}", backendAddress}
	for _, name := range []string{"{port}", "{port2}"} {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close() // not before both are chosen
		pairs = append(pairs, name, strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
	}
	in.fill = strings.NewReplacer(pairs...)
	var err error
	if in.dir, err = os.MkdirTemp(*dir, "run"); err != nil || s.files == nil {
		return in, err
	}
	for name, text := range s.files(size) {
		err = errors.Join(err, in.write(name, text))
	}
	return in, err
}

func (s server) makeData(into string, size int) error {
	in, err := s.configure(size)
	if err != nil {
		return err
	}
	defer in.remove()
	if err := in.start(nil); err != nil {
		return err
	}
	if err := s.seed(in, size); err != nil {
		return err
	}
	in.stop()
	return os.CopyFS(filepath.Join(into, "data"), os.DirFS(filepath.Join(in.dir, "data")))
}

func (in *instance) write(name, text string) error {
	return os.WriteFile(filepath.Join(in.dir, name), []byte(in.fill.Replace(text)), 0o600)
}

func (in *instance) argv() []string {
	argv := strings.Fields(in.fill.Replace(in.command))
	argv[0] = filepath.Join(*dir, "bin", argv[0])
	return argv
}

func (in *instance) url(path string) string { return in.fill.Replace("http://127.0.0.1:{port}") + path }

func (in *instance) debugURL(path string) string {
	return in.fill.Replace("http://127.0.0.1:"+in.debug) + path
}

func (in *instance) log() string { return filepath.Join(in.dir, "log") }

// start runs the server with only these variables, and waits until it answers its request.
func (in *instance) start(env []string) error {
	log, err := os.Create(in.log())
	if err != nil {
		return err
	}
	defer log.Close()
	argv := in.argv()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = in.dir, append([]string{"HOME=" + in.dir}, env...), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return err
	}
	in.cmd = cmd
	if until(func() bool { _, err = in.ask(in.path, in.body); return err == nil }) != nil {
		text, _ := os.ReadFile(in.log())
		return fmt.Errorf("%w\n%s", err, text[max(len(text)-2000, 0):])
	}
	return nil
}

// launch starts a new instance. The caller removes it, also after an error.
func (s server) launch(size int, env []string) (*instance, error) {
	in, err := s.prepare(size)
	if err != nil {
		return nil, err
	}
	return in, in.start(env)
}

func (in *instance) stop() {
	if in.cmd == nil {
		return
	}
	process := in.cmd.Process
	_ = process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(10*time.Second, func() { _ = process.Kill() }).Stop()
	_ = in.cmd.Wait() // its status is that of the signal
	in.cmd = nil
}

func (in *instance) remove() {
	if in != nil {
		in.stop()
		os.RemoveAll(in.dir)
	}
}

// ask makes one request, which is a POST if it has a body.
func (in *instance) ask(path, body string) (string, error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	return fetch(method, in.url(path), body)
}

func fetch(method, address, body string) (string, error) {
	req, err := http.NewRequest(method, address, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if resp.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s: %.200s", address, resp.Status, answer)
	}
	return string(answer), err
}

func until(done func() bool) error {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("gave up after a minute")
		}
	}
	return nil
}

// underLoad loads the server while during runs, and returns its CPU seconds for each request.
func (in *instance) underLoad(during func() error) (float64, error) {
	address, err := url.Parse(in.url(in.path))
	if err != nil {
		return 0, err
	}
	before := in.cpu()
	generator, err := load.Start(context.Background(), load.Options{
		Requests: load.Requests{Base: load.Request{URL: address, Body: in.body}}, Rate: in.rate, Connections: 8, Timeout: 20 * time.Second,
	})
	if err != nil {
		return 0, err
	}
	err = during()
	tally := generator.Stop()
	if err == nil && tally.Failed > 0 {
		err = fmt.Errorf("%d requests failed: %s", tally.Failed, tally.Cause())
	}
	return (in.cpu() - before) / float64(tally.Succeeded), err
}

func (in *instance) loadFor(length time.Duration) (float64, error) {
	return in.underLoad(func() error { time.Sleep(length); return nil })
}

// cpu returns the process's CPU seconds, from its clock, which is finer than the ticks in /proc.
func (in *instance) cpu() float64 {
	const schedulerClock = 2
	var now unix.Timespec
	_ = unix.ClockGettime(int32(^in.cmd.Process.Pid<<3|schedulerClock), &now) // a server that is gone fails its requests
	return float64(now.Nano()) / 1e9
}

// peakRSS returns the most resident memory that the process has had.
func (in *instance) peakRSS() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", in.cmd.Process.Pid))
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(after, &kib)
	return kib * 1024
}
