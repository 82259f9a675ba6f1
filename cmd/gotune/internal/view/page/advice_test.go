package page_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func renderAdvice(t *testing.T, e *record.Experiment) (html, markdown string) {
	t.Helper()
	var a, b strings.Builder
	if err := page.HTML(&a, e, page.Options{}); err != nil {
		t.Fatal(err)
	}
	if err := page.Markdown(&b, e); err != nil {
		t.Fatal(err)
	}
	return a.String(), b.String()
}

func TestAdvicePages(t *testing.T) {
	html, markdown := renderAdvice(t, sample.Advice(30, ""))
	for _, want := range []string{"30 workloads: 20 to change, 10 to keep.", report.OnlyPredicted, "shop/api-29", "GOGC=300 GOMEMLIMIT=614MiB"} {
		if !strings.Contains(html, want) || !strings.Contains(markdown, want) {
			t.Errorf("a page lacks %q", want)
		}
	}
	for _, line := range []string{"live heap, estimated", "heap goal", "RSS", "container&#39;s limit"} {
		if n := strings.Count(html, "</i>"+line+"</li>"); n != 20 {
			t.Errorf("%d plots have the line %q, want those of the first 20", n, line)
		}
	}
}

func TestLabelsStayText(t *testing.T) {
	summary := regexp.MustCompile(`<summary>[^<\n]*</summary>`) // Markdown is not read in there
	for _, text := range append(sample.Texts(), "<marquee>[a](b)") {
		html, markdown := renderAdvice(t, sample.Advice(2, text))
		markdown = summary.ReplaceAllString(markdown, "")
		if both := html + markdown; strings.Contains(both, "<marquee") || strings.Contains(markdown, "[a]") || strings.Count(both, "<script") != 1 || shell.Printable(both) != both {
			t.Errorf("%q did not stay text", text)
		}
	}
}

// An upload can hold anything.
func TestMalformedAdvice(t *testing.T) {
	e := sample.Advice(3, "")
	e.Runs[0].Workload, *e.Runs[1].Workload = nil, advice.Workload{Verdict: advice.Change, Predicted: &advice.Prediction{}}
	e.Runs[2].Workload.Observed.History[0].At, e.Runs[2].Workload.LiveHeap, e.Outcome = -1e300, advice.None(), nil
	if html, _ := renderAdvice(t, e); !strings.Contains(html, "workloads are missing") {
		t.Error("it does not say that the upload is incomplete")
	}
	renderAdvice(t, sample.Advice(0, ""))
}
