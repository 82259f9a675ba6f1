package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// draft reads text as the file gotune.yaml in the present folder, and then flags given as
// name=value.
func draft(text string, flags ...string) (*Draft, error) {
	d, err := New(record.Plan{}, false)
	if err == nil {
		err = os.WriteFile(DefaultFile, []byte(text), 0o600)
	}
	if err == nil {
		err = d.Read(DefaultFile)
	}
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		if err == nil && name == "--" {
			err = d.SetCommand(strings.Fields(value), true)
		} else if err == nil {
			err = d.Set(Options[slices.IndexFunc(Options, func(o Option) bool { return o.Name == name })], value)
		}
	}
	if err == nil {
		err = d.Finish()
	}
	return d, err
}

func plan(t *testing.T, text string, flags ...string) record.Plan {
	t.Helper()
	d, err := draft(text, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return d.Plan
}

const usual = `command: ./app --name 'café au lait' {MODE}
knobs:
  GOGC: [100, off]
  MODE: {values: [yes, no], baseline: no}
  Größe des Puffers: 1..32:log
limits:
  cpus: 1.5
  memory: 512Mi
same_output: false
metrics:
  débit: '(\d+) rows'
maximize: débit
runs: 20
seed: 1
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	want := plan(t, usual)
	if got := fmt.Sprintf("%q %v %v", want.Target.Command, want.Knobs, want.Limits.Memory); got !=
		`["./app" "--name" "café au lait" "{MODE}"] [GOGC=100,off MODE=yes,no Größe des Puffers=1..32:log] 536870912` {
		t.Fatalf("got %s", got)
	}
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(usual)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	forms := []string{"\ufeff" + usual, string(wide), "%YAML 1.2\n---\n" + usual + "...\n", "x-base: &base {runs: 5, seed: 1}\n<<: *base\n" + strings.Replace(usual, "seed: 1\n", "", 1)}
	for _, pair := range [][2]string{
		{"\n", "\r\n"}, {"20", `"20"`}, {"20", "20.0"}, {"100", "'100'"}, {"512Mi", "512MiB"}, {"512Mi", "512 MiB"}, {"1.5", "1500m"},
		{"false", "no"}, {"false", "Off"}, {"maximize: dé", "maximize: de\u0301"}, {"off", "!!str off"},
	} {
		forms = append(forms, strings.ReplaceAll(usual, pair[0], pair[1]))
	}
	for _, form := range forms {
		if got := plan(t, form); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave\n%+v, want\n%+v", form, got, want)
		}
	}
}

func aliasBomb(levels, width int) string {
	text := "x-0: &a0 [x]\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), width))
	}
	return text
}

func TestErrorsHaveTheirPosition(t *testing.T) {
	t.Chdir(t.TempDir())
	const app, served = "command: app\n", "command: app\nservice:\n  url: http://127.0.0.1:1/\n"
	for _, c := range [][2]string{
		{app + "knbos: {}", `gotune.yaml:2:1: there is no key named "knbos"|did you mean knobs?`},
		{app + "limits:\n  memroy: 1Gi", `gotune.yaml:3:3: there is no key named "memroy"|did you mean memory?`},
		{app + "rate: 5", "gotune.yaml:2:1: the key rate does not belong here|indent it under 'service:'"},
		{app + "knobs:\n  A: {value: [1]}", "gotune.yaml:3:7: |did you mean values?"},
		{app + "knobs:\n  GOGC: [100, OFF]", `gotune.yaml:3:15: "OFF" is not a usable GOGC`},
		{app + "knobs:\n  GOGC:", "gotune.yaml:3:3: the knob GOGC has no values"},
		{app + "knobs:\n  A: {values: [1], apply: set}", "gotune.yaml:3:3: gotune could not set A back"},
		{app + "knobs:\n  A: {values: [1], rebuild: yes}", "gotune.yaml:3:3: A needs a rebuild"},
		{app + "knobs:\n  limits.cpu: [1]", "gotune.yaml:3:3: there is no limit named limits.cpu"},
		{app + "build: go build -o {binary}", "gotune.yaml:2:8: the build writes {binary}, but the command does not run it"},
		{app + "limits: {memory: 512m}", "gotune.yaml:2:18: |ambiguous"},
		{app + "limits: {enforce: wach}", "gotune.yaml:2:19: |did you mean watch?"},
		{app + "limits:\n  memory:\n  cpus: 1", "gotune.yaml:3:3: memory has no value|take the key out"},
		{app + "limits: {memory: ''}", "gotune.yaml:2:18: |is not a number"},
		{app + "require:\nlimits:\ncheck: ~", "gotune.yaml:4:1: check has no value"},
		{"build:\u00a0go build\n# then\n" + app, "line 1 has a no-break space"},
		{app + "runs: 1,000", "gotune.yaml:2:7: |ambiguous"},
		{app + "runs: [1]", "gotune.yaml:2:7: runs takes a single value, not a list"},
		{app + "runs: 1\nruns: 2", "gotune.yaml:3:1: |keep one"},
		{app + "minimize: tme", `gotune.yaml:2:11: there is no metric named "tme"|did you mean time?`},
		{app + "minimize: cpu\nmaximize: rss", "gotune.yaml:3:11: an experiment has one objective"},
		{app + "minimize: cost", "gotune.yaml:2:11: the cost is that of the limits"},
		{app + "require:\n  - rss<1Gi", "gotune.yaml:3:5: a constraint needs"},
		{app + "metrics:\n  a: '\\d+'", "gotune.yaml:3:6: the pattern of a has no group"},
		{app + "metrics:\n  a: {json: 'b..c'}", "gotune.yaml:3:13: this is not a path"},
		{app + "limits:\n\tcpus: 1", "gotune.yaml:3:|no tabs"},
		{app + "project: caf\xe9", "gotune.yaml:2:13: this is not text in UTF-8"},
		{app + "---\n" + app, "gotune.yaml:3:|a second document"},
		{app + "service: {rate: 5}", "gotune.yaml:2:17: this is for a service, which needs a URL"},
		{served + "  headers: {A: '${GOTUNE_UNSET}'}", "gotune.yaml:4:16: the variable GOTUNE_UNSET is not set"},
		{served + "metrics: {p99: {json: p99, unit: MiB}}", "gotune.yaml:4:34: MiB is not a unit of p99"},
		{served + "  load: wrk {url}\n  rate: 5", "gotune.yaml:5:9: this is for gotune's own load"},
		{served + "  rate: 5\nmaximize: throughput", "gotune.yaml:4:9: at a fixed rate"},
		{served + "  ready: healthz", "gotune.yaml:4:10: ready takes a path"},
		{served + "  body: '@none'", "cannot read the body"},
		{"command: app | tee log", "gotune.yaml:1:10: no shell reads the command"},
		{"command: app 'x", "gotune.yaml:1:10: the command ends inside quotes"},
		{"command: [app, {N}]", "gotune.yaml:1:|put quotes around"},
		{"# nothing", "gotune.yaml:1:1: the file is empty"},
		{app + strings.Repeat("# padding\n", 30000), "larger than the 256KiB allowed"},
		{"a: " + strings.Repeat("[", 50000), "nested more than the 32 levels"},
		{strings.Repeat("- ", 50000), "nested more than the 32 levels"},
		{aliasBomb(9, 1), "gotune.yaml:10:11: aliases go more than the 8 levels deep"},
		{aliasBomb(6, 9), "more than the 20000 values"},
		{"a: &a [*a]", "gotune.yaml:1:8: no anchor &a"},
	} {
		_, err := draft(c[0])
		got := fmt.Sprint(err, hint.Steps(err))
		for structuredKey := range strings.SplitSeq(c[1], "|") {
			if !strings.Contains(got, structuredKey) {
				t.Errorf("%.80q: got %s, want %s", c[0], got, c[1])
			}
		}
	}
}

func TestFlagsOverrideTheFile(t *testing.T) {
	t.Chdir(t.TempDir())
	p := plan(t, usual+"require: [rss<=1GiB, time<=2s]", "runs=9", "knob=MODE=a,b", "knob=N=1,2", "minimize=cpu", "require=rss<=2GiB", "memory=1Gi", "--=other")
	got := fmt.Sprint(p.Runs, p.Knobs, p.Knobs.Baseline(), p.Objective, p.Constraints, p.Limits.Memory, p.Limits.CPUs, p.Target.Command)
	if want := "9 [GOGC=100,off MODE=a,b Größe des Puffers=1..32:log N=1,2] map[MODE:no] {cpu false} [time<=2.00s rss<=2.00GiB] 1073741824 1.5 [other]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestServiceDefaults(t *testing.T) {
	t.Chdir(t.TempDir())
	for flags, want := range map[string]string{
		"rate=700":                        "{cpu/request false} [p99<=1.1x errors<=1x] false 9m0s [] 0",
		"rate=max runs=9":                 "{throughput true} [p99<=1.1x errors<=1x] true 0s [] 0",
		"maximize=throughput":             "{throughput true} [p99<=1.1x errors<=1x] true 9m0s [] 0",
		"minimize=p99 require=errors<=1%": "{p99 false} [errors<=1.00%] false 9m0s [] 0",
		"load=wrk metric=requests=(.*)":   "{cpu/request false} [] false 0s [] 0",
		"knob=limits.cpus=500m..2 knob=limits.memory=1Gi,256Mi memory=512Mi require=p99<=20ms": "{cost false} [p99<=20.0ms errors<=1x] false 9m0s [GOGC GOMAXPROCS GOMEMLIMIT] 62",
	} {
		p := plan(t, "command: app\nservice: {url: 'http://127.0.0.1:1'}", strings.Fields(flags)...)
		if got := fmt.Sprint(p.Objective, p.Constraints, p.Target.Service.ClosedLoop, p.Budget, p.Automatic, p.Limits.Cost()); got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
}

const studio = `import:
  optimizer.go:
    exclude_knobs: [GOMAX.*]
  optimizer.linux:
domain:
  common:
    knobs:
      BATCH:
        options: {min: 10, max: 30, step: 10}
        default: 20
        description: rows at a time
    metrics:
      rate [ops/s]: {kind: file, path: /tmp/rate}
      shell.size: {sample_script: cat size, aggregated: false}
      left out: {sample_script: date}
    include_metrics: [shell.*, proc.*]
    plugins: [libshellplugin.so, libprocplugin.so]
    target: "rate [ops/s]:min"
global_settings:
  min_samples_per_config: 4
  min_baseline_samples: "5"
  project_guid: 0123-4567
  min_samples_per_confg: 9
`

func TestOptimizerStudio(t *testing.T) {
	t.Chdir(t.TempDir())
	d, err := draft(studio, "--=./workload.sh")
	if err != nil {
		t.Fatal(err)
	}
	p := d.Plan
	got := fmt.Sprint(p.Automatic, p.Knobs, p.Knobs.Baseline(), p.Target.Metrics, p.Objective, p.Repeats, p.BaselineRuns, " ", p.Project)
	if want := "[GOGC] [BATCH=10,20,30] map[BATCH:20] [{rate [ops/s]   /tmp/rate  } {shell.size    cat size }] {rate [ops/s] false} 4 5 0123-4567"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	named := []string{"4:3: gotune cannot honour the import optimizer.linux", "libprocplugin.so", "23:3: gotune cannot honour the key min_samples_per_confg", "proc.* in include_metrics"}
	for i, want := range named {
		if len(d.Warnings) != len(named) || !strings.Contains(d.Warnings[i], want) {
			t.Fatalf("no warning with %q in %q", want, d.Warnings)
		}
	}
	for target, want := range map[string]string{
		"shell.size": "{shell.size true}", "duration": "{time false}", "duration:min": "{time false}", "{name: shell.size, goal: min}": "{shell.size false}",
		"performance": `gotune.yaml:18:13: there is no metric named "performance"`, "shell.size:mix": `no goal named "mix"`, "{name: r, expression: a / b}": "cannot honour a target",
	} {
		d, err := draft(strings.Replace(studio, `"rate [ops/s]:min"`, target, 1), "--=./workload.sh")
		if err == nil && fmt.Sprint(d.Plan.Objective) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want %s", target, d.Plan.Objective, err, want)
		}
	}
	if _, err := draft("import:\n  optimizer.gcc.7-1-0:\n", "--=make"); err == nil || !strings.Contains(err.Error(), "2:3: gotune cannot honour the import optimizer.gcc") {
		t.Errorf("got %v", err)
	}
}

func TestStarterReadsBack(t *testing.T) {
	t.Chdir(t.TempDir())
	command := []string{"./my app", "-addr", ":{port}", "null", "-", "#é\"\\", "", "a,b", "010"}
	var text bytes.Buffer
	if err := WriteStarter(&text, "", command, "http://127.0.0.1:{port}/?a=1&b=#"); err != nil {
		t.Fatal(err)
	}
	if p := plan(t, text.String()); !slices.Equal(p.Target.Command, command) || p.Target.Service.URL != "http://127.0.0.1:{port}/?a=1&b=#" {
		t.Errorf("got %q and %s", p.Target.Command, p.Target.Service.URL)
	}
	// What its comments suggest must work once the marks are taken off.
	var lines []string
	for line := range strings.Lines(text.String()) {
		bare := strings.TrimPrefix(line, "# ")
		if key, _, _ := strings.Cut(bare, ":"); strings.HasPrefix(bare, "  ") || slices.Contains(keysOf(""), key) && !slices.Contains([]string{"build", "bench", "package", "build_flags"}, key) {
			lines = append(lines, bare)
		}
	}
	if p := plan(t, strings.Join(lines, "")); p.Target.Service.Rate != 500 || len(p.Knobs) != 3 || p.Target.Teardown == "" || !p.Target.Defines("hits") {
		t.Errorf("got %+v", p)
	}
}

func TestPublishedFiles(t *testing.T) {
	published, err := os.ReadFile(filepath.Join("../../../..", "docs", "gotune.schema.json"))
	var got, want any
	current, _ := json.Marshal(Schema())
	if err != nil || json.Unmarshal(published, &got) != nil || json.Unmarshal(current, &want) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the schema is out of date (%v): go run ./cmd/gotune init --schema > docs/gotune.schema.json", err)
	}
	d, _ := New(record.Plan{}, false)
	if err := d.Read(filepath.Join("../../../..", "examples", "service", DefaultFile)); err != nil {
		t.Fatal(err)
	}
	if err := d.Finish(); err != nil || d.Plan.Objective.Metric != trial.CPUPerRequest || filepath.Base(d.Plan.Target.Dir) != "service" {
		t.Errorf("the example gives %+v, %v", d.Plan, err)
	}
}

func FuzzFile(f *testing.F) {
	for _, text := range []string{usual, studio, aliasBomb(2, 2), "? [a]\n: b\n<<: [1]", "service: {url: 'http://a', headers: [{a: b}]}\nknobs: {limits.cpus: 1..2}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, _ := New(record.Plan{}, false)
		err := d.read("f", text)
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("an error with no place: %v", err)
		}
		if d.service.BodyFile, d.service.TargetsFile = "", ""; err == nil && d.SetCommand([]string{"app"}, true) == nil && d.Finish() == nil {
			if _, err := json.Marshal(d.Plan); err != nil {
				t.Error(err)
			}
		}
	})
}

func FuzzCommandLine(f *testing.F) {
	for _, text := range []string{`./app 'a b' "c\"d" e\ f ''`, "a \\\n b", "a | b", `"\$x`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words, err := splitWords(text)
		if err != nil {
			return
		}
		var quoted []string
		for _, word := range words {
			quoted = append(quoted, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
		}
		if again, err := splitWords(strings.Join(quoted, " ")); err != nil || !slices.Equal(again, words) {
			t.Errorf("%q gave %q, and then %q, %v", text, words, again, err)
		}
	})
}

