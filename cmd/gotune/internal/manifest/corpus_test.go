package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/golden"
)

// A sample is a container of a file in testdata/corpus.
type sample struct {
	file string
	// choice is the program's name, or after "=" a --name.
	choice string
	// reads is the container with its limits and the runtime's variables. A ? stands for unknown.
	reads string
	// refusal is a part of the error, if the edit must fail.
	refusal string
}

var corpus = []sample{
	{"web.yaml", "api", "deployment/shop/api/server 1500m 512Mi GOGC=150", ""},
	{"web.yaml", "=envoy", "deployment/shop/api/envoy 200m 128Mi", ""},
	{"operator.yaml", "manager", "deployment/widget-system/widget-controller-manager/manager 500m 128Mi", ""},
	{"downward.yaml", "", "daemonset/ingress/ingress 2500m 1000000000 GOMAXPROCS=3 GOMEMLIMIT=1000000000", ""},
	{"divisor.yaml", "", "statefulset/ingester/ingester 0 2Gi GOMEMLIMIT=1536MiB", ""},
	{"cronjob.yaml", "", "cronjob/nightly-report/report 0 0", ""},
	{"job.yaml", "", "job/reindex/reindex 0 0", ""},
	{"flow.yaml", "", "pod/probe/probe 1 512Mi GOGC=off", ""},
	{"jsonnet.json", "", "deployment/querier/querier 0 0 GOMAXPROCS=4", ""},
	{"list.yaml", "", "deployment/mailer/mailer 0 1288490189", ""},
	{"sidecars.yaml", "ledger", "deployment/ledger/main 1 300Mi GOGC=75", ""},
	{"sidecars.yaml", "shipper", "deployment/ledger/shipper 100m 64Mi", ""},
	{"anchors.yaml", "reader", "pod/pipeline/reader 1 512Mi GOGC=200", "shared through a YAML anchor, &env"},
	{"anchors.yaml", "writer", "pod/pipeline/writer 1 512Mi GOGC=200", "shared through a YAML anchor, &env"},
	{"anchors.yaml", "packer", "pod/pipeline/packer 1 512Mi GOGC=200", ""},
	{"configmap.yaml", "", "deployment/search/search 0 1Gi GOGC=80 GOMEMLIMIT=?", ""},
	{"podlevel.yaml", "", "pod/shared/cache 2 1Gi", ""},
	{"wrapper.yaml", "", "pod/importer/importer 0 0 GOGC=?", "the command sets GOGC"},
	{"helm.yaml", "", "", "is a template (line 4)"},
	{"jinja.yaml", "", "", "is a template (line 8)"},
	{"envsubst.yaml", "", "pod/preview/preview 0 ?", "filled in from $MEMORY"},
	{"overlay/kustomization.yaml", "", "", "holds no container"},
	{"overlay/patch.yaml", "", "deployment/cart/cart 2 1Gi", ""},
	{"compose-list.yaml", "api", "api 500m 512Mi GOGC=100", ""},
	{"compose-map.yaml", "", "gateway 1500m 1Gi GOGC=200 GOMAXPROCS=?", ""},
	{"compose-anchors.yaml", "scheduler", "scheduler 0 512Mi GOGC=120", ""},
	{"compose-anchors.yaml", "worker", "worker 0 512Mi GOGC=120", ""},
	{"compose-anchors.yaml", "janitor", "janitor 0 512Mi", "shared through a YAML anchor"},
	{"compose-extends.yaml", "base", "base 500m 400Mi GOGC=60", "would also reach chat"},
	{"compose-extends.yaml", "chat", "chat 500m 400Mi GOGC=60", ""},
	{"compose-extends.yaml", "remote", "remote 1500m 1Gi GOGC=200 GOMAXPROCS=?", ""},
	{"compose-variables.yaml", "=proxy", "proxy 0 0 GOGC=90 GOMEMLIMIT=?", ""},
	{"compose-variables.yaml", "sized", "sized 0 ?", "filled in from $LIMIT"},
	{"compose-flow.yaml", "", "edge 2 0 GOGC=30", ""},
	{"override/compose.yaml", "", "app 0 2Gi GOGC=50", "GOGC is also set elsewhere"},
	{"stages.Dockerfile", "", "1 ? ?", ""},
	{"continued.Dockerfile", "", "0 ? ? GOGC=50 GOMEMLIMIT=100MiB", ""},
	{"heredoc.Dockerfile", "", "1 ? ? GOGC=70", ""},
	{"windows.Dockerfile", "", "0 ? ? GOGC=?", ""},
}

func (s sample) String() string { return strings.TrimSpace(s.file + " " + s.choice) }

