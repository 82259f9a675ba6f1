package export_test

import (
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

var consumers = flag.Bool("consumers", false, "give each export to the program that it is for; .ci/steps/40-exports installs them")

// consume runs a bash script among these files, and returns what it prints. None of the programs needs a daemon
// or a cluster.
func consume(t *testing.T, script string, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var stderr strings.Builder
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LC_ALL=C.UTF-8"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%v", script, err, &stderr, files)
	}
	return string(out)
}

func needConsumers(t *testing.T) {
	if !*consumers {
		t.Skip("needs -consumers")
	}
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return v
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("\n got %q\nwant %q", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// eachText runs f on an experiment whose candidate is GOGC=400 and MODE=text.
func eachText(t *testing.T, f func(t *testing.T, e *record.Experiment, text string)) {
	for i, text := range sample.Texts() {
		t.Run(strconv.Itoa(i), func(t *testing.T) { f(t, sample.Hostile(text), text) })
	}
}

func TestShell(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		needConsumers(t)
	}
	eachText(t, func(t *testing.T, e *record.Experiment, text string) {
		out := consume(t, `set -a; . ./env; printenv GOGC MODE; ls`, map[string]string{"env": write(t, "env", e)})
		same(t, out, "400\n"+text+"\nenv\n")
	})
}

func TestBuildah(t *testing.T) {
	needConsumers(t)
	eachText(t, func(t *testing.T, e *record.Experiment, text string) {
		lines, _, err := try("dockerfile", e, export.Options{})
		if err != nil && strings.ContainsAny(text, "\n\r") {
			return // no Dockerfile can hold it
		}
		image := decode[struct {
			OCIv1 struct{ Config struct{ Env []string } }
		}](t, consume(t, `b="buildah --root $PWD/root --runroot $PWD/run --storage-driver vfs"
			$b build --isolation chroot --pull-never -t sample . >&2; $b inspect --type image sample`, map[string]string{"Dockerfile": "FROM scratch\n" + lines}))
		same(t, slices.DeleteFunc(image.OCIv1.Config.Env, func(s string) bool { return strings.HasPrefix(s, "PATH=") }), []string{"GOGC=400", "MODE=" + text})
	})
}

func TestCompose(t *testing.T) {
	needConsumers(t)
	service := func(t *testing.T, e *record.Experiment) any {
		return decode[struct {
			Services map[string]struct {
				Environment map[string]string
				Deploy      struct {
					Resources struct{ Limits map[string]any }
				}
			}
		}](t, consume(t, "docker-compose -p sample -f base.yaml -f gotune.yaml config --format json", map[string]string{
			"base.yaml": `services: {api: {image: api, environment: [GOGC=50, KEEP=1]}}`, "gotune.yaml": write(t, "compose", e),
		})).Services["api"]
	}
	eachText(t, func(t *testing.T, e *record.Experiment, text string) {
		// Compose fills in variables, and then escapes again what it prints.
		same(t, service(t, e), "{map[GOGC:400 KEEP:1 MODE:"+strings.ReplaceAll(text, "$", "$$")+"] {{map[cpus:1.5 memory:536870912]}}}")
	})
	same(t, service(t, sample.Variants()["no-gain"]), "{map[GOGC:50 KEEP:1] {{map[]}}}")
}

func TestComposeTakesEitherSpellingOfLimits(t *testing.T) {
	needConsumers(t)
	const (
		short = "cpus: 2, mem_limit: 1g"
		long  = `deploy: {resources: {limits: {cpus: "2", memory: 1g, pids: 9}, reservations: {memory: 64m}}}`
	)
	both, cpus, memory := trial.Limits{CPUs: 1.5, Memory: 512 << 20}, trial.Limits{CPUs: 1.5}, trial.Limits{Memory: 512 << 20}
	for _, c := range []struct {
		base   string
		limits trial.Limits
		want   string // cpus, mem_limit, memswap_limit, cpu_quota, and the limits under deploy
	}{
		{short + ", memswap_limit: 2g", both, "{1.5 536870912 536870912 0 {{map[cpus:1.5 memory:536870912]}}}"},
		{"cpu_quota: 50000", both, "{1.5 536870912 536870912 0 {{map[cpus:1.5 memory:536870912]}}}"},
		{long, both, "{1.5 536870912 536870912 0 {{map[cpus:1.5 memory:536870912 pids:9]}}}"},
		{short + ", " + long, both, "{1.5 536870912 536870912 0 {{map[cpus:1.5 memory:536870912 pids:9]}}}"},
		{short, cpus, "{1.5   0 {{map[cpus:1.5]}}}"},
		{long, cpus, "{1.5   0 {{map[cpus:1.5 memory:1073741824 pids:9]}}}"},
		{short, memory, "{0 536870912 536870912 0 {{map[memory:536870912]}}}"},
		{long, memory, "{0 536870912 536870912 0 {{map[cpus:2 memory:536870912 pids:9]}}}"},
		{short, trial.Limits{}, "{2 1073741824  0 {{map[]}}}"},
	} {
		e := sample.Improved()
		e.Plan.Limits = c.limits
		same(t, decode[struct {
			Services map[string]struct {
				CPUs   float64
				Memory string `json:"mem_limit"`
				Swap   string `json:"memswap_limit"`
				Quota  int    `json:"cpu_quota"`
				Deploy struct {
					Resources struct{ Limits map[string]any }
				}
			}
		}](t, consume(t, "docker-compose -p sample -f base.yaml -f gotune.yaml config --format json", map[string]string{
			"base.yaml": "services: {api: {image: api, " + c.base + "}}", "gotune.yaml": write(t, "compose", e),
		})).Services["api"], c.want)
	}
}

func TestKubectl(t *testing.T) {
	needConsumers(t)
	containers := func(t *testing.T, e *record.Experiment) any {
		return decode[any](t, consume(t, "kubectl patch --local -f api.yaml --patch-file patch.yaml -o jsonpath={.spec.template.spec.containers}", map[string]string{
			"patch.yaml": write(t, "kubernetes", e),
			"api.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec: {template: {spec: {containers: [
  {name: api, env: [{name: GOGC, valueFrom: {configMapKeyRef: {name: go, key: gc}}}, {name: KEEP, value: "1"}]},
  {name: proxy}]}}}`,
		}))
	}
	eachText(t, func(t *testing.T, e *record.Experiment, text string) {
		// It is the kubelet that turns $$ into $, and to the API server null is absent.
		same(t, containers(t, e), "[map[env:[map[name:GOGC value:400] map[name:MODE value:"+strings.ReplaceAll(text, "$", "$$")+" valueFrom:<nil>] map[name:KEEP value:1]] name:api] map[name:proxy]]")
	})
	same(t, containers(t, sample.Variants()["no-gain"]),
		"[map[env:[map[name:GOGC valueFrom:map[configMapKeyRef:map[key:gc name:go]]] map[name:KEEP value:1]] name:api] map[name:proxy]]")
}

// Both tools must change what was decided, and leave the requests and the other limit alone.
func TestPatchSuitsKubectlAndKustomize(t *testing.T) {
	needConsumers(t)
	const (
		workload = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec: {template: {spec: {containers: [{name: proxy}, {name: server,
  env: [{name: GOGC, valueFrom: {configMapKeyRef: {name: go, key: gc}}}, {name: GOMAXPROCS, value: "8"}, {name: KEEP, value: "1"}],
  resources: {limits: {cpu: 1500m, memory: 512Mi}, requests: {cpu: 100m, memory: 64Mi}}}]}}}`
		show = ` | jq -cS '.spec.template.spec.containers | del(.. | nulls) | sort_by(.name) | .[1].env |= sort_by(.name)'`
		want = `[{"name":"proxy"},{"env":[%s],"name":"server","resources":{"limits":{"cpu":"1500m","memory":"%s"},"requests":{"cpu":"100m","memory":"64Mi"}}}]` + "\n"
	)
	tuned := sample.Improved()
	maps.Copy(tuned.Outcome.Candidate, map[string]string{"GOMAXPROCS": "", "GOMEMLIMIT": "150MiB", trial.MemoryLimit: "192MiB"})
	for e, want := range map[*record.Experiment]string{
		tuned: fmt.Sprintf(want, `{"name":"GOGC","value":"400"},{"name":"GOMEMLIMIT","value":"150MiB"},{"name":"KEEP","value":"1"}`, "192Mi"),
		sample.Variants()["no-gain"]: fmt.Sprintf(want,
			`{"name":"GOGC","valueFrom":{"configMapKeyRef":{"key":"gc","name":"go"}}},{"name":"GOMAXPROCS","value":"8"},{"name":"KEEP","value":"1"}`, "512Mi"),
	} {
		patch, _, err := try("kubernetes", e, export.Options{Name: "statefulset/shop/db/server"})
		same(t, err, nil)
		files := map[string]string{"db.yaml": workload, "patch.yaml": patch, "kustomization.yaml": "resources: [db.yaml]\npatches: [{path: patch.yaml}]\n"}
		same(t, consume(t, "kubectl patch --local -f db.yaml --patch-file patch.yaml -o json"+show, files), want)
		same(t, consume(t, "kustomize build . | kubectl label --local -f - a=b -o json"+show, files), want)
	}
}

