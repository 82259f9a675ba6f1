package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/gobin"
	"github.com/gotune/gotune/internal/cgroup"
	"github.com/gotune/gotune/internal/ecsmeta"
	"github.com/gotune/gotune/internal/policy"
)

func TestLimitsOnECS(t *testing.T) {
	var requests atomic.Int32
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if strings.HasPrefix(r.URL.Path, "/gone") {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, `{"Limits": {"CPU": 0.125, "Memory": 40}}`)
	}))
	defer agent.Close()
	t.Setenv(ecsmeta.Variable, agent.URL)
	t.Setenv("GOMEMLIMIT", "")
	says := func(want string, args ...string) {
		t.Helper()
		var out strings.Builder
		if status := Main(args, &out, &out); status != 0 || !strings.Contains(out.String(), want) {
			t.Errorf("%q: status %d, and no %q in\n%s", args, status, want, &out)
		}
	}

	says(`"cpu_quota": null`, "limits", "--json", "--root", t.TempDir())
	if requests.Load() != 0 {
		t.Error("--root asked this machine's agent")
	}
	says(`"cpu_quota": 0.125`, "limits", "--json")
	says("GOMEMLIMIT=30MiB,task-cpus=0.125,task-memory=41943040", "run", "--print")
	t.Setenv(ecsmeta.Variable, agent.URL+"/gone")
	says("warning: ECS metadata", "limits")
}

func TestRunWarnsOfAGoTooOldForItsLimit(t *testing.T) {
	limits := cgroup.Limits{CPUQuota: 3, LeafQuota: 3, Memory: 1000 << 20, Affinity: cgroup.CPUList{Count: 8}}
	plan := planStart(limits, startRequest{build: gobin.Info{GoVersion: "go1.18.10"}}, func(string) string { return "" })
	if plan.set[0] != "GOMAXPROCS=3" || len(plan.warnings) != 1 || !strings.Contains(plan.warnings[0], "ignores GOMEMLIMIT") {
		t.Errorf("got %+v", plan)
	}
}

func TestRunSetsGOMAXPROCSWhereTheRuntimeMissesTheQuota(t *testing.T) {
	for _, test := range []struct {
		version  string
		misleads bool
		warnings []string
		want     bool
	}{
		{"go1.25.4", false, nil, false},
		{"go1.25.4", true, nil, true},
		{"go1.26.0", true, nil, false},
		{"go1.26.0", false, []string{"a bad line in mountinfo"}, true},
	} {
		limits := cgroup.Limits{CPUQuota: 3, LeafQuota: 3, MisleadsGo125: test.misleads, Warnings: test.warnings, Affinity: cgroup.CPUList{Count: 8}}
		plan := planStart(limits, startRequest{build: gobin.Info{GoVersion: test.version}}, func(string) string { return "" })
		if slices.Contains(plan.set, "GOMAXPROCS=3") != test.want {
			t.Errorf("%+v: got %q", test, plan.set)
		}
	}
}

func TestRunKeepsGOGCOffFromAGoTooOldForItsLimit(t *testing.T) {
	profile := &policy.Profile{Settings: map[string]string{"GOGC": "off", "GOMEMLIMIT": "400MiB"}}
	for version, refused := range map[string]bool{"go1.18.10": true, "go1.19": false, "": false} {
		if why := misfit(profile, cgroup.Limits{}, gobin.Info{GoVersion: version}, func(string) string { return "" }); (why != "") != refused {
			t.Errorf("%q: got %q", version, why)
		}
	}
}
