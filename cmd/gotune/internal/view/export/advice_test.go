package export_test

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

func TestEveryFormatCallsAdviceAPrediction(t *testing.T) {
	e := sample.Advice(3, "")
	for _, f := range export.Formats() {
		out, notes, err := try(f.Name, e, export.Options{Workload: "api-1"})
		if f.Name == "env" { // it can hold no comment
			out += notes
		}
		if err != nil || !strings.Contains(out, "predict") || f.ForDeployment() && !strings.Contains(out, "300") && f.Name != "go" {
			t.Errorf("%s: %v\n%s", f.Name, err, out)
		}
		if text := strings.ReplaceAll(out, "not a measurement", ""); strings.Contains(text, "trials") || strings.Contains(text, "measured") {
			t.Errorf("%s speaks of a measurement:\n%s", f.Name, out)
		}
		if !f.ForDeployment() {
			continue
		}
		if _, _, err := try(f.Name, e, export.Options{}); !hint.IsUsage(err) || !strings.Contains(hint.OneLine(err), "--workload shop/api-0") {
			t.Errorf("%s of a whole fleet: %v", f.Name, err)
		}
		if out, _, _ := try(f.Name, e, export.Options{Workload: "shop/api-2"}); strings.Contains(out, "GOGC") {
			t.Errorf("%s of a workload to keep:\n%s", f.Name, out)
		}
	}
}

func TestAdviceKeepsTheLimitsThatItCountsOn(t *testing.T) {
	for format, want := range map[string][]string{
		"compose": {`mem_limit: "768m"`, "cpus: 2\n"}, "kubernetes": {"768Mi"}, "systemd": {"MemoryMax=768M"}, "dockerfile": {"--memory 768m"},
	} {
		for out := write(t, format, sample.Advice(1, "")); len(want) > 0; want = want[1:] {
			if !strings.Contains(out, want[0]) {
				t.Errorf("%s lacks %q:\n%s", format, want[0], out)
			}
		}
	}
}

func TestLabelsStayText(t *testing.T) {
	for _, text := range sample.Texts() {
		e := sample.Advice(1, text)
		e.Runs[0].Workload.Name = text
		for _, f := range export.Formats() {
			if out, _, err := try(f.Name, e, export.Options{}); err != nil || shell.Printable(out) != out {
				t.Errorf("%s of %q: %v\n%q", f.Name, text, err, out)
			}
		}
		rows, err := csv.NewReader(strings.NewReader(write(t, "csv", e))).ReadAll()
		if err != nil || len(rows) != 2 || strings.IndexAny(rows[1][0], "=+-@") == 0 {
			t.Errorf("CSV of %q: %q, %v", text, rows, err)
		}
	}
}

func TestAdviceForAnUnknownContainerSaysWhatItNeeds(t *testing.T) {
	e := sample.Advice(1, "")
	w := e.Runs[0].Workload
	w.Memory, w.Observed.Container.MemoryLimit, w.Predicted.Needs = 0, advice.Value{}, 640<<20
	for _, f := range export.Formats() {
		if _, notes, err := try(f.Name, e, export.Options{}); f.ForDeployment() && !strings.Contains(notes, "at least 640 MiB") {
			t.Errorf("%s: %q, %v", f.Name, notes, err)
		}
	}
}