func FuzzFlag(f *testing.F) {
	for i := range Options {
		f.Add(uint8(i), "1.5")
		f.Add(uint8(i), "limits.cpus=500m..2:log")
	}
	f.Fuzz(func(t *testing.T, i uint8, text string) {
		o := Options[int(i)%len(Options)]
		d, _ := New(record.Plan{}, true)
		if err := d.Set(o, text); err != nil && !strings.HasPrefix(err.Error(), "--"+o.Name+": ") {
			t.Errorf("an error that names no flag: %v", err)
		} else if _, unstorable := json.Marshal([]any{d.Plan, d.service}); err == nil && unstorable != nil {
			t.Errorf("--%s %q: %v", o.Name, text, unstorable)
		}
	})
}

func TestAnEmptyLimitGetsAWarning(t *testing.T) {
	t.Chdir(t.TempDir())
	d, err := draft(usual, "memory=")
	if err != nil || d.Plan.Limits.Memory != 512<<20 || !strings.Contains(fmt.Sprint(d.Warnings), "--memory is empty") {
		t.Errorf("%v, with the limits %+v and the warnings %q", err, d.Plan.Limits, d.Warnings)
	}
}

func TestNoBreakSpacesGetAWarning(t *testing.T) {
	t.Chdir(t.TempDir())
	d, err := draft("command: app -n\u00a05\nprepare: rm\u00a0cache")
	if got := fmt.Sprint(d.Warnings); err != nil || !strings.Contains(got, "gotune.yaml:1:10: the line has a no-break") || !strings.Contains(got, "gotune.yaml:2:10: ") {
		t.Error(err, got)
	}
}
