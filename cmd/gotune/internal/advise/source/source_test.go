package source

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/pprof/profile"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

func fixture(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func read(t *testing.T, text string) (Result, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadFile(path)
}

func readOne(t *testing.T, text string) advice.Observed {
	t.Helper()
	result, err := read(t, text)
	if err != nil || len(result.Processes) != 1 {
		t.Fatalf("%d processes: %v", len(result.Processes), err)
	}
	return result.Processes[0].Observed
}

func wantMeans(t *testing.T, o advice.Observed, share float64, want map[advice.Quantity]float64) {
	t.Helper()
	for q, v := range want {
		if got, has := o.Metrics[q]; has == math.IsNaN(v) || has && math.Abs(got.Mean-v) > share*v {
			t.Errorf("%s is %v (known: %v), want %v", q, got.Mean, has, v)
		}
	}
}

var unknown = math.NaN()

func TestEachExporter(t *testing.T) {
	type means = map[advice.Quantity]float64
	known := advice.Known
	for name, want := range map[string]struct {
		version  string
		settings [3]advice.Value
		means    means
	}{
		"caddy.txt": {"go1.26.0", [3]advice.Value{known(100), known(22746182860), known(2)}, means{
			advice.Goal: 15764394, advice.GoMemory: 35756296 - 9093120, advice.RSS: 66129920, advice.Cycles: 291 / 76.01, advice.CPU: 13.94 / 76.01,
		}},
		"etcd.txt": {"go1.19.8", [3]advice.Value{}, means{advice.Goal: 40603704, advice.Allocated: 1159266416 / 75.5, advice.Live: unknown}},
		"victoria-metrics.txt": {"go1.19.8", [3]advice.Value{2: known(2)}, means{
			advice.Goal: 15558638, advice.Cycles: 124 / 76.12, advice.GCFraction: 0.03742, advice.ForcedCycles: 0,
		}},
		"opentelemetry.txt": {"", [3]advice.Value{known(100), advice.None(), known(2)}, means{
			advice.Goal: 53307458, advice.Stacks: 393216, advice.GoMemory: 106223912 + 393216, advice.CPU: unknown, // it has no clock
		}},
		"caddy.json": {"", [3]advice.Value{}, means{advice.Goal: 15764394, advice.GoMemory: 35756296 - 9093120, advice.RSS: unknown}},
	} {
		t.Run(name, func(t *testing.T) {
			o := readOne(t, fixture(t, name))
			if got := [3]advice.Value{o.GOGC, o.GOMEMLIMIT, o.GOMAXPROCS}; got != want.settings || o.GoVersion != want.version || !o.Snapshot {
				t.Errorf("%s with %v", o.GoVersion, got)
			}
			wantMeans(t, o, 0.001, want.means)
		})
	}
}

func TestThreeSourcesOfOneRunAgree(t *testing.T) {
	scrape := readOne(t, fixture(t, "caddy.txt")).Metrics
	for _, name := range []string{"caddy.json", "caddy.log"} {
		wantMeans(t, readOne(t, fixture(t, name)), 0.2, map[advice.Quantity]float64{
			advice.Goal: scrape[advice.Goal].Mean, advice.Cycles: scrape[advice.Cycles].Mean, advice.Allocated: scrape[advice.Allocated].Mean,
		})
	}
}

func TestAScrapeAsPeopleSaveIt(t *testing.T) {
	clean := fixture(t, "caddy.txt")
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"PowerShell":        string(wide),
		"no last newline":   strings.TrimSuffix(clean, "\n"),
		"curl -i":           "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n" + clean,
		"OpenMetrics":       clean + "requests_total 3 # {trace_id=\"a\"} 1 1.7e9\n# EOF\n",
		"a faulty own line": "my metric{oops 1\n" + clean,
	} {
		if got := readOne(t, text); !reflect.DeepEqual(got, readOne(t, clean)) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOddFiguresAreUnknown(t *testing.T) {
	o := readOne(t, `go_memstats_next_gc_bytes 8e6
go_memstats_heap_objects NaN
go_memstats_stack_inuse_bytes +Inf
go_memstats_heap_alloc_bytes -5
go_gc_gogc_percent 1.8446744073709552e+19
go_gc_gomemlimit_bytes 9.223372036854776e+18
go_memstats_last_gc_time_seconds 1.7e9
process_start_time_seconds 1001
process_resident_memory_bytes 1000
process_cpu_seconds_total 2
`)
	if len(o.Metrics) != 1 || o.GOGC != advice.None() || o.GOMEMLIMIT != advice.None() || o.Seconds != 0 || !o.Uptime.IsZero() {
		t.Errorf("got %+v", o)
	}
}

func TestProcessesAreToldApartByTheirLabels(t *testing.T) {
	result, err := read(t, `go_memstats_next_gc_bytes{node="1",job="a\"}"} 8e6
go_memstats_next_gc_bytes{node="1",job="b"} 9e6
go_info{node="1",job="b",version="go1.20"} 1
process_resident_memory_bytes{job="b",node="1"} 5e7
process_resident_memory_bytes{job="not Go",node="1"} 7e7
`)
	if err != nil || len(result.Processes) != 2 {
		t.Fatal(result, err)
	}
	a, b := result.Processes[0], result.Processes[1]
	if a.Name != `job=a"}` || b.Name != "job=b" || a.Observed.GoVersion != "" || b.Observed.GoVersion != "go1.20" {
		t.Errorf("got %+v", result)
	}
	wantMeans(t, a.Observed, 0, map[advice.Quantity]float64{advice.Goal: 8e6, advice.RSS: unknown})
	wantMeans(t, b.Observed, 0, map[advice.Quantity]float64{advice.Goal: 9e6, advice.RSS: 5e7})
}

func TestBadFilesNameTheCauseAndTheNextStep(t *testing.T) {
	scrape := fixture(t, "caddy.txt")
	cutAfter := func(text string) string { return scrape[:strings.Index(scrape, text)+len(text)] }
	for text, want := range map[string]string{
		"\n":                                 "is empty",
		"<!DOCTYPE html><title>Sign in":      "web page",
		"python_gc_collections_total 3\n":    "not written in Go",
		"Dear reader,\n":                     "neither metrics nor",
		`{"status":"ok"}`:                    "without expvar's memstats",
		fixture(t, "caddy.json")[:2000]:      "not the whole JSON",
		cutAfter("next_gc_bytes 1.57"):       "cut off",
		cutAfter("\nprocess_resident_mem"):   "cut off",
		cutAfter("# HELP process_cpu"):       "cut off",
		"a 1\ngo_memstats_next_gc_bytes x\n": "line 2",
		"gc 1 @0.1s 4%: 1+2+3 ms clock, \n":  "no line of the GC trace is whole",
		"\x1f\x8b\x08":                       "compressed",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) || len(hint.Steps(err)) == 0 {
			t.Errorf("%.40q: got %v, want %q with a hint", text, err, want)
		}
	}
}

// cycles returns a trace with 10 cycles a second, each of which takes 8 ms of CPU and marks so many MiB.
func cycles(prefix string, n, live int) (lines []string) {
	for i := 1; i <= n; i++ {
		lines = append(lines, fmt.Sprintf("%sgc %d @%.3fs 3%%: 0.1+4+0.1 ms clock, 0.2+1/4/2.6+0.2 ms cpu, %d->%[4]d->%d MB, %[4]d MB goal, 1 MB stacks, 2 MB globals, 2 P\n",
			prefix, i, float64(i)/10, 2*live, live))
	}
	return lines
}

func TestATraceBehindAnyPrefix(t *testing.T) {
	for _, prefix := range []string{
		"", "2026-03-01T10:00:00.123456789Z ", "[pod/api-7d9/app] ", "2026-03-01T10:00:00Z stderr F ",
		"Mar 01 10:00:00 host api[812]: ", "api-1  | ", "caf\xe9 is open\n",
	} {
		lines := cycles(prefix, 1000, 20)
		lines[500] = "a line that the program's own output broke: gc 501 @50.1s 3%: 0.1+4\n"
		o := readOne(t, strings.Join(lines, ""))
		wantMeans(t, o, 0.001, map[advice.Quantity]float64{
			advice.Cycles: 10, advice.GCCPU: 0.08, advice.Live: 20.5 * (1 << 20), advice.Allocated: 200 << 20, advice.CPU: unknown,
		})
		if len(o.History) > advice.MaxPoints || math.Abs(o.Seconds-75) > 1 || !o.GOGC.IsZero() {
			t.Errorf("%q: %d points over %v s", prefix, len(o.History), o.Seconds)
		}
	}
	docker := strings.NewReplacer("gc ", `{"log":"gc `, ">", `\u003e`, "\n", `\n"}`+"\n").Replace(strings.Join(cycles("", 100, 20), ""))
	wantMeans(t, readOne(t, docker), 0.001, map[advice.Quantity]float64{advice.Cycles: 10})
}

func TestSeveralProcessesInALog(t *testing.T) {
	mix := func(a, b string) string {
		var text strings.Builder
		later := cycles(b, 200, 50)[100:]
		for i, line := range cycles(a, 100, 20) {
			text.WriteString(line + later[i])
		}
		return text.String()
	}
	result, err := read(t, mix("[pod/a/app] ", "[pod/b/app] "))
	if err != nil || len(result.Processes) != 2 || result.Processes[1].Name != "b/app" {
		t.Fatal(result, err)
	}
	wantMeans(t, result.Processes[1].Observed, 0.001, map[advice.Quantity]float64{advice.Live: 50.5 * (1 << 20)})
	if _, err := read(t, mix("", "")); err == nil || !strings.Contains(err.Error(), "several processes") {
		t.Errorf("got %v", err)
	}

	// After a restart, the new run counts once it is long enough.
	for n, live := range map[int]float64{10: 20.5, 60: 50.5} {
		result, err := read(t, strings.Join(append(cycles("Mar 1 host api[1]: ", 100, 20), cycles("Mar 1 host api[2]: ", n, 50)...), ""))
		if err != nil || len(result.Processes) != 1 || len(result.Warnings) != 1 {
			t.Fatal(result, err)
		}
		wantMeans(t, result.Processes[0].Observed, 0.001, map[advice.Quantity]float64{advice.Live: live * (1 << 20)})
	}
}

func TestARestartDoesNotLoseThePeak(t *testing.T) {
	result, err := read(t, strings.Join(append(cycles("", 100, 200), cycles("", 60, 20)...), ""))
	if err != nil || result.Processes[0].Observed.Earlier.Live != 200.5*(1<<20) {
		t.Error(result, err)
	}
	o, _ := replay(60, func(second int, values map[advice.Quantity]float64) {
		if second < 10 {
			values[advice.Cycles], values[advice.Goal] = 1e6, 6e8
		}
	})
	if o.Earlier.Live != 3e8 || o.Metrics[advice.Goal].Peak != 8e7 {
		t.Errorf("got %+v", o)
	}
}

func TestAProfilesShare(t *testing.T) {
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		PeriodType: &profile.ValueType{Type: "cpu", Unit: "nanoseconds"}, Period: 1e7, DurationNanos: 30e9,
	}
	for stack, seconds := range map[string]int64{
		"runtime.scanobject runtime.gcBgMarkWorker.func2": 2, "runtime.gcAssistAlloc runtime.mallocgc main.serve": 1,
		"runtime.bgsweep": 1, "runtime.mallocgc main.serve": 6,
	} {
		s := &profile.Sample{Value: []int64{100 * seconds, seconds * 1e9}}
		for name := range strings.FieldsSeq(stack) {
			id := uint64(len(p.Function) + 1)
			f := &profile.Function{ID: id, Name: name}
			at := &profile.Location{ID: id, Line: []profile.Line{{Function: f}}}
			p.Function, p.Location, s.Location = append(p.Function, f), append(p.Location, at), append(s.Location, at)
		}
		p.Sample = append(p.Sample, s)
	}
	encode := func() []byte {
		var b bytes.Buffer
		if err := p.Write(&b); err != nil {
			t.Fatal(err)
		}
		return b.Bytes()
	}
	whole := encode()
	if got, err := parseProfile("cpu", whole); err != nil || *got != (advice.Profile{Seconds: 30, Samples: 1000, CPU: 10, Collector: 3}) {
		t.Errorf("got %+v, %v", got, err)
	}
	p.SampleType[1] = &profile.ValueType{Type: "inuse_space", Unit: "bytes"}
	for want, data := range map[string][]byte{"not of the CPU": encode(), "cut off": whole[:len(whole)/2], "pprof's format": []byte("<html>")} {
		if _, err := parseProfile("cpu", data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
