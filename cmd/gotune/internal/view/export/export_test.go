package export_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"golang.org/x/perf/benchfmt"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/golden"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

var deployments = []string{"env", "dockerfile", "compose", "kubernetes", "systemd"}

func try(format string, e *record.Experiment, o export.Options) (text, notes string, err error) {
	f, err := export.Find(format)
	if err != nil {
		return "", "", err
	}
	var out strings.Builder
	said, err := f.Write(&out, e, o)
	return out.String(), strings.Join(said, "\n"), err
}

func write(t *testing.T, format string, e *record.Experiment) string {
	t.Helper()
	text, _, err := try(format, e, export.Options{Name: "api"})
	if err != nil {
		t.Fatalf("%s: %v", format, err)
	}
	return text
}

func TestGolden(t *testing.T) {
	for _, format := range append(deployments, "csv", "benchstat") {
		golden.Check(t, format+".golden", write(t, format, sample.Improved()))
	}
	golden.Check(t, "benchstat-cases.golden", write(t, "benchstat", sample.Variants()["benchmark"]))
}

func TestOnlyAProvedGainIsDeployed(t *testing.T) {
	setting := regexp.MustCompile(`(?m)^[^#\n]*(GOGC|512)`)
	for name, e := range sample.Variants() {
		proved := slices.Contains([]string{"improved", "rescued", "benchmark", "inputs"}, name)
		for _, format := range deployments {
			text, notes, err := try(format, e, export.Options{})
			if err != nil || setting.MatchString(text) != proved || strings.Contains(notes, "nothing to deploy") == proved {
				t.Errorf("%s as %s: %v\n%s\n%s", name, format, err, text, notes)
			}
			text, notes, err = try(format, e, export.Options{Candidate: true})
			if picked := name != "infeasible"; err != nil || setting.MatchString(text) != picked || strings.Contains(notes, "not recommended") != (picked && !proved) {
				t.Errorf("%s as %s with the candidate: %v\n%s\n%s", name, format, err, text, notes)
			}
		}
	}
}

