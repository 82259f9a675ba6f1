package gotune_test

import (
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gotune/gotune"
	"github.com/gotune/gotune/internal/govern"
)

// contain puts the real runtime under a parent cgroup with 1.5 CPUs and 1000 MiB.
func contain(t *testing.T) {
	for _, name := range []string{"GOMAXPROCS", "GOMEMLIMIT", "GOGC"} {
		t.Setenv(name, "")
	}
	procs, limit, process := runtime.GOMAXPROCS(0), debug.SetMemoryLimit(math.MaxInt64), govern.Process
	percent := debug.SetGCPercent(100)
	t.Cleanup(func() {
		debug.SetGCPercent(percent)
		runtime.GOMAXPROCS(procs)
		debug.SetMemoryLimit(limit)
		govern.Process = process
	})
	runtime.GOMAXPROCS(runtime.NumCPU()) // as it would be in a cgroup with no quota of its own
	govern.Process = &govern.Governor{Runtime: process.Runtime, Getenv: process.Getenv, FS: fstest.MapFS{
		"proc/self/cgroup":    {Data: []byte("0::/app\n")},
		"proc/self/mountinfo": {Data: []byte("30 1 0:1 / /cg rw - cgroup2 cgroup2 rw\n")},
		"cg/cpu.max":          {Data: []byte("150000 100000\n")},
		"cg/memory.max":       {Data: []byte("1048576000\n")},
		"cg/app/memory.max":   {Data: []byte("junk\n")},
	}}
}

func TestApply(t *testing.T) {
	const off = math.MaxInt64
	all, two := runtime.NumCPU(), min(runtime.NumCPU(), 2)
	for name, test := range map[string]struct {
		options []gotune.Option
		procs   int
		limit   int64
	}{
		"defaults": {[]gotune.Option{{}, gotune.WithLogger(nil), gotune.WithRounding(nil)}, two, 900 << 20},
		"down":     {[]gotune.Option{gotune.WithRounding(gotune.RoundDown), gotune.WithMemoryRatio(0.5)}, 1, 500 << 20},
		"minimum":  {[]gotune.Option{gotune.WithMinProcs(2), gotune.WithRounding(gotune.RoundDown), gotune.WithMemoryReserve(300 << 20)}, two, 700 << 20},
		"neither":  {[]gotune.Option{gotune.WithRounding(gotune.RoundDown), gotune.WithoutMaxProcs(), gotune.WithoutMemoryLimit()}, all, off},
	} {
		t.Run(name, func(t *testing.T) {
			contain(t)
			undo, err := gotune.Apply(test.options...)
			if procs, limit := runtime.GOMAXPROCS(0), debug.SetMemoryLimit(-1); err != nil || procs != test.procs || limit != test.limit {
				t.Errorf("got %d, %d, %v; want %d, %d", procs, limit, err, test.procs, test.limit)
			}
			undo()
			if limit := debug.SetMemoryLimit(-1); limit != off {
				t.Errorf("undo left a limit of %d", limit)
			}
		})
	}
}

func TestBadOptionsChangeNothing(t *testing.T) {
	contain(t)
	for _, option := range []gotune.Option{
		gotune.WithMinProcs(0), gotune.WithMemoryRatio(90), gotune.WithMemoryRatio(0), gotune.WithMemoryRatio(math.NaN()),
		gotune.WithMemoryReserve(-1), gotune.WithInterval(-1), gotune.WithGCTarget(3), gotune.WithGCTarget(math.NaN()), gotune.WithMemoryBudget(512),
	} {
		undo, err := gotune.Apply(option)
		_, readErr := gotune.Read(option)
		if err == nil || readErr == nil || debug.SetMemoryLimit(-1) != math.MaxInt64 {
			t.Errorf("errors %v and %v, limit %d", err, readErr, debug.SetMemoryLimit(-1))
		}
		undo()
	}
}

func TestRead(t *testing.T) {
	contain(t)
	r, err := gotune.Read(gotune.WithRounding(gotune.RoundDown))
	if err != nil || r.CPUQuota != 1.5 || r.CPUQuotaSource != "/cg/cpu.max" || r.Memory != 1000<<20 || len(r.Warnings) != 1 {
		t.Errorf("got %+v, %v", r, err)
	}
	if runtime.GOMAXPROCS(0) != runtime.NumCPU() || debug.SetMemoryLimit(-1) != math.MaxInt64 {
		t.Error("Read changed a setting")
	}
}

func TestEnviron(t *testing.T) {
	procs := fmt.Sprint("GOMAXPROCS=", min(runtime.NumCPU(), 2))
	const limit, half = "GOMEMLIMIT=943718400", "GOMEMLIMIT=524288000"
	for name, test := range map[string]struct {
		env    string
		option gotune.Option
		want   []string
	}{
		"a child may take over":       {want: []string{procs, limit, "GOTUNE_SET=" + procs + "," + limit}},
		"but not what an option made": {option: gotune.WithMemoryRatio(0.5), want: []string{procs, half, "GOTUNE_SET=" + procs}},
		"a variable reaches it too":   {env: "GOTUNE_MEMORY_RATIO=0.5", want: []string{procs, half, "GOTUNE_SET=" + procs + "," + half}},
		"the user's wins":             {env: "GOMAXPROCS=5", want: []string{limit, "GOTUNE_SET=" + limit}},
		"after gotune run": {
			env:  "GOMEMLIMIT=99MiB GOTUNE_SET=GOMEMLIMIT=99MiB,GOGC=400,task-memory=1048576000",
			want: []string{procs, limit, "GOTUNE_SET=" + procs + "," + limit + ",GOGC=400,task-memory=1048576000"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			contain(t)
			for _, entry := range strings.Fields(test.env) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			r, err := gotune.Read(test.option)
			if got := r.Environ(); err != nil || !slices.Equal(got, test.want) {
				t.Errorf("got %q, %v, want %q", got, err, test.want)
			}
		})
	}
}

func TestLogger(t *testing.T) {
	contain(t)
	var log strings.Builder
	undo, _ := gotune.Apply(gotune.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
	undo()
	for _, want := range []string{"level=WARN", "/cg/app/memory.max", "name=GOMEMLIMIT value=943718400 reason=/cg/memory.max"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("no %q in\n%s", want, &log)
		}
	}
}
