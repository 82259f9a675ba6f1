package page_test

import (
	"flag"
	"html"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/golden"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/page"
)

var consumers = flag.Bool("consumers", false, "render the Markdown with cmark-gfm, as GitHub does")

func markdown(t *testing.T, e *record.Experiment) string {
	t.Helper()
	return rendered(t, func(w io.Writer) error { return page.Markdown(w, e) })
}

func TestGoldenMarkdown(t *testing.T) {
	for _, name := range []string{"improved", "rescued", "no-gain", "running"} {
		golden.Check(t, name+".md", markdown(t, sample.Variants()[name]))
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	for name, e := range map[string]*record.Experiment{"many runs": sample.Sized(2000, 500), "long text": sample.Hostile(strings.Repeat("<é> ", 2000))} {
		text := markdown(t, e)
		if n := utf8.RuneCountInString(text); n > 65536 || !strings.HasPrefix(text, "**Improved") || strings.Count(text, "<details>") != strings.Count(text, "</details>") {
			t.Errorf("%s: %d characters", name, n)
		}
	}
}

func TestMarkdownHasNoForeignMarkup(t *testing.T) {
	for _, text := range sample.Texts() {
		var prose strings.Builder
		e := sample.Hostile(text)
		e.Outcome.Space = slices.Delete(e.Outcome.Space, 1, 2) // so that the heat map's title holds the text
		fence, out := "", markdown(t, e)
		for line := range strings.Lines(out) {
			switch {
			case fence == "" && strings.HasPrefix(line, "```"):
				fence = strings.TrimRight(line, "shtex\n")
			case fence == "" && strings.HasPrefix(line, "<details>"): // an HTML block, in which only HTML is markup
				if strings.Count(line, "<") != 3 {
					t.Errorf("%q adds a tag to %s", text, line)
				}
			case fence == "":
				prose.WriteString(strings.TrimPrefix(line, "</details>"))
			case strings.HasPrefix(line, fence):
				fence = ""
			}
		}
		if found := regexp.MustCompile("[<>`$~]|\\]\\(|@\\w|://|www\\.|[^&]#\\d|(?m:^#)").FindString(prose.String()); found != "" || shell.Printable(out) != out {
			t.Errorf("%q leaves %q in:\n%s", text, found, &prose)
		}
	}
}

func TestMarkdownAsGitHubReadsIt(t *testing.T) {
	if !*consumers {
		t.Skip("needs -consumers")
	}
	render := func(text string) string {
		cmd := exec.Command("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough")
		cmd.Stdin = strings.NewReader(markdown(t, sample.Hostile(text)))
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	want := groups(`(<[^>]*>)`, render("harmless"))
	if !slices.Contains(want, "<table>") {
		t.Error("the tables are none")
	}
	for _, text := range sample.Texts() {
		got := render(text)
		if !slices.Equal(groups(`(<[^>]*>)`, got), want) || !strings.Contains(html.UnescapeString(got), strings.TrimSpace(shell.Printable(text))) {
			t.Errorf("%q is not just text in:\n%s", text, got)
		}
	}
}
