package export_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
)

func TestAComparisonHasNothingToDeploy(t *testing.T) {
	for _, f := range export.Formats() {
		out, _, err := try(f.Name, sample.Comparison(6), export.Options{Candidate: true})
		if refused := hint.IsUsage(err) && out == ""; refused != f.ForDeployment() {
			t.Errorf("%s: %v\n%s", f.Name, err, out)
		}
	}
}

func TestAComparisonsRowsNameTheirSideAndCase(t *testing.T) {
	lines := strings.Split(write(t, "csv", sample.Comparison(1)), "\n")
	if !strings.Contains(lines[0], ",case,layout,pairing,") || !regexp.MustCompile(`^4,compare,1,new,.*,BenchmarkParse/large,0,`).MatchString(lines[4]) {
		t.Error(lines[0], lines[4])
	}
}

func TestBenchstatReadsAComparison(t *testing.T) {
	needConsumers(t)
	out := consume(t, "benchstat -col side bench.txt 2>&1", map[string]string{"bench.txt": write(t, "benchstat", sample.Comparison(12))})
	const want = `(?s)pkg: lex.* old .* new .*Scan [^\n]* ~ .*pkg: parse.*Parse/large [^\n]*\+(19|20)\.\d+% \(p=0.000 n=12\).*Print [^\n]*-(9|10)\.\d+%.*allocs/op.*\+100.00%`
	if !regexp.MustCompile(want).MatchString(out) || strings.Contains(out, "bench.txt:") {
		t.Error(out)
	}
}
