package page_test

import (
	"crypto/sha256"
	"encoding/base64"
	"html"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

func rendered(t *testing.T, f func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := f(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func file(t *testing.T, e *record.Experiment) string {
	t.Helper()
	return rendered(t, func(w io.Writer) error { return page.HTML(w, e, page.Options{}) })
}

// groups returns the first group of each match.
func groups(pattern, text string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, m[1])
	}
	return found
}

func TestSections(t *testing.T) {
	all := sample.Variants()
	for name, want := range map[string]string{
		"improved":    "verdict warnings exports pairs memory heat knobs progress explore why failures repeat",
		"unconfirmed": "verdict warnings memory heat knobs progress explore why failures repeat",
		"infeasible":  "verdict failures repeat",
		"failed":      "verdict repeat",
	} {
		if got := strings.Join(groups(`<section id="(\w+)"`, file(t, all[name])), " "); got != want {
			t.Errorf("%s has %s", name, got)
		}
	}
	for name, e := range all {
		text := file(t, e)
		if got := groups(`<h1[^>]*>(.*)</h1>`, text); len(got) != 1 || html.UnescapeString(got[0]) != report.New(e).Summary {
			t.Errorf("%s is headed %q", name, got)
		}
		if slip := regexp.MustCompile(`NaN|[+-]Inf\b|%!|ZgotmplZ`).FindString(text); slip != "" {
			t.Errorf("%s shows %s", name, slip)
		}
	}
}

func TestFileStandsAlone(t *testing.T) {
	text := file(t, sample.Improved())
	for _, link := range groups(`(?:src|href|action)="([^"]*)`, text) {
		if !strings.HasPrefix(link, "#") && !strings.HasPrefix(link, "data:") {
			t.Errorf("it needs %s", link)
		}
	}
	policy := html.UnescapeString(groups(`Content-Security-Policy" content="([^"]*)`, text)[0])
	if !strings.HasSuffix(policy, "; form-action 'none'") || strings.Contains(policy, "connect-src") {
		t.Errorf("the policy %s lets the file send something", policy)
	}
	for _, tag := range []string{"style", "script"} {
		sum := sha256.Sum256([]byte(groups(`(?s)<`+tag+`>(.*?)</`+tag+`>`, text)[0]))
		if !strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, tag+"-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'") {
			t.Errorf("the policy %s does not allow just its own %s", policy, tag)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	pages := func(text string) []string {
		e, served := sample.Hostile(text), page.Options{Served: true, ETag: text}
		e.Failure, e.Uploaded = text, true
		entries := []record.Entry{sample.Hostile(text).Entry()}
		return []string{
			file(t, sample.Hostile(text)),
			rendered(t, func(w io.Writer) error { return page.HTML(w, e, served) }),
			rendered(t, func(w io.Writer) error { return page.Compare(w, e, sample.Variants()["infeasible"], served) }),
			rendered(t, func(w io.Writer) error {
				return page.List(w, page.Index{All: entries, Shown: entries, Project: &text, Search: text}, served)
			}),
			rendered(t, func(w io.Writer) error { return page.Error(w, text, text, served) }),
		}
	}
	// The skeleton is each kind of tag with the names of its attributes.
	skeleton := func(text string) []string {
		tags := groups(`(<[^>]*>)`, regexp.MustCompile(`="[^"]*"`).ReplaceAllString(text, ""))
		slices.Sort(tags)
		return slices.Compact(tags)
	}
	harmless := pages("harmless")
	for _, text := range sample.Texts() {
		for i, got := range pages(text) {
			known := skeleton(harmless[i])
			for _, tag := range skeleton(got) {
				if !slices.Contains(known, tag) {
					t.Errorf("%q adds %s to page %d", text, tag, i)
				}
			}
			if !strings.Contains(html.UnescapeString(got), shell.Printable(text)) || strings.Count(got, "<script") != strings.Count(harmless[i], "<script") {
				t.Errorf("page %d does not show %q as text", i, text)
			}
		}
	}
}

func TestLargeExperimentStaysSmall(t *testing.T) {
	if size := len(file(t, sample.Sized(9937, 30))); size > 4<<20 {
		t.Errorf("%d bytes", size)
	}
}
