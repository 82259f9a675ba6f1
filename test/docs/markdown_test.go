package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../.."

// A page is a Markdown file, taken apart as far as the tests need. It has no nested blocks.
type page struct {
	path   string // from the repository's root
	blocks []block
	prose  []piece // the lines outside blocks
}

// A piece is some text of a page, and the line that it starts on.
type piece struct {
	line int
	text string
}

type block struct {
	piece
	language string
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// glob returns paths from the repository's root.
func glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(root, pattern)) // a bad pattern matches nothing
		for _, match := range matches {
			paths = append(paths, strings.TrimPrefix(match, root+"/"))
		}
	}
	return paths
}

func manual(t *testing.T) (pages []page) {
	for _, path := range glob("README.md", "docs/*.md") {
		pages = append(pages, parse(path, read(t, path)))
	}
	if len(pages) < 2 {
		t.Fatal("the manual is not where it was")
	}
	return pages
}

func parse(path, text string) page {
	p := page{path: path}
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		start := i
		if language, fenced := strings.CutPrefix(strings.TrimSpace(lines[i]), "```"); fenced {
			i++
			for i < len(lines) && strings.TrimSpace(lines[i]) != "```" {
				i++
			}
			p.blocks = append(p.blocks, block{piece{start + 2, strings.Join(lines[start+1:i], "\n")}, language})
		} else if strings.HasPrefix(lines[i], "    ") && (i == 0 || lines[i-1] == "") {
			for i+1 < len(lines) && strings.HasPrefix(lines[i+1], "    ") {
				i++
			}
			p.blocks = append(p.blocks, block{piece{start + 1, strings.Join(lines[start:i+1], "\n")}, "sh"})
		} else {
			p.prose = append(p.prose, piece{i + 1, lines[i]})
		}
	}
	return p
}

var (
	span    = regexp.MustCompile("`([^`]+)`")
	comment = regexp.MustCompile(`(^|\s+)# .*`)
)

// find returns the first group of each match in the prose. A match may go on in the next line.
func (p page) find(pattern *regexp.Regexp) (found []piece) {
	var text strings.Builder
	for _, line := range p.prose {
		text.WriteString(line.text + "\n")
	}
	all := text.String()
	for _, m := range pattern.FindAllStringSubmatchIndex(all, -1) {
		found = append(found, piece{p.prose[strings.Count(all[:m[0]], "\n")].line, strings.NewReplacer("\n", " ", `\|`, "|").Replace(all[m[2]:m[3]])})
	}
	return found
}

// firstColumns returns the code in the first cell of each table's rows, by the heading of that column.
func (p page) firstColumns() map[string][]piece {
	columns := map[string][]piece{}
	heading := ""
	for i, line := range p.prose {
		cells := strings.Split(line.text, "|")
		if cells[0] != "" || len(cells) < 3 {
			continue
		}
		cell := strings.TrimSpace(cells[1])
		if i == 0 || !strings.HasPrefix(p.prose[i-1].text, "|") {
			heading = cell
		} else if m := span.FindStringSubmatch(cell); m != nil && m[0] == cell {
			columns[heading] = append(columns[heading], piece{line.line, m[1]})
		}
	}
	return columns
}

// lines returns the commands of a shell block, each on one line and without its comment.
func (b block) lines() (commands []piece) {
	continued := false
	for i, line := range strings.Split(b.text, "\n") {
		text, continues := strings.CutSuffix(strings.TrimSpace(comment.ReplaceAllString(line, "")), `\`)
		if continued {
			commands[len(commands)-1].text += text
		} else if text != "" {
			commands = append(commands, piece{b.line + i, text})
		}
		continued = continues
	}
	return commands
}
