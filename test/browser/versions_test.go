package browser

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestAComparisonOfTwoVersions(t *testing.T) {
	u := newUser(t, "")
	for name, cost := range map[string]string{"old": "100", "new": "125"} {
		check(t, os.WriteFile(filepath.Join(u.home, name), []byte("#!/bin/sh\necho cost "+cost+"\n"), 0o777))
	}
	args := []string{"compare", "./old", "./new", "--runs", "6", "--metric", `cost=cost (\d+)`, "--minimize", "cost", "--", "{binary}"}
	first := u.experiment(args...)
	b, origin := u.browse()
	second := u.experiment(args...) // the list shows it as it comes
	b.shows("main", "(?s)"+second+".*"+first)
	b.shows("main", `slower`)
	b.shows("main", `\./new against \./old`)

	b.do(chromedp.Navigate(origin + "/e/" + second))
	b.shows("#summary", `^Slower: cost changes by \+25%`)
	b.shows("#verdict table", `(?s)old.*new.*cost.*100.*125.*peak rss`)
	b.expect(`$$("#pairs [data-tip^=Pair]").length`, "^6$")
	b.expect(`$("#exports")`, "^null$")
	b.press("#runs summary", " ")
	b.shows("#runs", "(?s)new.*125")
	b.sound()

	b.compare(origin, first, second)
	b.shows("#ranking", "recommends no settings")
	b.expect(differing, "^$")
	b.sound()
}
