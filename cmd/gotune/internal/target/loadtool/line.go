package loadtool

import "regexp"

var (
	// withP99 matches a tool with the flags that it needs to print a p99.
	withP99 = regexp.MustCompile(`(?:^|[\s/])(?:wrk\s(?:.*\s)?(?:--latency|-L)\b|vegeta report\b|` +
		`(?:hey|oha|ghz)\s|k6 run\s.*p\(99\))`)
	// diverted matches what may send a summary elsewhere, change its form, or add a second one.
	diverted = regexp.MustCompile(`[|>;&\n]|\s(?:-[oO]|--?(?:output|format|type|every|no-summary|summary-))`)
	harmless = regexp.MustCompile(`'[^']*'|"[^"]*"|2>&1|[ =]--summary-trend-stats|` +
		`(?:--?type|-O|--(?:output-)?format)[ =](?:json|text|pretty|summary)\b`)
)

// PrintsSummary reports whether a shell line plainly ends in one of the tools, and lets it print a
// summary with a p99. Many other lines print one too, but only running them would tell.
func PrintsSummary(line string) bool {
	at := withP99.FindStringIndex(line)
	return at != nil && !diverted.MatchString(harmless.ReplaceAllString(line[at[0]:], ""))
}