func TestDeploymentIsWhatWasMeasured(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*record.Experiment)
		want   string
	}{
		"the baseline's variables": {func(e *record.Experiment) { e.Host.Runtime = space.Settings{space.GOMEMLIMIT: "400MiB"} }, `(?s)"GOGC".*"GOMEMLIMIT"\s+value: "400MiB"`},
		"a tuned limit":            {func(e *record.Experiment) { e.Outcome.Candidate[trial.MemoryLimit] = "192MiB" }, `(?s)Lower the memory request.*resources:\s+limits:\s+memory: "192Mi"\n$`},
		"no limit":                 {func(e *record.Experiment) { e.Plan.Limits = trial.Limits{} }, `(?s)allow at least 130 MiB.*valueFrom: null\n$`},
		"a request above the new limit": {func(e *record.Experiment) {
			e.Outcome.Candidate[trial.MemoryLimit] = "192MiB"
			e.Plan.Manifest = &record.Manifest{Requests: trial.Limits{CPUs: 1, Memory: 256 << 20}}
		}, `limits:\s+memory: "192Mi"\s+requests:\s+memory: "192Mi"\n$`},
		"a variable that the manifest has": {func(e *record.Experiment) {
			e.Host.Runtime = space.Settings{space.GOMEMLIMIT: "400MiB"}
			e.Plan.Manifest = &record.Manifest{Container: record.Container{Kind: "Deployment", Workload: "api", Name: "api"}, Variables: e.Host.Runtime}
		}, `env:\s+- name: "GOGC"\s+value: "400"\s+valueFrom: null\n$`},
		"an argument": {func(e *record.Experiment) {
			e.Plan.Target.Command[1], e.Outcome.Candidate["BUF"] = "{BUF}", "64"
		}, `(?s)# Also apply BUF=64.*env:\s+- name: "GOGC"`},
	} {
		e := sample.Improved()
		c.change(e)
		if text := write(t, "kubernetes", e); !regexp.MustCompile(c.want).MatchString(text) {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestPatchNamesItsWorkload(t *testing.T) {
	known := &record.Manifest{Container: record.Container{Kind: "CronJob", Namespace: "shop", Workload: "report", Name: "main", Init: true}}
	for _, c := range []struct {
		manifest   *record.Manifest
		name, want string
	}{
		{nil, "", `apps/v1 kind: Deployment metadata: name: "indexer" spec: template: spec: containers: - name: "indexer"`},
		{nil, "web/api", `Deployment metadata: name: "web" spec: template: spec: containers: - name: "api"`},
		{nil, "statefulset/shop/db/server", `StatefulSet metadata: name: "db" namespace: "shop" spec: template: spec: containers: - name: "server"`},
		{nil, "pod/api", `v1 kind: Pod metadata: name: "api" spec: containers: - name: "api"`},
		{known, "", `batch/v1 kind: CronJob metadata: name: "report" namespace: "shop" spec: jobTemplate: spec: template: spec: initContainers: - name: "main"`},
		{known, "other", `name: "report" namespace: "shop" spec: jobTemplate: spec: template: spec: containers: - name: "other"`},
	} {
		e := sample.Improved()
		e.Plan.Manifest = c.manifest
		if text, _, err := try("kubernetes", e, export.Options{Name: c.name}); !strings.Contains(strings.Join(strings.Fields(text), " "), c.want) {
			t.Errorf("%q: %v\n%s", c.name, err, text)
		}
	}
}

func TestEnvNamesTheLimitsThatItLacks(t *testing.T) {
	e := sample.Improved()
	e.Outcome.Candidate[trial.MemoryLimit] = "192MiB"
	if _, notes, err := try("env", e, export.Options{}); err != nil || !strings.Contains(notes, "192") {
		t.Errorf("%v: %s", err, notes)
	}
}

func TestComposeNamesTheLimitThatItLifts(t *testing.T) {
	for key, limits := range map[string]trial.Limits{"cpus": {Memory: 512 << 20}, "mem_limit": {CPUs: 1}} {
		e := sample.Improved()
		e.Plan.Limits = limits
		if text, notes, _ := try("compose", e, export.Options{}); !strings.Contains(text, " "+key+": 0\n") || !strings.Contains(notes, "base file's "+key) {
			t.Errorf("%s\n%s", text, notes)
		}
	}
}

func TestRefusals(t *testing.T) {
	e := sample.Improved()
	e.Outcome.Candidate["a b\nRUN c"] = "1"
	for _, format := range []string{"env", "dockerfile", "kubernetes", "systemd", "profile"} {
		if text, _, err := try(format, e, export.Options{}); text != "" || len(hint.Steps(err)) == 0 {
			t.Errorf("%s took a bad name: %v\n%s", format, err, text)
		}
	}
	if _, err := export.Find("kubernets"); !hint.IsUsage(err) || !strings.Contains(fmt.Sprint(hint.Steps(err)), "did you mean kubernetes?") {
		t.Error(err, hint.Steps(err))
	}
}

func TestJSONHoldsEverything(t *testing.T) {
	for _, text := range sample.Texts() {
		var got struct {
			Verdict    string
			Experiment *record.Experiment
		}
		e := sample.Hostile(text)
		out := write(t, "json", e)
		if err := json.Unmarshal([]byte(out), &got); err != nil || got.Verdict != "improved" || !reflect.DeepEqual(got.Experiment, e) {
			t.Errorf("%q does not come back: %v", text, err)
		}
		if shell.Printable(out) != out {
			t.Errorf("%q could drive a terminal", text)
		}
	}
}

// The programs that read each format have their say in consumers_test.go. These checks need none of them.
func TestHostileText(t *testing.T) {
	for i, text := range sample.Texts() {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			e := sample.Hostile(text)
			for format, path := range map[string]string{"compose": "$.services.api.environment.MODE", "kubernetes": "$.spec.template.spec.containers[0].env[1].value"} {
				var got any
				query, _ := yaml.PathString(path)
				if err := query.Read(strings.NewReader(write(t, format, e)), &got); err != nil || got != strings.ReplaceAll(text, "$", "$$") {
					t.Errorf("%s: %q, %v", format, got, err)
				}
			}
			for format, lines := range map[string]string{
				"systemd":    `\[X-Variables\]\n(\w+="([^"\\\n]|\\.)*"\n){1,2}GOTUNE_DROP_IN='\n((\[Service\]|#|\w*Environment\w*=|ExecStartPre=-|CPU|Memory)[^'\n]*\n)+#[^'\n]*'\n`,
				"dockerfile": `(ENV \w+="([^"$\\\n]|\\.)*"\n){2}`,
			} {
				out, _, err := try(format, e, export.Options{})
				if refused := format == "dockerfile" && strings.ContainsAny(text, "\n\x1b"); (err != nil) != refused ||
					!refused && !regexp.MustCompile(`^(#[^\\\n]*\n)+`+lines+`$`).MatchString(out) {
					t.Errorf("%s: %v\n%s", format, err, out)
				}
			}
			for _, format := range append(deployments, "csv", "benchstat") {
				if out, _, _ := try(format, e, export.Options{}); shell.Printable(out) != out {
					t.Errorf("%s could drive a terminal: %q", format, out)
				}
			}
			checkCSV(t, write(t, "csv", e), len(e.Runs))
			checkBenchmarks(t, write(t, "benchstat", e))
		})
	}
}

