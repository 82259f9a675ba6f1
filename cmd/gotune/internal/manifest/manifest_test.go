package manifest_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

type settings = space.Settings

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// apply edits a file's only container, and returns the notes.
func apply(path string, a manifest.Answer) (string, error) {
	f, err := manifest.Open(path)
	if err != nil {
		return "", err
	}
	edited, notes, err := f.Apply(f.Containers[len(f.Containers)-1], a)
	if err != nil {
		return "", err
	}
	return strings.Join(notes, "\n"), edited.Save()
}

func pod(fields string) string {
	return "kind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: app, image: app, " + fields + "}]}\n"
}

func TestAnAnswerFitsOnlyItsConditions(t *testing.T) {
	const limited = "resources: {limits: {cpu: 1, memory: 512Mi}}"
	gogc, proved := settings{"GOGC": "400"}, trial.Limits{CPUs: 1, Memory: 512 * space.MiB}
	smaller, larger := trial.Limits{Memory: 256 * space.MiB}, trial.Limits{Memory: space.GiB}
	type answer = manifest.Answer
	for name, c := range map[string]struct {
		fields string
		answer answer
		// want is a part of the edited file, and says one of the notes. With no want, says is a part of the error.
		want, says string
	}{
		"the same limits":       {limited, answer{Settings: gogc, Before: proved}, `value: "400"`, ""},
		"another spelling":      {"resources: {limits: {cpu: 1000m, memory: 0.5Gi}}", answer{Settings: gogc, Before: proved}, "cpu: 1000m, memory: 0.5Gi", ""},
		"less memory":           {"resources: {limits: {cpu: 1, memory: 512M}}", answer{Settings: gogc, Before: proved}, "", "proved with a memory limit of 512Mi"},
		"more CPUs":             {"resources: {limits: {cpu: 2, memory: 512Mi}}", answer{Settings: gogc, Before: proved}, "", "a limit of 2 CPUs"},
		"no limits in the file": {"env: []", answer{Settings: gogc, Before: proved}, "", "no CPU limit"},
		"no limits in the runs": {limited, answer{Settings: gogc}, "", "proved with no CPU limit"},
		"the machine's limits":  {limited, answer{Settings: gogc, Machine: proved}, `"400"`, ""},
		"a smaller machine":     {limited, answer{Settings: gogc, Before: proved, Machine: smaller}, "", "with a memory limit of 256Mi"},
		"tuned from another":    {limited, answer{Limits: smaller, Before: trial.Limits{CPUs: 1, Memory: space.GiB}}, "", "limit of 1Gi"},
		"a request stays": {"resources: {limits: {memory: 256Mi}, requests: {memory: 256Mi}}", answer{Limits: larger, Before: smaller},
			"limits: {memory: 1Gi}, requests: {memory: 256Mi}", "Guaranteed"},
		"the heap's bound is missing": {"env: []", answer{Settings: settings{"GOGC": "off"}, Beside: settings{"GOMEMLIMIT": "400MiB"}}, "", "there is no GOMEMLIMIT"},
		"a higher GOGC":               {"env: [{name: GOGC, value: '800'}]", answer{Limits: smaller, Beside: settings{"GOGC": ""}}, "", "there is GOGC=800"},
		"the default GOGC":            {"env: [{name: GOGC, value: '100'}]", answer{Limits: smaller, Beside: settings{"GOGC": ""}}, "256Mi", "no memory request"},
		"another GOMAXPROCS":          {"env: [{name: GOMAXPROCS, value: '1'}]", answer{Settings: gogc, Beside: settings{"GOMAXPROCS": ""}}, "'1'", "has GOMAXPROCS=1"},
		"a program's own limit":       {"env: []", answer{Settings: gogc, Beside: settings{"GOMEMLIMIT": "400MiB"}, Advised: true}, `"400"`, ""},
		"a reference that agrees": {"resources: {limits: {memory: 256Mi}}, env: [{name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}]",
			answer{Settings: settings{"GOMEMLIMIT": "256MiB"}, Before: smaller}, "valueFrom", ""},
		"a limit that the user gave": {"resources: {limits: {memory: $MEMORY}}", answer{Settings: gogc, Before: smaller, From: record.Container{Name: "app"}},
			"$MEMORY", "Check that pod/web/app runs with a memory limit of 256Mi"},
		"a dollar": {"env: []", answer{Settings: settings{"MODE": "$(GOGC)"}}, `"$$(GOGC)"`, ""},
	} {
		path := write(t, t.TempDir(), "pod.yaml", pod(c.fields))
		notes, err := apply(path, c.answer)
		switch got := read(t, path); {
		case c.want == "" && (!errors.Is(err, manifest.ErrOtherConditions) || !strings.Contains(err.Error(), c.says) || got != pod(c.fields)):
			t.Errorf("%s: got %v, want a refusal with %q\n%s", name, err, c.says, got)
		case c.want != "" && (err != nil || !strings.Contains(got, c.want) || !strings.Contains(notes, c.says) || c.says == "" && notes != ""):
			t.Errorf("%s: %v\n%s\n%s", name, err, notes, got)
		}
	}
}