func TestSystemd(t *testing.T) {
	needConsumers(t)
	eachText(t, func(t *testing.T, e *record.Experiment, text string) {
		// The first call prints whatever it does not like, and the second the unit as it was understood.
		out := consume(t, `systemd-analyze verify ./api.service 2>&1; echo end; SYSTEMD_LOG_LEVEL=debug systemd-analyze verify ./api.service`, map[string]string{
			"api.service": "[Unit]\nDefaultDependencies=no\n[Service]\nExecStart=/bin/true\n", "api.service.d/zz-gotune.conf": write(t, "systemd", e),
		})
		for _, want := range []string{"Environment: GOGC=400\n", "Environment: MODE=" + text + "\n", "CPUQuotaPerSecSec: 1.500000s\n", "MemoryMax: 536870912", "MemorySwapMax: 0\n"} {
			if !strings.Contains(out, want) || !strings.HasPrefix(out, "end\n") || strings.Count(out, "Command Line:") != 3 {
				t.Fatalf("no %q, or a complaint, in:\n%s", want, out)
			}
		}
	})
}

func TestSpreadsheet(t *testing.T) {
	needConsumers(t)
	sheet := func(t *testing.T, text string) string {
		return consume(t, "ssconvert -T Gnumeric_XmlIO:sax:0 runs.csv fd://1", map[string]string{"runs.csv": text})
	}
	// Only a formula's cell has no type.
	formula, number := regexp.MustCompile(`<gnm:Cell Row="\d+" Col="\d+"( ExprID="\d+")?>`), regexp.MustCompile(`ValueType="40">115343360<`)
	if !formula.MatchString(sheet(t, "a,b\n1,=1+1\n")) {
		t.Fatal("a formula would not be noticed")
	}
	eachText(t, func(t *testing.T, e *record.Experiment, _ string) {
		if out := sheet(t, write(t, "csv", e)); formula.MatchString(out) || len(number.FindAllString(out, -1)) != 10 {
			t.Errorf("a formula, or numbers that are none:\n%s", out)
		}
	})
}