func checkCSV(t *testing.T, text string, runs int) {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || len(rows) != runs+1 {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	formula := regexp.MustCompile(`(^|[;\t\n])\s*[-=+@]`)
	for _, cell := range slices.Concat(rows...) {
		if formula.MatchString(cell) {
			t.Errorf("a formula: %q", cell)
		}
	}
}

func checkBenchmarks(t *testing.T, text string) {
	sides := map[string]int{}
	for r := benchfmt.NewReader(strings.NewReader(text), "export"); r.Scan(); {
		switch line := r.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Error(line)
		case *benchfmt.Result:
			sides[line.GetConfig("settings")]++
		}
	}
	if !reflect.DeepEqual(sides, map[string]int{"baseline": 8, "candidate": 8}) {
		t.Errorf("results: %v", sides)
	}
}

func TestBenchstatDisagreementIsSaid(t *testing.T) {
	e := sample.Improved()
	if _, notes, _ := try("benchstat", e, export.Options{}); strings.Contains(notes, "benchstat will") {
		t.Error(notes)
	}
	for _, r := range e.Confirmation() {
		r.Result.Metrics[trial.Time] *= float64(r.Pair) // a drift that leaves each pair's ratio as it is
	}
	if _, notes, _ := try("benchstat", e, export.Options{}); !strings.Contains(notes, "benchstat will see no difference") {
		t.Error(notes)
	}
}

func TestCSVMarksFormulasAsText(t *testing.T) {
	for text, want := range map[string]string{
		"=A1": "'=A1", "+A1": "'+A1", "-A1": "'-A1", "@A1": "'@A1", "＝A1": "'＝A1", " =" + "A1": " '=A1",
		"a;=A1": "a;'=A1", `a;"=A1`: `a;"'=A1`, "-1+2": "'-1+2", "-Inf": "'-Inf",
		"-1.5e-3": "-1.5e-3", "a=b": "a=b",
	} {
		e := sample.Until(sample.Improved(), 1)
		e.Runs[0].Result.Reason = text
		rows, err := csv.NewReader(strings.NewReader(write(t, "csv", e))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		if got := rows[1][slices.Index(rows[0], "reason")]; got != want {
			t.Errorf("%q is written as %q, want %q", text, got, want)
		}
	}
}

func TestCSVRefusesTooManyColumns(t *testing.T) {
	e := sample.Improved()
	for i := range 1000 {
		e.Runs[0].Result.Metrics[strconv.Itoa(i)] = 1
	}
	if text, _, err := try("csv", e, export.Options{}); err == nil || text != "" {
		t.Errorf("got %d bytes, and the error %v", len(text), err)
	}
}

func TestSystemdExpandsNothingInAValue(t *testing.T) {
	const want = `Environment="MODE=%%h\x5cn\""`
	if text := write(t, "systemd", sample.Hostile(`%h\n"`)); !strings.Contains(text, want) {
		t.Errorf("want %s in:\n%s", want, text)
	}
}

func TestAMaskedSecretIsNotDeployed(t *testing.T) {
	e := sample.Improved()
	e.Outcome.Candidate["DSN"] = "db://u:" + redact.Mask + "@host"
	if text, notes, err := try("env", e, export.Options{}); err != nil || text != "GOGC=400\n" || !strings.Contains(notes, "Also set DSN=") {
		t.Errorf("%v\n%s\n%s", err, text, notes)
	}
}