func TestAVariableIsTakenOut(t *testing.T) {
	for before, want := range map[string]string{
		pod("env: [{name: GOGC, value: '1'}, {name: A}, {name: GOGC, value: '2'}]"):                  pod("env: [{name: A}]"),
		"services:\n  a:\n    image: a\n    environment:\n      - GOGC=1\n    init: true":            "services:\n  a:\n    image: a\n    init: true",
		"kind: Pod\nspec:\n  containers:\n  - name: a\n":                                             "kind: Pod\nspec:\n  containers:\n  - name: a\n    env:\n    - name: GOGC\n      $patch: delete\n",
		"FROM a\nENV GOGC=1 A=2\nENV GOGC=3\nENV B=4 \\\n  GOGC=5\nCMD a\n":                          "FROM a\nENV A=2\nENV B=4\nCMD a\n",
		"FROM a AS b\nENV GOGC=1\nFROM b\n":                                                          "",
		"x: &x {GOGC: 1, A: 2}\nservices:\n  a:\n    image: a\n    environment: {<<: *x, GOGC: 2}\n": "",
		"services:\n  b: {image: b, environment: [GOGC=1]}\n  a: {extends: b, environment: []}":      "",
	} {
		path := write(t, t.TempDir(), "file", before)
		_, err := apply(path, manifest.Answer{Settings: settings{"GOGC": ""}, From: record.Container{Name: "a"}})
		if got := read(t, path); want == "" && (err == nil || got != before) || want != "" && got != want {
			t.Errorf("%v\n%s\nbecame\n%s", err, before, got)
		}
	}
}

func TestComposeLimitsKeepTheirSpelling(t *testing.T) {
	for before, want := range map[string]string{
		"cpus: 2":                              "cpus: 0.5",
		"cpu_quota: 100000, cpu_period: 50000": "cpu_quota: 25000, cpu_period: 50000",
		"cpus: 2, deploy: {resources: {limits: {cpus: '2'}, reservations: {cpus: '1'}}}": "cpus: 0.5, deploy: {resources: {limits: {cpus: '0.5'}, reservations: {cpus: '0.5'}}}",
		"deploy: {replicas: 2}": `deploy: {replicas: 2, resources: {limits: {cpus: "0.5"}}}`,
	} {
		const file = "services: {a: {image: a, %s}}"
		path := write(t, t.TempDir(), "stack.yaml", fmt.Sprintf(file, before))
		_, err := apply(path, manifest.Answer{Before: trial.Limits{CPUs: 2}, Limits: trial.Limits{CPUs: 0.5}})
		if got := read(t, path); got != fmt.Sprintf(file, want) {
			t.Errorf("%v\n%s", err, got)
		}
	}
}

