package browser

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A team's server has one experiment, and is sent another from a different store while a reader watches.
func TestDashboard(t *testing.T) {
	const token = "0123456789abcdef-for-tests"
	team, ci, gate := newUser(t, token), newUser(t, token), t.TempDir()
	team.run(tune("--project", "billing")...)
	url, stop := team.serve()
	b := newTab(t)

	b.do(chromedp.Navigate(url))
	b.press("[name=token]", "a guess"+kb.Enter)
	b.shows("[role=alert]", "not the token")
	b.press("[name=token]", token+kb.Enter)
	b.shows("#connection", "live")
	b.expect(`window.loadedOnce = $$(".experiments tbody tr").length`, "^1$")

	tuning := ci.command(append(tune("--project", "shop", "--server", url), gate)...)
	check(t, tuning.Start())
	t.Cleanup(func() { _ = tuning.Wait() })
	allow := func(runs string) {
		for run := range strings.FieldsSeq(runs) {
			check(t, os.WriteFile(filepath.Join(gate, run), nil, 0o666))
		}
	}
	allow("1")
	b.shows(".experiments tbody tr", `(?s)shop.*running.*\b1 of up to`)
	b.expect("window.loadedOnce", "^1$")

	// A trial arrives in the open page, and the reader's choices outlast it.
	allow("2 3")
	b.click(".experiments tbody a")
	b.shows("h1", "^Running, with 3 of")
	b.click("#runs summary")
	b.press("#explore [name=x]", kb.End)
	allow("4")
	b.shows("#run-4", "search")
	b.expect(`[$$("#progress .dot[data-tip]").length, document.activeElement.name, $("#explore .under").innerText]`, "^4,x,run$")
	allow("all")
	b.shows("h1", "^Improved: GOGC=400")
	b.shows("#pairs", "The candidate was better in")
	b.expect(`[$("#runs").open, document.activeElement.name, $("#explore .under").innerText]`, "^true,x,run$")

	// Projects, search, and two side by side.
	b.click(".about a")
	b.expect(`$$(".experiments th small").map((e) => e.innerText.split(" ")[2])`, "^shop$")
	b.click(".projects a")
	b.shows(".foot", "2 experiments")
	b.press("[name=q]", "billing"+kb.Enter)
	b.expect(`$$(".experiments th small").map((e) => e.innerText.split(" ")[2])`, "^billing$")
	b.click(".brand")
	b.shows(".foot", "2 experiments")
	b.fitsAPhone()
	b.readable()
	b.press(".experiments tr:nth-child(1) input", " ")
	b.expect(`$("#compare").disabled`, "true")
	b.press(".experiments tr:nth-child(2) input", " ")
	b.click("#compare")
	b.shows("#setup", `Project\s+billing\s+shop`)
	b.expect(`[$("#heat-0").offsetTop == $("#heat-1").offsetTop, $("#heat-0").offsetLeft < $("#heat-1").offsetLeft]`, "^true,true$")
	b.fitsAPhone()

	b.click(".bar form button")
	b.shows("h1", "Sign in")
	b.press("[name=token]", token+kb.Enter)
	b.shows("#connection", "live")
	stop()
	b.shows("#connection", "offline")
}

func TestDashboardFollowsItsOwnStore(t *testing.T) {
	u := newUser(t, "")
	url, _ := u.serve()
	b := newTab(t)
	b.do(chromedp.Navigate(url))
	b.shows("#empty", "There are none yet")
	b.expect("location.pathname + location.search", "^/$")
	u.run(tune()...)
	b.shows(".experiments", "improved")
	b.click(".experiments tbody a")
	b.shows("h1", "^Improved")
	u.run("rm", "last")
	b.shows("#connection", "removed")
}
