package page_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study/compare"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
)

func markdownOf(t *testing.T, e *record.Experiment) string {
	t.Helper()
	var out strings.Builder
	if err := page.Markdown(&out, e); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// inOrder fails unless text has each of the parts, one after another.
func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", part, text)
		}
	}
}

func TestAComparisonLeadsWithWhatChanged(t *testing.T) {
	inOrder(t, markdownOf(t, sample.Comparison(12)),
		"**Slower: of 3 benchmarks, 1 slower, 1 faster, 1 the same within 2%. At worst, sec/op of BenchmarkParse/large changes by +20%", "The gate of 2% fails.**",
		"| BenchmarkParse/large | 1000 µs | 1200 µs | +20% |", "| slower |", "| BenchmarkPrint |", "| faster |", "| BenchmarkScan |", "| same |",
		"| BenchmarkFormat |", "| only in new |", "Old is main (5e1f5e1f5e), and new is the working tree.",
		"<details>", "| 20 (+100%) |", "Functions that grew in BenchmarkParse/large", "| 30% | 50% |")
}

func TestAFailureComesBeforeAnyGain(t *testing.T) {
	e := sample.Comparison(12)
	e.Runs[len(e.Runs)-1].Result = trial.Result{Status: trial.Crashed, Reason: "exit status 2", Output: "panic: no room"}
	inOrder(t, markdownOf(t, e), "**Failed: BenchmarkPrint does not run on the new side.", "| BenchmarkPrint |", "| fails in new |",
		"| BenchmarkParse/large |", "with new BenchmarkPrint: exit status 2", "panic: no room")
}

func TestHundredsOfBenchmarksFitAComment(t *testing.T) {
	e := sample.Comparison(12)
	c := e.Plan.Comparison
	for i := range 500 {
		c.Cases = append(c.Cases, record.Case{Name: fmt.Sprint("Benchmark", strings.Repeat("Long", 50), i), Only: record.Old})
	}
	text := markdownOf(t, e)
	inOrder(t, text, "**Slower", "| BenchmarkParse/large |", "more rows left out", "Functions that grew")
	if len(text) > 65536 {
		t.Errorf("%d bytes", len(text))
	}
}

func TestNoGateHoldsWithNothingCompared(t *testing.T) {
	e := sample.Comparison(0)
	c := e.Plan.Comparison
	c.Cases, e.Outcome.Profiles = []record.Case{{Name: "BenchmarkSkipped", Only: record.Old}}, nil
	inOrder(t, markdownOf(t, e), "no benchmark in common. The runs do not show that the gate of 2% holds")
	c.Gate.Strict = true
	inOrder(t, markdownOf(t, e), "The strict gate of 2% fails")
	if !compare.Analyze(e).FailsGate(c.Gate) {
		t.Error("the strict gate passes")
	}
}
