package doctor

import (
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/internal/cgroup"
)

func TestFindings(t *testing.T) {
	var (
		current  = gobin.Info{GoVersion: "go1.26.0"}
		oldLine  = gobin.Info{GoVersion: "go1.26.0", DefaultGODEBUG: "containermaxprocs=0,decoratemappings=0"}
		directed = gobin.Info{GoVersion: "go1.26.0", DefaultGODEBUG: "containermaxprocs=0,cryptocustomrand=1"}
		go124    = gobin.Info{GoVersion: "go1.24.9"}
		go118    = gobin.Info{GoVersion: "go1.18.10"}

		free             = cgroup.Limits{}
		leaf             = cgroup.Limits{CPUQuota: 1.5, LeafQuota: 1.5}
		docker           = cgroup.Limits{CPUQuota: 1.5, LeafQuota: 1.5, MisleadsGo125: true}
		wide             = cgroup.Limits{CPUQuota: 16, LeafQuota: 16}
		parent           = cgroup.Limits{CPUQuota: 2}
		checkMemoryLimit = cgroup.Limits{Memory: 1000 << 20}
		both             = cgroup.Limits{CPUQuota: 2, Memory: 1000 << 20}
	)
	for _, test := range []struct {
		build  gobin.Info
		linked gobin.Linked
		limits cgroup.Limits
		env    string
		want   string // codes; a note's is in brackets
		says   string
	}{
		{build: current, limits: free},
		{build: oldLine, limits: free},
		{build: current, limits: leaf},
		{build: current, limits: cgroup.Limits{CPUQuota: 0.1, LeafQuota: 0.1}},
		{build: current, limits: parent, env: "GOMAXPROCS=3"},
		{build: current, limits: parent, want: "gomaxprocs-above-quota", says: "parent cgroup"},
		{build: current, limits: leaf, env: "GOMAXPROCS=16 GOMAXPROCS=2", want: "gomaxprocs-above-quota", says: "set GOMAXPROCS=2"},
		{build: go124, limits: leaf, want: "gomaxprocs-above-quota", says: "before 1.25"},
		{build: gobin.Info{GoVersion: "go1.25.4"}, limits: leaf},
		{build: gobin.Info{GoVersion: "go1.25.4"}, limits: docker, want: "gomaxprocs-above-quota", says: "before 1.26"},
		{build: current, limits: docker},
		{build: go124, limits: leaf, env: "GOMAXPROCS=8 GOTUNE_SET=GOMAXPROCS=8", want: "gomaxprocs-above-quota", says: "restart"},
		{build: go124, limits: leaf, env: "GOMAXPROCS=8 GOTUNE_SET=GOMAXPROCS=8 GOTUNE_MIN_PROCS=8"},
		{build: go124, limits: leaf, env: "GOMAXPROCS=8 GOTUNE_SET=GOMAXPROCS=8,profile-live=0,profile-quota=1.5,profile-GOMAXPROCS=8"},
		{build: go124, limits: leaf, env: "GOMAXPROCS=8 GOTUNE_SET=GOMAXPROCS=8,profile-live=0,profile-quota=4,profile-GOMAXPROCS=8", want: "gomaxprocs-above-quota"},
		{build: current, limits: parent, linked: gobin.Linked{OwnMaxProcs: true}},
		{build: go124, limits: leaf, linked: gobin.Linked{MaxProcs: true}},
		{build: oldLine, limits: leaf, want: "gomaxprocs-above-quota old-go-line"},
		{build: oldLine, limits: wide, want: "(old-go-line)"},
		{build: oldLine, limits: leaf, env: "GODEBUG=containermaxprocs=1"},
		{build: oldLine, limits: leaf, env: "GOMAXPROCS=2"},
		{build: directed, limits: wide, want: "(container-default-off)", says: "directive"},
		{build: current, limits: wide, env: "GODEBUG=containermaxprocs=0", want: "(container-default-off)", says: "out of GODEBUG"},
		{build: current, limits: checkMemoryLimit, want: "no-gomemlimit", says: "GOMEMLIMIT=900MiB"},
		{build: current, limits: checkMemoryLimit, env: "GOMEMLIMIT=off", want: "no-gomemlimit"},
		{build: current, limits: cgroup.Limits{MemoryHigh: 1000 << 20}, want: "no-gomemlimit", says: "memory.high"},
		{build: current, limits: checkMemoryLimit, env: "GOMEMLIMIT=900MiB GOGC=off"},
		{build: current, limits: checkMemoryLimit, env: "GOMEMLIMIT=1048576000", want: "gomemlimit-too-high", says: "100%"},
		{build: current, limits: checkMemoryLimit, env: "GOMEMLIMIT=900", want: "gomemlimit-too-low"},
		{build: current, limits: checkMemoryLimit, linked: gobin.Linked{AutoMemLimit: true}},
		{build: current, limits: both, linked: gobin.Linked{Auto: true}, env: "GOGC=off"},
		{build: current, limits: both, linked: gobin.Linked{Auto: true}, env: "GOTUNE_AUTO=off", want: "gomaxprocs-above-quota no-gomemlimit"},
		{build: current, limits: both, linked: gobin.Linked{Apply: true}, env: "GOMEMLIMIT=2GiB", want: "gomemlimit-too-high"},
		{build: current, env: "GOMAXPROCS=1500m", want: "gomaxprocs-ignored", says: "write GOMAXPROCS=2"},
		{build: current, env: "GOGC=200%", want: "gogc-ignored", says: "write GOGC=200"},
		{build: current, env: "GOGC=OFF", want: "gogc-ignored", says: "write GOGC=off"},
		{build: current, env: "GOGC=0", want: "gogc-zero"},
		{build: current, env: "GOGC=off", want: "gc-off-no-limit"},
		{build: go118, limits: checkMemoryLimit, want: "(no-gomemlimit)"},
		{build: go118, env: "GOGC=off GOMEMLIMIT=1GiB", want: "gomemlimit-ignored gc-off-old-go"},

		// What the program's code may undo is no problem, and all else still is.
		{build: current, linked: gobin.Linked{SetsMemoryLimit: true}, env: "GOGC=off", want: "(unknown-setting)", says: "what starts a collection"},
		{build: current, linked: gobin.Linked{SetsGCPercent: true}, env: "GOGC=off", want: "(unknown-setting)"},
		{build: current, linked: gobin.Linked{Collects: true}, env: "GOGC=off", want: "(unknown-setting)"},
		{build: current, linked: gobin.Linked{Apply: true, MemoryOptions: true}, env: "GOGC=off", want: "(unknown-setting)"},
		{build: current, linked: gobin.Linked{Auto: true}, limits: cgroup.Limits{MemoryUnsure: true}, env: "GOGC=off", want: "(unknown-setting)"},
		{build: current, linked: gobin.Linked{Auto: true}, env: "GOGC=off", want: "gc-off-no-limit"},
		{build: current, linked: gobin.Linked{SetsMaxProcs: true}, env: "GOGC=off", want: "gc-off-no-limit"},
		{build: current, linked: gobin.Linked{SetsGCPercent: true}, env: "GOGC=0", want: "(unknown-setting)"},
		{build: current, linked: gobin.Linked{SetsGCPercent: true}, env: "GOGC=200%", want: "gogc-ignored", says: `"200%": write`},
		{build: current, linked: gobin.Linked{SetsMemoryLimit: true}, env: "GOMEMLIMIT=900", want: "(unknown-setting)"},
		{build: current, linked: gobin.Linked{SetsMemoryLimit: true}, limits: checkMemoryLimit, env: "GOMEMLIMIT=2GiB", want: "(unknown-setting)"},
		{build: current, linked: gobin.Linked{SetsMemoryLimit: true}, limits: both, want: "gomaxprocs-above-quota (unknown-setting)"},
		{build: oldLine, linked: gobin.Linked{SetsMaxProcs: true}, limits: both, want: "(unknown-setting) no-gomemlimit"},
		{build: current, linked: gobin.Linked{Unreadable: true}, limits: both, want: "(unknown-setting) (unknown-setting)"},
		{build: gobin.Info{GoVersion: "unknown"}, limits: both, env: "GOGC=off GOMEMLIMIT=1GiB"},
	} {
		test.limits.Affinity.Count = 16
		p := facts{test.build, test.linked, lookup(strings.ReplaceAll(test.env, " ", "\x00")), test.limits}.diagnose(Process{})
		var codes []string
		text := ""
		for _, f := range p.Findings {
			if f.Severity == Note {
				f.Code = "(" + f.Code + ")"
			}
			codes, text = append(codes, f.Code), text+f.Message+": "+f.Fix+"\n"
		}
		if got := strings.Join(codes, " "); got != test.want || !strings.Contains(text, test.says) {
			t.Errorf("%s with %q: got %q, want %q and %q in\n%s", test.build, test.env, got, test.want, test.says, text)
		}
	}
}

