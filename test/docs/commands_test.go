package docs

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// A command is a line for a shell, with the file that it needs if it stands for a block of another language.
type command struct {
	piece
	file, content string
}

// columns turn the first cell of a table's row into a command, by the column's heading.
var columns = map[string]string{
	"`--format`":  "gotune export last --format %s",
	"`--enforce`": "gotune tune --dry-run --enforce %s -- ./app",
	"Study":       "gotune lab %s --dry-run",
}

var experiment = regexp.MustCompile(`^gotune (tune|sweep|lab|compare) `)

func TestCommands(t *testing.T) {
	top, pages := tree(), manual(t)
	for _, cmd := range append(top.Commands(), top) {
		if cmd.Example != "" {
			pages = append(pages, page{path: "help of " + cmd.Name(), blocks: []block{{piece{1, cmd.Example}, "sh"}}})
		}
	}
	stock := newStock(t)
	t.Run("workflow", func(t *testing.T) {
		t.Parallel()
		stock.runWorkflow(t)
	})
	inManual := map[string]bool{}
	for _, p := range pages {
		commands := p.commands(t, top)
		if strings.HasSuffix(p.path, ".md") {
			for _, c := range commands {
				inManual[c.text] = true
			}
		} else { // an experiment takes too long to run twice
			commands = slices.DeleteFunc(commands, func(c command) bool { return inManual[c.text] && experiment.MatchString(c.text) })
		}
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			desk := stock.newDesk(t)
			for _, c := range commands {
				t.Run(strconv.Itoa(c.line), func(t *testing.T) {
					t.Logf("%s:%d: %s", p.path, c.line, c.text)
					if r := ruleFor(c.text); r != nil {
						r.apply(t, c.text)
					} else {
						desk.run(t, c)
					}
				})
			}
		})
	}
}

// commands returns all of a page's, in its order.
func (p page) commands(t *testing.T, top *cobra.Command) (all []command) {
	for _, b := range p.blocks {
		all = append(all, b.commands(t)...)
	}
	for _, s := range p.find(span) {
		if isWhole(top, s.text) || ruleFor(s.text) != nil {
			all = append(all, command{piece: s})
		}
	}
	for heading, cells := range p.firstColumns() {
		for _, cell := range cells {
			if format := columns[heading]; format != "" {
				all = append(all, command{piece: piece{cell.line, fmt.Sprintf(format, cell.text)}})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b command) int { return a.line - b.line })
	return all
}

func (b block) commands(t *testing.T) (all []command) {
	with := func(file, line string) []command { return []command{{piece{b.line, line}, file, b.text + "\n"}} }
	switch {
	case b.language == "sh":
		for _, line := range b.lines() {
			all = append(all, command{piece: line})
		}
	case b.isWorkflow(): // workflow_test.go runs it
	case b.language == "http":
		return with("targets.http", "gotune tune --url 'http://127.0.0.1:{port}' --rate 500 --targets targets.http -- ./server")
	case b.language == "yaml" && strings.HasPrefix(b.text, "spec:"):
		return with("pod.yaml", "gotune tune --kube --image app:1 --pod-template pod.yaml -- /app")
	case b.language == "yaml" && regexp.MustCompile(`(?m)^(command|bench):`).MatchString(b.text):
		return with("page.yaml", "gotune tune -f page.yaml")
	case b.language == "yaml":
		return with("page.yaml", "gotune tune -f page.yaml -- ./app")
	case b.language == "dockerfile":
		var words []string
		_, list, _ := strings.Cut(b.text, "ENTRYPOINT")
		if err := json.Unmarshal([]byte(list), &words); err != nil {
			t.Errorf("line %d: end the block with an ENTRYPOINT in JSON, or mark it as text: %v", b.line, err)
		}
		return with("", shell.Line(nil, words))
	}
	return all
}

// placeholder matches what the reader is to fill in, but for ID and URL, which the tests can fill in too.
var placeholder = regexp.MustCompile(`\.\.\.|\[|(^| )(PROGRAM|COMMAND|STUDY|FILE|NAME|DIR|PID|TIME|N)( |$)`)

// isWhole tells a gotune command in prose that could be pasted from one that is only being named.
func isWhole(top *cobra.Command, text string) bool {
	if !strings.HasPrefix(text, "gotune ") {
		return strings.Contains(text, "$(gotune ")
	}
	cmd, words := named(top, text)
	if cmd == nil || len(words) == 0 || placeholder.MatchString(text) {
		return false
	}
	if last := cmd.Flags().Lookup(strings.TrimPrefix(words[len(words)-1], "--")); last != nil && last.NoOptDefVal == "" {
		return false
	}
	// Those that take an ID or a target are often named with a flag alone.
	switch cmd.Name() {
	case "tune", "sweep", "compare", "run":
		return regexp.MustCompile(` (--|-f|--bench|--help|--print)( |$)`).MatchString(text)
	}
	return !strings.Contains(cmd.Use, " ID") || !strings.HasPrefix(words[0], "-")
}