func TestPickNeverGuesses(t *testing.T) {
	for _, c := range []struct {
		file   string
		choice manifest.Choice
		want   string
	}{
		{"web.yaml", manifest.Choice{Program: "unrelated"}, "deployment/shop/api/server, deployment/shop/api/envoy"},
		{"web.yaml", manifest.Choice{Name: "api"}, "2 containers"},
		{"web.yaml", manifest.Choice{Name: "api", Program: "server"}, "deployment/shop/api/server"},
		{"web.yaml", manifest.Choice{Name: "Deployment/api/envoy", Program: "server"}, "deployment/shop/api/envoy"},
		{"web.yaml", manifest.Choice{Name: "envoy/api"}, "no container named"},
		{"web.yaml", manifest.Choice{Program: "server", Earlier: record.Container{Workload: "api", Name: "envoy"}}, "deployment/shop/api/envoy"},
		{"sidecars.yaml", manifest.Choice{Name: "migrate"}, "deployment/ledger/migrate"},
		{"sidecars.yaml", manifest.Choice{Program: "unrelated"}, "2 containers"},
		{"compose-list.yaml", manifest.Choice{Program: "unrelated"}, "api, db"},
		{"stages.Dockerfile", manifest.Choice{Name: "build"}, "build"},
	} {
		got, err := manifest.Read(filepath.Join("testdata/corpus", c.file), c.choice)
		if err == nil && got.String() != c.want || err != nil && (!strings.Contains(c.want, " ") || !strings.Contains(hint.OneLine(err), c.want)) {
			t.Errorf("%s with %+v: got %v, %v", c.file, c.choice, got, err)
		}
	}
}

func TestPickAmongTheUsersOfOneImage(t *testing.T) {
	const stages = "FROM golang AS shop\nFROM a AS api\nCMD [\"/shop\", \"serve\"]\nFROM a AS mail\nCMD [\"/mail\"]\n"
	shop := manifest.Choice{Program: "shop"}
	for _, c := range []struct {
		text   string
		choice manifest.Choice
		want   string // or "" for a question
	}{
		{"kind: Pod\nspec: {initContainers: [{name: migrate, image: x, command: [/shop, up]}], containers: [{name: web, image: x}]}", shop, "pod/web"},
		{"services: {migrate: {build: ., command: ./shop up}, web: {build: .}}", shop, ""},
		{"services: {shop: {image: shop, command: serve}, worker: {image: shop, command: work}}", shop, ""},
		{"services: {shop: {build: shop}, web: {build: web}}", shop, "shop"},
		{stages, shop, ""},
		{stages, manifest.Choice{Program: "mail"}, "mail"},
		{stages, manifest.Choice{Program: "shop", Earlier: record.Container{Name: "api"}}, "api"},
		{stages, manifest.Choice{Earlier: record.Container{Name: "shop"}}, "mail"},
	} {
		got, err := manifest.Read(write(t, t.TempDir(), "file", c.text), c.choice)
		if err == nil && got.String() != c.want || err != nil && (c.want != "" || !strings.Contains(hint.OneLine(err), "--name")) {
			t.Errorf("%s with %+v: got %v, %v", c.text, c.choice, got, err)
		}
	}
}

func TestComposeLimitsThatAreEasyToMiss(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "docker-compose.override.yml", "services: {a: {mem_limit: 256m}}")
	c, err := manifest.Read(write(t, dir, "compose.yaml", "services: {a: {image: a, mem_limit: 1g, cpuset: 0-1}}"), manifest.Choice{})
	check(t, err)
	if c.Limits[manifest.Memory].Value != 256*space.MiB || c.CheckLimit(manifest.CPU) == nil {
		t.Errorf("%+v", c.Limits)
	}
}

