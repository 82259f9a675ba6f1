package docs

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/cli"
)

var (
	flagName     = regexp.MustCompile(`(?:^| )--([a-z][a-z0-9-]*)`)
	variableName = regexp.MustCompile(`\bGOTUNE_[A-Z_]+`)
	libraryName  = regexp.MustCompile(`\b(gotune|profile|promtext|maxprocs)\.([A-Z]\w*)|^(With[A-Za-z]+)`)
	importPath   = regexp.MustCompile(`github\.com/gotune/gotune/([\w/]+)`)
)

// tree returns gotune's commands with those that cobra adds.
func tree() *cobra.Command {
	top := cli.NewRoot()
	top.InitDefaultCompletionCmd()
	top.InitDefaultHelpCmd()
	for _, cmd := range append(top.Commands(), top) {
		cmd.InitDefaultHelpFlag()
	}
	return top
}

// named returns the command that some text names, with or without gotune in front, and the words that are its own.
func named(top *cobra.Command, text string) (*cobra.Command, []string) {
	own, _, _ := strings.Cut(text, " -- ")
	own, _, _ = strings.Cut(own, " | ")
	words := strings.Fields(strings.TrimPrefix(own, "gotune "))
	if len(words) > 0 && strings.HasPrefix(words[0], "-") && strings.HasPrefix(text, "gotune ") {
		return top, words
	}
	for _, cmd := range top.Commands() {
		if len(words) > 0 && cmd.Name() == words[0] {
			return cmd, words[1:]
		}
	}
	return nil, words
}

func TestCommandsAndFlagsInProseExist(t *testing.T) {
	top := tree()
	for _, p := range manual(t) {
		for _, s := range p.find(span) {
			cmd, words := named(top, s.text)
			among, whose := []*cobra.Command{cmd}, ""
			switch {
			case cmd != nil:
				whose = cmd.CommandPath()
			case strings.HasPrefix(s.text, "gotune "):
				t.Errorf("%s:%d: `%s` names no command; see 'gotune --help'", p.path, s.line, s.text)
				continue
			case strings.HasPrefix(s.text, "--") && !slices.Contains(otherFlags, words[0]):
				among, whose = append(top.Commands(), top), "gotune"
			default:
				continue
			}
			for _, m := range flagName.FindAllStringSubmatch(strings.Split(strings.Join(words, " "), "'")[0], -1) {
				if !slices.ContainsFunc(among, func(c *cobra.Command) bool { return c.Flags().Lookup(m[1]) != nil }) {
					t.Errorf("%s:%d: %s has no flag --%s; mend the page, or put the name of its program in front of it", p.path, s.line, whose, m[1])
				}
			}
		}
	}
}

// otherFlags are in the manual, but not in the command tree.
var otherFlags = []string{"--sandbox-keeper"}

// sources returns the Go that is not tests, by its folder.
func sources(t *testing.T) map[string]string {
	all := map[string]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && (d.Name() == "testdata" || d.Name() == ".git") {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			all[strings.TrimSuffix(strings.TrimSuffix(path, d.Name()), "/")] += read(t, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestVariablesAndLibraryNamesExist(t *testing.T) {
	code := sources(t)
	var variables []string
	for _, text := range code {
		variables = append(variables, variableName.FindAllString(regexp.MustCompile(`(?m)^\s*//.*`).ReplaceAllString(text, ""), -1)...)
	}
	for _, p := range manual(t) {
		pieces := p.find(span)
		for _, b := range p.blocks {
			pieces = append(pieces, b.piece)
		}
		for _, s := range pieces {
			for _, name := range variableName.FindAllString(s.text, -1) {
				if !slices.Contains(variables, name) {
					t.Errorf("%s:%d: no code reads %s; mend the page", p.path, s.line, name)
				}
			}
			for _, m := range importPath.FindAllStringSubmatch(s.text, -1) {
				if code[m[1]] == "" {
					t.Errorf("%s:%d: there is no package %s; mend the page", p.path, s.line, m[0])
				}
			}
			for _, m := range libraryName.FindAllStringSubmatch(s.text, -1) {
				if !regexp.MustCompile(`(?m)^(func|type|const|var) ` + m[2] + m[3] + `\b`).MatchString(code[strings.TrimPrefix(m[1], "gotune")]) {
					t.Errorf("%s:%d: the library has no %s; mend the page, or qualify another library's name with its package", p.path, s.line, m[0])
				}
			}
		}
	}
}
