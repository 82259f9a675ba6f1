// Package monitor runs a real Prometheus or VictoriaMetrics on loopback, and fills it with the past
// of a simulated fleet.
//
// [Start] a server, describe a fleet with [Program] and [Container], and [Server.Write] their series.
package monitor

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The kinds of server, by the names of their programs.
const (
	Prometheus      = "prometheus"
	VictoriaMetrics = "victoria-metrics"
)

// A Server is a running one.
type Server struct {
	URL  string
	kind string
	cmd  *exec.Cmd
	// series and samples tell what has been written.
	series  map[string]bool
	samples int
}

// Start starts the program at path, which is named for its kind, with its data in dir. config is
// a Prometheus configuration, and flags are added to the usual ones.
func Start(path, dir, config string, flags ...string) (*Server, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	s := &Server{URL: "http://" + address, kind: filepath.Base(path), series: map[string]bool{}}
	configFile, logFile := filepath.Join(dir, "config.yaml"), filepath.Join(dir, "log")
	if err := os.WriteFile(configFile, []byte(config), 0o600); err != nil {
		return nil, err
	}
	usual := map[string][]string{
		// With blocks this long, it takes samples from weeks ago in any order of series.
		Prometheus: {
			"--web.listen-address=" + address, "--config.file=" + configFile, "--storage.tsdb.path=" + filepath.Join(dir, "data"),
			"--web.enable-remote-write-receiver", "--storage.tsdb.min-block-duration=60d", "--storage.tsdb.max-block-duration=60d",
			"--storage.tsdb.retention.time=1y",
		},
		VictoriaMetrics: {
			"-httpListenAddr=" + address, "-promscrape.config=" + configFile, "-storageDataPath=" + filepath.Join(dir, "data"),
			"-search.disableCache", "-search.latencyOffset=1s",
		},
	}
	log, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s.cmd = exec.Command(path, append(usual[s.kind], flags...)...)
	s.cmd.Stderr = log
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := s.get("/api/v1/query?query=1"); err == nil {
			return s, nil
		}
	}
	s.Stop()
	text, _ := os.ReadFile(logFile)
	return nil, fmt.Errorf("%s did not start:\n%s", s.kind, text)
}

// FreeAddress returns an address on loopback that nothing listens on.
func FreeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return l.Addr().String(), l.Close()
}

// Stop ends the server.
func (s *Server) Stop() {
	_ = s.cmd.Process.Kill() // it may have ended by itself
	_ = s.cmd.Wait()
}

// CPUSeconds returns the processor time that the server has used, or zero if Linux does not tell.
func (s *Server) CPUSeconds() (seconds float64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.cmd.Process.Pid))
	if fields := strings.Fields(string(text)); len(fields) > 15 {
		for _, field := range fields[13:15] { // user and system time, in hundredths
			ticks, _ := strconv.ParseFloat(field, 64)
			seconds += ticks / 100
		}
	}
	return seconds
}

// Flush returns once queries see all that the server has taken in.
func (s *Server) Flush() error {
	if s.kind != VictoriaMetrics {
		return nil
	}
	// A flush does not wait for one that is already under way, so count what it has made visible.
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		_, err1 := s.get("/internal/force_flush")
		count, err2 := s.get("/api/v1/series/count")
		metrics, err3 := s.get("/metrics")
		if err := errors.Join(err1, err2, err3); err != nil {
			return err
		}
		if sumOf(`"data":\[(\d+)`, count) >= len(s.series) && sumOf(`vm_rows\{type="storage/\w+"\} (\d+)`, metrics) >= s.samples {
			return nil
		}
	}
	return errors.New("what was written did not become visible")
}

// sumOf adds up the numbers that a pattern's group matches.
func sumOf(pattern, text string) (sum int) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1])
		sum += n
	}
	return sum
}

func (s *Server) get(path string) (string, error) {
	resp, err := http.Get(s.URL + path)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", errors.New(resp.Status)
	}
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}