func TestAnUnprovedEditIsRefused(t *testing.T) {
	text, gogc := pod("resources: {limits: {memory: $MEMORY}}"), settings{"GOGC": "400"}
	for want, a := range map[string]manifest.Answer{
		"# and apply CACHE=64": {Settings: gogc, Others: settings{"CACHE": "64"}, From: record.Container{Name: "app"}},
		"limit is unknown":     {Settings: gogc, From: record.Container{Workload: "worker", Name: "app"}},
	} {
		path := write(t, t.TempDir(), "pod.yaml", text)
		if _, err := apply(path, a); err == nil || !strings.Contains(hint.OneLine(err), want) || read(t, path) != text {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	for text, want := range map[string]string{
		"":                                      "holds no container",
		"kind: Service\n":                       "holds no container",
		"services:\n\ta:\n\t\timage: a\n":       "YAML takes no tabs",
		"```yaml\nservices: {}\n```\n":          "Markdown",
		"a: b\n---\nservices: {a: 1, a: 2}":     "file:3: mapping key",
		"services: {a: {image: \"hunter2}}":     "file:1:",
		"services: {a: *b}":                     "no anchor",
		"services: caf\xe9":                     "not text in UTF-8",
		"services: {}\n" + bomb:                 "aliases written out",
		"services: " + strings.Repeat("[", 1e4): "nested",
		pod("env: {GOGC: 1}"):                   "env must be a list",
		pod("resources: {limits: [1]}"):         "resources.limits must be a map",
		"FROM a\nENV A=\"hunter2\n":             "file:2: a quote is not closed",
		"FROM a\nRUN <<EOF\nENV A=1\n":          "has no end",
		"FROM a\nRUN b \\\n":                    "is continued",
		"FROM a\n{{ if .b }}\n":                 "is a template",
		"#@ load('x')\n" + pod("env: []"):       "is a template",
	} {
		_, err := manifest.Read(write(t, t.TempDir(), "file", text), manifest.Choice{})
		if err == nil || !strings.Contains(hint.OneLine(err), want) || len(hint.Steps(err)) == 0 || secret.MatchString(hint.OneLine(err)) {
			t.Errorf("%.80q: got %v %q, want %q", text, err, hint.Steps(err), want)
		}
	}
}

func TestASecretIsNoBaseline(t *testing.T) {
	path := write(t, t.TempDir(), "pod.yaml", "kind: Secret\nmetadata: {name: s}\nstringData: {GOGC: '70'}\n---\n"+pod(`env: [
  {name: GOGC, valueFrom: {secretKeyRef: {name: s, key: GOGC}}}, {name: DB_PASSWORD, value: hunter2},
  {name: DSN, value: "db://u:hunter2@host"}, {name: OPTIONS, value: "$(DB_PASSWORD)"}]`))
	c, err := manifest.Read(path, manifest.Choice{})
	check(t, err)
	for _, name := range []string{"GOGC", "DB_PASSWORD", "DSN", "OPTIONS"} {
		if v := c.Variable(name, trial.Limits{}); v.Value != "" || v.Unknown == "" || secret.MatchString(v.Unknown) {
			t.Errorf("%s is %+v", name, v)
		}
	}
}

func TestSave(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs modes and links")
	}
	dir, a := t.TempDir(), manifest.Answer{Settings: settings{"GOGC": "400"}}
	path, link := write(t, dir, "real/pod.yaml", pod("env: []")), filepath.Join(dir, "link.yaml")
	check(t, os.Symlink("real/pod.yaml", link))

	check(t, os.Chmod(path, 0o440))
	if _, err := apply(link, a); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("a read-only file: %v", err)
	}

	check(t, os.Chmod(path, 0o750))
	f, err := manifest.Open(link)
	check(t, err)
	edited, _, err := f.Apply(f.Containers[0], a)
	check(t, err)
	write(t, dir, "real/pod.yaml", pod("tty: true"))
	if err := edited.Save(); err == nil || read(t, path) != pod("tty: true") {
		t.Errorf("another's change was overwritten: %v", err)
	}

	_, err = apply(link, a)
	check(t, err)
	info, err := os.Stat(path)
	check(t, err)
	left, _ := os.ReadDir(filepath.Dir(path))
	if _, err := os.Readlink(link); err != nil || info.Mode() != 0o750 || !strings.Contains(read(t, path), "GOGC") || len(left) != 1 {
		t.Errorf("link: %v, mode %v, files %v", err, info.Mode(), left)
	}
}