func (s sample) open(dir string) (*manifest.File, *manifest.Container, error) {
	f, err := manifest.Open(filepath.Join(dir, s.file))
	if err != nil {
		return nil, nil, err
	}
	choice := manifest.Choice{Program: s.choice}
	if name, isName := strings.CutPrefix(s.choice, "="); isName {
		choice = manifest.Choice{Name: name}
	}
	c, err := f.Pick(choice)
	return f, c, err
}

// answerFor sets two variables and, where the file can hold one, a memory limit.
func (s sample) answerFor(c *manifest.Container) manifest.Answer {
	a := manifest.Answer{Settings: space.Settings{"GOGC": "400", "GOMEMLIMIT": "200MiB"}, Before: manifest.Known(c.Limits)}
	if !strings.HasSuffix(s.file, "Dockerfile") {
		a.Limits = trial.Limits{Memory: 256 * space.MiB}
	}
	return a
}

// edit applies the answer to the sample in dir, and returns the diff.
func (s sample) edit(dir string) (string, error) {
	f, c, err := s.open(dir)
	if err != nil {
		return "", err
	}
	edited, notes, err := f.Apply(c, s.answerFor(c))
	if err != nil {
		return "", err
	}
	return manifest.Diff(f, edited) + strings.Join(append(notes, ""), "\n"), edited.Save()
}

func describe(c *manifest.Container) string {
	words := []string{c.String()}
	for _, r := range manifest.Resources {
		if words = append(words, r.Kubernetes(c.Limits[r].Value)); c.Limits[r].Unknown != "" {
			words[len(words)-1] = "?"
		}
	}
	for _, name := range []string{"GOGC", "GOMAXPROCS", "GOMEMLIMIT"} {
		if v := c.Variable(name, manifest.Known(c.Limits)); v.Unknown != "" {
			words = append(words, name+"=?")
		} else if v.Value != "" {
			words = append(words, name+"="+v.Value)
		}
	}
	return strings.Join(words, " ")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

func copyCorpus(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/corpus")))
	return dir
}

func TestCorpusIsRead(t *testing.T) {
	for _, s := range corpus {
		_, c, err := s.open("testdata/corpus")
		if s.reads == "" && err != nil && strings.Contains(err.Error(), s.refusal) {
			continue
		}
		if err != nil {
			t.Errorf("%s: %v", s, err)
		} else if got := describe(c); got != s.reads {
			t.Errorf("%s:\n got %s\nwant %s", s, got, s.reads)
		}
	}
}

// The corpus spells each of its secrets in one of these ways.
var secret = regexp.MustCompile(`hunter2|swordfish|c3dvcmRmaXNo`)

func TestCorpusIsEditedOrRefused(t *testing.T) {
	var all strings.Builder
	for _, s := range corpus {
		dir := copyCorpus(t)
		out, err := s.edit(dir)
		once := read(t, dir, s.file)
		switch {
		case s.refusal == "" && err == nil:
			if _, err := s.edit(dir); err != nil || read(t, dir, s.file) != once {
				t.Errorf("%s: a second edit changes it again, or fails: %v", s, err)
			}
		case s.refusal == "" || err == nil || !strings.Contains(err.Error(), s.refusal):
			t.Errorf("%s: got the error %v, want %q", s, err, s.refusal)
		case once != read(t, "testdata/corpus", s.file):
			t.Errorf("%s was refused, and has changed", s)
		default:
			out = hint.OneLine(err) + "\n"
		}
		fmt.Fprintf(&all, "==== %s\n%s", s, strings.ReplaceAll(out, dir+string(filepath.Separator), ""))
	}
	if found := secret.FindString(all.String()); found != "" {
		t.Errorf("the secret %s is shown", found)
	}
	golden.Check(t, "corpus.golden", all.String())
}

// However a file was saved, its edit is that of the clean file, saved in the same way.
func TestAFileKeepsTheWayItWasSaved(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf(text))
			check(t, err)
			return encoded
		}
	}
	ways := map[string]func(string) string{
		"CRLF":             crlf,
		"CR":               func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"BOM":              func(text string) string { return "\ufeff" + text },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"Ctrl-Z":           func(text string) string { return crlf(text) + "\x1a" },
	}
	dir := copyCorpus(t)
	for _, s := range corpus {
		if s.refusal != "" {
			continue
		}
		clean := read(t, "testdata/corpus", s.file)
		edit := func(text string) (string, error) {
			check(t, os.WriteFile(filepath.Join(dir, s.file), []byte(text), 0o666))
			_, err := s.edit(dir)
			return read(t, dir, s.file), err
		}
		want, err := edit(clean)
		check(t, err)
		for name, save := range ways {
			if got, err := edit(save(clean)); err != nil || got != save(want) {
				t.Errorf("%s with %s: %v\n%q", s, name, err, got)
			}
		}
		check(t, os.WriteFile(filepath.Join(dir, s.file), []byte(clean), 0o666))
	}
}
