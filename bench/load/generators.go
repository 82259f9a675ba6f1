package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// A job with no rate is a closed loop.
type job struct {
	URL               string
	Rate, Connections int
	Length            time.Duration
}

// A result's times are in seconds, and its RSS in bytes.
type result struct {
	Rate, P50, P99, CPU, RSS float64
	Failed                   int64
}

type generator struct {
	name    string
	command func(job) *exec.Cmd
	read    func(stdout []byte) result
}

func (g generator) run(j job) result {
	cmd := g.command(j)
	cmd.Stderr = os.Stderr
	r := g.read(must(cmd.Output()))
	r.CPU = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return r
}

func pinned(processor int, args ...string) *exec.Cmd {
	return exec.Command("taskset", append([]string{"-c", strconv.Itoa(processor)}, args...)...)
}

func find(text []byte, pattern string) string {
	m := regexp.MustCompile(pattern).FindSubmatch(text)
	if m == nil {
		log.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return string(m[1])
}

var gotune = buildOf("gotune", must(os.Executable()))

// buildOf returns the generator in a build of this program.
func buildOf(name, path string) generator {
	return generator{
		name,
		func(j job) *exec.Cmd { return pinned(0, path, "generate", string(must(json.Marshal(j)))) },
		func(stdout []byte) (r result) { must(0, json.Unmarshal(stdout, &r)); return r },
	}
}

// generate is the process of gotune's generator.
func generate(text string) {
	var j job
	must(0, json.Unmarshal([]byte(text), &j))
	g := must(load.Start(context.Background(), load.Options{
		Requests: load.Requests{Base: load.Request{URL: must(load.ParseURL(j.URL))}},
		Rate:     float64(j.Rate), Connections: j.Connections, Timeout: 5 * time.Second,
	}))
	time.Sleep(j.Length)
	t := g.Stop()
	peak := must(strconv.ParseFloat(find(must(os.ReadFile("/proc/self/status")), `VmHWM:\s*(\d+)`), 64))
	must(0, json.NewEncoder(os.Stdout).Encode(result{
		Rate: float64(t.Succeeded) / t.Elapsed.Seconds(), P50: t.Latency(50).Seconds(), P99: t.Latency(99).Seconds(), RSS: peak * 1024, Failed: t.Failed,
	}))
}

// vegeta's results are summed up after it has ended, so that its CPU time is that of the attack alone.
var vegeta = generator{
	"vegeta",
	func(j job) *exec.Cmd {
		cmd := pinned(0, "vegeta", "attack", "-max-body=0", fmt.Sprint("-rate=", j.Rate), fmt.Sprint("-max-workers=", j.Connections),
			fmt.Sprint("-duration=", j.Length), "-output="+attackFile())
		cmd.Stdin = strings.NewReader("GET " + j.URL + "\n")
		return cmd
	},
	func([]byte) result {
		defer os.Remove(attackFile())
		var report struct {
			Throughput float64
			Latencies  map[string]float64
		}
		out := must(exec.Command("vegeta", "report", "-type=json", attackFile()).Output())
		must(0, json.NewDecoder(bytes.NewReader(out)).Decode(&report))
		return result{Rate: report.Throughput, P50: report.Latencies["50th"] / 1e9, P99: report.Latencies["99th"] / 1e9}
	},
}

func attackFile() string { return fmt.Sprintf("%s/attack-%d", os.TempDir(), os.Getpid()) }

var wrk = generator{
	"wrk",
	func(j job) *exec.Cmd {
		return pinned(0, "wrk", "--latency", "-t1", fmt.Sprint("-c", j.Connections), fmt.Sprint("-d", j.Length.Seconds()), j.URL)
	},
	func(stdout []byte) result {
		return result{
			Rate: must(strconv.ParseFloat(find(stdout, `Requests/sec:\s*(\S+)`), 64)),
			P50:  must(space.ParseSeconds(find(stdout, ` 50%\s+(\S+)`))), P99: must(space.ParseSeconds(find(stdout, ` 99%\s+(\S+)`))),
		}
	},
}
