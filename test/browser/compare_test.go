package browser

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// differing is the names of the rows that a comparison marks.
const differing = `$$("#differences tbody th").map((e) => e.innerText)`

// compare opens the comparison of two experiments.
func (b tab) compare(origin, first, second string) {
	b.t.Helper()
	b.do(chromedp.Navigate(origin + "/compare?id=" + first + "&id=" + second))
}

func TestTicksOutlastChangesAndSearches(t *testing.T) {
	u, gate := newUser(t, ""), t.TempDir()
	billing, shop := u.experiment(tune("--project", "billing")...), u.experiment(tune("--project", "shop")...)
	b, _ := u.browse()
	const state = `[$$(":checked").map((e) => e.value).sort(), document.activeElement.value, $("#compare").disabled]`
	b.press("#e-"+billing+" input", " ")
	b.press("#e-"+shop+" input", " ")
	want := "^" + min(billing, shop) + "," + max(billing, shop) + "," + shop + ",false$"
	b.expect(state, want)

	// A row arrives above them, and then changes.
	tuning := u.command(append(tune(), gate)...)
	check(t, tuning.Start())
	t.Cleanup(func() { _ = tuning.Wait() })
	for _, run := range []string{"1", "2"} {
		check(t, os.WriteFile(filepath.Join(gate, run), nil, 0o666))
		b.shows(".experiments tbody tr", `\b`+run+" of up to")
		b.expect(state, want)
	}
	check(t, os.WriteFile(filepath.Join(gate, "all"), nil, 0o666))
	b.shows(".experiments tbody tr", "improved")

	// Each of the two is found by a search of its own.
	b.click("#untick")
	b.expect(`[$$(":checked").length, $("#compare").disabled]`, "^0,true$")
	b.press("[name=q]", "billing"+kb.Enter)
	b.shows(".foot", `\b1 experiment`)
	b.press("#e-"+billing+" input", " ")
	b.press("[name=q]", kb.End+strings.Repeat(kb.Backspace, len("billing"))+"shop"+kb.Enter)
	b.expect(`[$$(".experiments tbody tr").map((e) => e.id), $("#ticked").innerText]`, "^e-"+shop+",Ticked: "+billing+"$")
	b.press("#e-"+shop+" input", " ")
	b.click("#compare")
	b.shows("#ranking", "^Neither is better")
	b.expect(differing, "^Project$")
}

func TestComparison(t *testing.T) {
	u := newUser(t, "")
	check(t, os.WriteFile(filepath.Join(u.home, "input"), nil, 0o666))
	search := func(knob, last string, flags ...string) string {
		args := append([]string{"tune", "--knob", knob, "--baseline", "N=1", "--runs", "4", "--minimize", "v"}, flags...)
		return u.experiment(append(args, "--", "sh", "-c", "echo v $((800 / N))", strings.Repeat("long ", 50), last)...)
	}
	metric := []string{"--metric", `v=v (\d+)`}
	small, large := search("N=2", "a", metric...), search("N=4", "a", metric...)
	other := search("N=2", `<b id="injected">`, "--metric", `v=(\d+)`, "--stdin", "input", "--prepare", "true")
	b, origin := u.browse()

	b.compare(origin, small, large)
	b.shows("#ranking", "(?s)^"+large+" has the better answer.*-75%.*-50%.*gotune sweep --knob N=2,4 --baseline N=2 ")
	b.expect(differing, "^Knob N$")
	b.readable()
	b.fitsAPhone()

	b.compare(origin, small, other)
	b.shows("#ranking", "(?s)cannot be ranked.*same work.*gotune sweep")
	b.expect(differing, "^Command,Stdin,Prepare,Metric v$")
	b.expect(`[$$("#differences tr:first-child mark").map((e) => e.innerText), $("#injected")]`, `^a,'<b id="injected">',$`)
	b.fitsAPhone()
}
