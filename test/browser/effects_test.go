package browser

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// N below 4 crashes, N=4 doubles the score, and IDLE does nothing.
func TestEffectsAgreeWithTheVerdict(t *testing.T) {
	u := newUser(t, "")
	flags := strings.Fields("tune --seed 1 --knob N=1,2,4,8 --knob IDLE=1,2 --baseline N=8 --baseline IDLE=1 --search random --maximize v")
	u.run(append(flags, "--metric", `v=v (\d+)`, "--", "sh", "-c", `[ "$N" -ge 4 ] && echo v $((1600 / N))`)...)
	u.run("report", "last", "-o", "report.html")
	b := newTab(t)
	b.do(chromedp.Navigate("file://" + filepath.Join(u.home, "report.html")))

	b.shows("#summary", `^Improved: N=4 changes v by \+100%`)
	b.shows("#knobs .finding", `^N=4 changes v by \+100%, as confirmed. Every run with N=1 or 2 failed. No effect of IDLE shows`)
	b.expect(`$$("#heat tbody tr").slice(0, 3).map((row) => row.innerText.includes("%"))`, "^false,false,true$")
	for _, section := range []string{"#knobs", "#progress", "#memory"} {
		b.expect(`[...new Set($$("`+section+` svg .failed").map((cross) => cross.getAttribute("y")))]`, "^100%$")
	}

	b.press("#knobs summary", kb.Enter)
	b.shows("#knobs table", `N=1\s+no figure\s+every run failed`)
	b.press("#terms summary", kb.Enter)
	b.shows("#terms", `fresh pair\s+one new run of the baseline`)
	b.fitsAPhone()
}