func TestJQ(t *testing.T) {
	needConsumers(t)
	eachText(t, func(t *testing.T, e *record.Experiment, text string) {
		same(t, consume(t, `jq -r '.settings.MODE, (.experiment.runs | length)' e.json`, map[string]string{"e.json": write(t, "json", e)}), text+"\n33\n")
	})
}

func TestBenchstat(t *testing.T) {
	needConsumers(t)
	for _, name := range []string{"improved", "benchmark", "no-gain", "inconclusive"} {
		e := sample.Variants()[name]
		out := consume(t, "benchstat -format csv -col settings -filter .unit:sec/op bench.txt", map[string]string{"bench.txt": write(t, "benchstat", e)})
		reader := csv.NewReader(strings.NewReader(out))
		reader.FieldsPerRecord = -1
		rows, err := reader.ReadAll()
		rows = slices.DeleteFunc(rows, func(row []string) bool { return !strings.HasSuffix(row[len(row)-1], "n=8") })
		if err != nil || len(rows) == 0 {
			t.Fatalf("%s: %v\n%s", name, err, out)
		}
		for _, row := range rows {
			change := row[len(row)-2]
			percent, _ := strconv.ParseFloat(strings.TrimSuffix(change, "%"), 64)
			if gain := e.Outcome.Verdict == record.Improved; (change != "~") != gain || gain && math.Abs(1+percent/100-e.Outcome.Ratio.Estimate) > 0.02 {
				t.Errorf("%s has the ratio %v, and benchstat says:\n%s", name, e.Outcome.Ratio, out)
			}
		}
	}
}
