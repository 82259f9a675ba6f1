package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchors returns those that GitHub gives a page's headings.
func (p page) anchors() (all []string) {
	for _, h := range p.find(heading) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h.text), ""), " ", "-"))
	}
	return all
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, path := range glob("*.md", "docs/*.md", "*/*/README.md", "*/README.md") {
		for _, l := range parse(path, read(t, path)).find(link) {
			if strings.Contains(l.text, "://") {
				if strings.Contains(l.text, "gotune") {
					t.Errorf("%s:%d: nothing is published at %s; link to a file of the repository", path, l.line, l.text)
				}
				continue
			}
			file, anchor, _ := strings.Cut(l.text, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s:%d: there is no %s; mend the link", path, l.line, target)
			} else if anchor != "" {
				if have := parse(target, read(t, target)).anchors(); !slices.Contains(have, anchor) {
					t.Errorf("%s:%d: %s has no heading for #%s; link to one of %s", path, l.line, target, anchor, have)
				}
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	_, table, _ := strings.Cut(read(t, "README.md"), "\n## Manual\n")
	for _, path := range glob("docs/*.md") {
		if !strings.Contains(table, "]("+path+")") {
			t.Errorf("add a row for %s to the table under \"Manual\" in README.md", path)
		}
	}
}
