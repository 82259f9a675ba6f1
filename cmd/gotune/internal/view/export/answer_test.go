package export_test

import (
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

func TestAPatchHasTheBoundThatItsContainerMayLack(t *testing.T) {
	api := record.Container{Kind: "Deployment", Workload: "api", Name: "app"}
	for name, c := range map[string]struct {
		from   record.Container
		given  []string
		target string
		want   bool
	}{
		"the manifest's own": {from: api},
		"from --baseline":    {from: api, given: []string{space.GOMEMLIMIT}, want: true},
		"another workload":   {from: api, target: "worker/app", want: true},
		"from Compose":       {from: record.Container{Name: "app"}, want: true},
	} {
		e := recommending(space.Settings{space.GOGC: "off"})
		e.Host.Runtime, e.Plan.Knobs = space.Settings{space.GOMEMLIMIT: "400MiB"}, nil
		e.Plan.Manifest = &record.Manifest{Container: c.from, Variables: e.Host.Runtime, Given: c.given}
		patch, _, err := try("kubernetes", e, export.Options{Name: c.target})
		if err != nil || strings.Contains(patch, `value: "400MiB"`) != c.want {
			t.Errorf("%s: %v\n%s", name, err, patch)
		}
	}
}

func TestNoPatchReplacesTheContainers(t *testing.T) {
	_, _, err := try("kubernetes", recommending(space.Settings{space.GOGC: "400"}), export.Options{Name: "rollout/api/app"})
	if err == nil || !strings.Contains(hint.OneLine(err), "--into") {
		t.Error(err)
	}
}

func TestAnAnswerNamesWhatNoVariableCanSet(t *testing.T) {
	e := recommending(space.Settings{space.GOGC: "400", "BUF": "64", "limits.memory": "256MiB"})
	e.Plan.Target.Command = []string{"./indexer", "-buf={BUF}"}
	if a, _ := export.Answer(e, export.Options{}); a.Others.Line() != "BUF=64" || a.Settings.Line() != "GOGC=400" {
		t.Errorf("%+v", a)
	}
}