func TestWhatCannotBeSeenIsUnknown(t *testing.T) {
	const profile = "GOTUNE_SET=profile-live=0,profile-GOGC=400"
	auto := gobin.Linked{Auto: true}
	for _, test := range []struct {
		linked gobin.Linked
		limits cgroup.Limits
		noCPUs bool
		env    string
		want   string
	}{
		{},
		{linked: auto},
		{linked: gobin.Linked{Collects: true}},
		{linked: gobin.Linked{Unreadable: true}, env: "GOGC=50", want: "GOMAXPROCS GOMEMLIMIT GOGC"},
		{linked: gobin.Linked{SetsMaxProcs: true}, env: "GOMAXPROCS=2", want: "GOMAXPROCS"},
		{linked: gobin.Linked{SetsMemoryLimit: true}, want: "GOMEMLIMIT"},
		{linked: gobin.Linked{SetsGCPercent: true}, want: "GOGC"},
		{linked: auto, env: "GOTUNE_GC=adaptive", want: "GOMEMLIMIT GOGC"},
		{linked: auto, env: "GOTUNE_GC=adaptive GOGC=50 GOMEMLIMIT=1GiB"},
		{linked: gobin.Linked{Apply: true, Adaptive: true}, want: "GOMEMLIMIT GOGC"},
		{linked: gobin.Linked{Apply: true, Adaptive: true}, env: "GOTUNE_GC=off"},
		{linked: gobin.Linked{Apply: true, ProcsOptions: true}, want: "GOMAXPROCS"},
		{linked: gobin.Linked{AutoMemLimit: true, MemoryOptions: true}, want: "GOMEMLIMIT"},
		{linked: gobin.Linked{Auto: true, ReadsProfile: true}},
		{linked: gobin.Linked{Auto: true, ReadsProfile: true}, env: "GOTUNE_PROFILE=p", want: "GOMAXPROCS GOMEMLIMIT GOGC"},
		{linked: gobin.Linked{Auto: true, LoadsProfile: true}, env: "GOGC=50", want: "GOMAXPROCS GOMEMLIMIT"},
		{linked: auto, env: profile, want: "GOMAXPROCS GOMEMLIMIT GOGC"},
		{env: profile},
		{limits: cgroup.Limits{CPUQuotaUnsure: true, MemoryUnsure: true}, want: "GOMAXPROCS cpu_quota memory_limit"},
		{limits: cgroup.Limits{CPUQuotaUnsure: true}, env: "GOMAXPROCS=2", want: "cpu_quota"},
		{linked: auto, limits: cgroup.Limits{MemoryUnsure: true}, want: "GOMEMLIMIT memory_limit"},
		{linked: auto, env: "ECS_CONTAINER_METADATA_URI_V4=x", want: "GOMAXPROCS GOMEMLIMIT cpu_quota memory_limit"},
		{noCPUs: true, want: "GOMAXPROCS cpus"},
	} {
		if !test.noCPUs {
			test.limits.Affinity.Count = 16
		}
		getenv := lookup(strings.ReplaceAll(test.env, " ", "\x00"))
		p := facts{gobin.Info{GoVersion: "go1.26.0"}, test.linked, getenv, test.limits}.diagnose(Process{})
		var unknown []string
		for i, s := range []Setting{p.MaxProcs, p.MemoryLimit, p.GCPercent} {
			if s.Source == Unknown && s.Value == nil && s.Reason != "" {
				unknown = append(unknown, []string{"GOMAXPROCS", "GOMEMLIMIT", "GOGC"}[i])
			}
		}
		if got := strings.Join(append(unknown, p.Unknown...), " "); got != test.want {
			t.Errorf("%+v with %q: got %q, want %q", test.linked, test.env, got, test.want)
		}
	}
}