func TestFolderFindsEachWorkloadsOwnManifest(t *testing.T) {
	dir := t.TempDir()
	workload := func(path, meta, image string) {
		write(t, dir, path, fmt.Sprintf("kind: Deployment\nmetadata: {%s}\nspec: {template: {spec: {containers: [{name: app%s}]}}}\n", meta, image))
	}
	const whole = ", image: a, resources: {}"
	workload("plain.yaml", "name: plain", whole)
	workload(".git/plain.yaml", "name: plain", whole)
	workload("a/api.yml", "name: api, namespace: shop", whole)
	workload("b/api.yml", "name: api, namespace: test", whole)
	workload("base/cart.yaml", "name: cart", whole)
	workload("prod/cart.yaml", "name: cart", "")
	write(t, dir, "prod/kustomization.yaml", "namespace: shop\nresources: [../base]\npatches: [{path: cart.yaml}]\n")
	workload("base/pay.yaml", "name: pay, namespace: shop", whole)
	workload("live/pay.yaml", "name: pay", "")
	write(t, dir, "chart/pod.yaml", "name: {{ .Values.name }}\n")
	write(t, dir, "values.json", "[1]")

	for _, c := range []struct{ namespace, kind, workload, want string }{
		{"shop", "Deployment", "plain", "plain.yaml"},
		{"shop", "", "api", "a/api.yml"},
		{"shop", "Deployment", "cart", "prod/cart.yaml"},
		{"test", "Deployment", "cart", "several manifests"},
		{"shop", "Deployment", "pay", "several manifests"},
		{"", "Deployment", "api", "several manifests"},
		{"other", "Deployment", "api", "no manifest"},
		{"shop", "StatefulSet", "api", "no manifest"},
	} {
		folder, err := manifest.OpenFolder(dir)
		check(t, err)
		if len(folder.Skipped) != 1 || !errors.Is(folder.Skipped[0], manifest.ErrTemplate) {
			t.Fatal(folder.Skipped)
		}
		want := record.Container{Namespace: c.namespace, Kind: c.kind, Workload: c.workload, Name: "app"}
		place, err := folder.Find(want)
		if err == nil {
			_, err = folder.Apply(place, manifest.Answer{Settings: settings{"GOGC": "400"}, From: want})
		}
		got := fmt.Sprint(err)
		for i, f := range folder.Files {
			if !f.Equal(folder.Edited[i]) {
				got += filepath.ToSlash(f.Path)
			}
		}
		if !strings.Contains(got, c.want) || strings.Contains(c.want, ".") != (err == nil) {
			t.Errorf("%s: got %s, want %s", want, got, c.want)
		}
	}
}

func TestADiffShowsNoCommandsArguments(t *testing.T) {
	for name, text := range map[string]string{
		"pod.yaml":     pod("env: [], command: [sh, -c, 'mysql -phunter2'], args: [-phunter2]"),
		"compose.yaml": "services:\n  app:\n    image: app\n    command: |\n      app -a hunter2\n    environment:\n      A: b\n    entrypoint:\n      - app\n      - hunter2\n",
		"Dockerfile":   "FROM scratch\nRUN mysql \\\n  -phunter2\nENV GOGC=100\nCMD [\"/app\",\"hunter2\"]\n",
	} {
		f, err := manifest.Open(write(t, t.TempDir(), name, text))
		check(t, err)
		edited, _, err := f.Apply(f.Containers[0], manifest.Answer{Settings: settings{"GOGC": "400"}})
		check(t, err)
		if diff := manifest.Diff(f, edited); secret.MatchString(diff) || !strings.Contains(diff, "400") {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAStageWithNoNameIsCalledOne(t *testing.T) {
	path := write(t, t.TempDir(), "Dockerfile", "FROM golang\nFROM scratch\n")
	notes, err := apply(path, manifest.Answer{Settings: settings{"GOGC": "400"}, Before: trial.Limits{Memory: space.GiB}})
	if want := "Check that the image of stage 1 runs with a memory limit of 1Gi"; err != nil || !strings.Contains(notes, want) {
		t.Errorf("got %q, %v; want %q", notes, err, want)
	}
}
