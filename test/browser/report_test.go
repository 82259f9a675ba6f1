package browser

import (
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestReport(t *testing.T) {
	u := newUser(t, "")
	u.run(tune("--project", `<b id="injected">shop</b>`)...)
	u.run("report", "last", "-o", "report.html")
	b, url := newTab(t), "file://"+filepath.Join(u.home, "report.html")
	b.do(chromedp.Navigate(url))

	b.shows("main > :first-child h1", `^Improved: GOGC=400.* changes cost by -3\d%`)
	b.expect(`$$("section").map((s) => s.id).filter((id) => id != "warnings")`, "^verdict,exports,pairs,memory,heat,knobs,progress,explore,why,failures,repeat$")
	b.shows("#repeat .command", "gotune tune .* --seed 1 --")
	b.expect(`performance.getEntriesByType("resource").length`, "^0$")

	// Markup from the user and from the program is shown, not obeyed.
	b.shows(".about", `<b id="injected">shop</b>`)
	b.press("#failures summary", kb.Enter)
	b.shows("#failures .output", `</pre><img id="injected"`)
	b.expect(`$("#injected")`, "^null$")

	// Light and dark follow the system, until the button says otherwise.
	const background, light, dark = "getComputedStyle(document.body).backgroundColor", `^rgb\(2\d\d,`, `^rgb\(\d\d?,`
	for scheme, colour := range map[string]string{"light": light, "dark": dark} {
		b.prefer(scheme)
		b.expect(background, colour)
		b.readable()
	}
	b.prefer("dark")
	b.click("#theme")
	b.expect(background, light)

	// The keyboard reaches the controls in order, and reads out plots.
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url), chromedp.KeyEvent(kb.Tab))
	b.expect("document.activeElement.innerText", "^Skip to the content")
	b.do(chromedp.KeyEvent(kb.Tab))
	b.expect("[document.activeElement.id, getComputedStyle(document.activeElement).outlineStyle]", "^theme,solid$")
	b.press("#progress figure", kb.ArrowRight+kb.ArrowRight)
	b.shows("#progress .tip", `^Run 2 \(baseline\), the baseline: 200`)
	b.press("#heat figure", kb.Home+kb.ArrowDown+kb.ArrowDown)
	b.shows("#heat .tip", "^GOGC=400 GOMAXPROCS=1: ")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.expect(`$("#heat .tip").innerText`, "^$")
	b.click("#pairs circle.candidate")
	b.shows("#pairs .tip", `\(confirm\), GOGC=400`)

	// Any measure goes against any other.
	before := b.expect(`$$("#explore circle").map((c) => c.getAttribute("cx"))`, "%")
	b.press(`#explore [name=x]`, kb.End)
	b.press(`#explore [name=y]`, "rss")
	b.shows("#explore .under", "^run$")
	b.shows("#explore .over .axis", "^rss")
	if b.expect(`$$("#explore circle").map((c) => c.getAttribute("cx"))`, "%") == before {
		t.Error("the dots did not move")
	}
	b.click("#deploy .copy")
	b.expect(`$("#deploy .copy").innerText`, "^(Copied|Selected)$")
	b.click("#runs summary")
	b.shows("#run-1", "baseline")
	b.fitsAPhone()

	// Viewers of CI artifacts forbid scripts.
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	check(t, err)
	b.do(chromedp.Reload())
	b.shows("#explore .unscripted", "needs JavaScript")
	b.expect(`[$("#pairs circle").checkVisibility(), $("#theme").checkVisibility()]`, "^true,false$")
}