// guarded refuses to open process 40's binary.
type guarded struct{ fs.FS }

func (g guarded) Open(name string) (fs.File, error) {
	if name == "proc/40/exe" {
		return nil, fs.ErrPermission
	}
	return g.FS.Open(name)
}

func TestAll(t *testing.T) {
	self, _ := os.Executable()
	binary, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	fsys := fstest.MapFS{}
	for name, text := range map[string]string{
		"proc/self/mountinfo":        "30 1 0:1 / /cg rw - cgroup2 cgroup2 rw",
		"proc/10/exe":                string(binary),
		"proc/10/environ":            "TOKEN=hunter2\x00GODEBUG=hunter2=1\x00GOMEMLIMIT=90MiB\x00GOTUNE_ROUND=hunter2\x00",
		"proc/10/cmdline":            "server\x00--password=hunter2\x00",
		"proc/10/cgroup":             "0::/pod/app",
		"proc/10/status":             "Cpus_allowed_list:\t0-1",
		"proc/20/exe":                "#!/bin/sh",
		"proc/30/exe":                string(binary),
		"proc/30/environ":            "",
		"proc/40/comm":               "theirs",
		"cg/pod/cpu.max":             "100000 100000",
		"cg/pod/cpu.stat":            "nr_periods 10\nnr_throttled 4",
		"cg/pod/memory.max":          "209715200",
		"cg/pod/memory.events":       "oom_kill 3",
		"cg/pod/app/cpu.stat":        "nr_periods 0\nnr_throttled 0",
		"cg/pod/app/memory.events":   "oom_kill 0",
		"cg/pod/app/memory.pressure": "some avg10=0.00 avg60=50.00 avg300=0.00 total=1",
	} {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	report, err := All(guarded{fsys}, 30)
	if err != nil || len(report.Processes) != 1 || report.Unreadable != 1 || report.Problems() != 0 {
		t.Fatalf("got %+v, %v", report, err)
	}
	data, _ := json.Marshal(report)
	for _, want := range []string{
		`"throttled_share":0.4,"oom_kills":3,"cpu_pressure":null,"memory_pressure":0.5`, `"oom-kills"`, `"throttled"`, `"memory-pressure"`,
	} {
		if !strings.Contains(string(data), want) {
			t.Errorf("no %s in %s", want, data)
		}
	}
	if strings.Contains(string(data), "hunter2") {
		t.Errorf("the report gives away a secret: %s", data)
	}
	for pid, want := range map[int]string{20: "not a running Go program", 40: "permission denied", 50: "no process 50"} {
		if _, err := Examine(guarded{fsys}, pid); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("process %d: got %v, want %q", pid, err, want)
		}
	}
}
