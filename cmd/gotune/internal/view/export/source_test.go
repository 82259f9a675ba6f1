package export_test

import (
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/golden"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

func recommending(settings space.Settings) *record.Experiment {
	e := sample.Improved()
	e.Outcome.Candidate = settings
	return e
}

func TestSourceGolden(t *testing.T) {
	golden.Check(t, "go.golden", write(t, "go", sample.Improved()))
	golden.Check(t, "go-lower.golden", write(t, "go", recommending(space.Settings{space.GOGC: "50"})))
}

func TestSourceKeepsTextInComments(t *testing.T) {
	experiments := []*record.Experiment{sample.Improved(), recommending(space.Settings{space.GOGC: "50"})}
	for _, text := range append(sample.Texts(), "a\n//go:build ignore\nvar b = 1 '' ") {
		experiments = append(experiments, sample.Hostile(text))
	}
	for _, e := range experiments {
		source := write(t, "go", e)
		if formatted, err := format.Source([]byte(source)); err != nil || string(formatted) != source {
			t.Fatalf("gofmt would change it: %v\n%s", err, source)
		}
		file, err := parser.ParseFile(token.NewFileSet(), "", source, 0)
		if err != nil || len(file.Decls) != 2 || strings.Contains(source, "\n//go:") {
			t.Errorf("want only the imports and init: %v\n%s", err, source)
		}
	}
}

func TestSourceLeavesOutWhatSuitsOneMachine(t *testing.T) {
	e := recommending(space.Settings{space.GOGC: "400", space.GOMAXPROCS: "1", space.GOMEMLIMIT: "80MiB"})
	e.Outcome.OwnGOGC = true
	source, notes, err := try("go", e, export.Options{})
	_, code, _ := strings.Cut(source, "func init")
	if err != nil || strings.Contains(code, "GOMAXPROCS") || strings.Contains(code, "Limit") || !strings.Contains(code, "= 71 << 20, 100, 400") {
		t.Errorf("%v\n%s", err, source)
	}
	if !strings.Contains(notes, "leaves out GOMAXPROCS=1 GOMEMLIMIT=80MiB") || !strings.Contains(notes, "Take that call out") {
		t.Error(notes)
	}
}

func TestSourceWithNothingToShipIsRefused(t *testing.T) {
	over := func(gogc string, settings space.Settings) *record.Experiment {
		e := recommending(settings)
		e.Host.Runtime = space.Settings{space.GOGC: gogc}
		for i, k := range e.Plan.Knobs {
			if k.Name == space.GOGC {
				e.Plan.Knobs[i].Baseline = gogc
			}
		}
		return e
	}
	for name, e := range map[string]*record.Experiment{
		"no gain":             sample.Variants()["no-gain"],
		"only GOMAXPROCS":     recommending(space.Settings{space.GOMAXPROCS: "1"}),
		"the baseline's GOGC": over("400", space.Settings{space.GOMAXPROCS: "1"}),
		"a gain over GOGC=25": over("25", space.Settings{space.GOGC: "80"}),
		"no more room":        recommending(space.Settings{space.GOGC: "400", space.GOMEMLIMIT: "24MiB"}),
		"no bound":            recommending(space.Settings{space.GOGC: "off"}),
	} {
		if source, _, err := try("go", e, export.Options{}); source != "" || len(hint.Steps(err)) == 0 {
			t.Errorf("%s: %v\n%s", name, err, source)
		}
	}
}

// The file is built into testdata/shipped, which prints its GOGC and memory limit for each size of live heap.
func TestSourceInAProgram(t *testing.T) {
	toolchains := []string{"local"}
	if *consumers {
		toolchains = append(toolchains, "go1.22.12", "go1.27.5")
	}
	program, err := os.ReadFile("testdata/shipped/main.go")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"go.mod": "module shipped\ngo 1.22\n", "main.go": string(program), "tuned.go": write(t, "go", sample.Improved())} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, toolchain := range toolchains {
		build := exec.Command("go", "build")
		build.Dir, build.Env = dir, append(os.Environ(), "GOWORK=off", "GOTOOLCHAIN="+toolchain)
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", toolchain, err, out)
		}
		for _, c := range []struct{ env, steps, want string }{
			{"", "1 30 100 1", "400 200-299 100 400"},
			{"GOGC=50", "1 100", "50 50"},
			{"GOGC=100", "1", "100"},
			{"GOMEMLIMIT=1GiB", "1 limit", "400 1073741824"},
			{"GOMAXPROCS=3", "1 procs", "400 3"},
			{"", "set 1 100 restore 100", "700 700 100"},
		} {
			run := exec.Command(filepath.Join(dir, "shipped"), strings.Fields(c.steps)...)
			run.Env = strings.Fields(c.env + " HOME=" + dir)
			if out, err := run.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != c.want {
				t.Errorf("%s, %s %s: got %q, %v; want %q", toolchain, c.env, c.steps, out, err, c.want)
			}
		}
	}
}
