package cli

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gotune/gotune"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
	"github.com/gotune/gotune/promtext"
)

// What other programs rely on is listed in testdata/promises.txt. The list only grows: -update adds to it.
func TestNoPromiseIsBroken(t *testing.T) {
	const file = "testdata/promises.txt"
	m := loadModule(t)
	have := slices.Concat(flagPromises(), keyPromises("", config.Schema()), variablePromises(t), exportPromises(t), metricPromises(t),
		m.apiPromises(), m.jsonPromises())

	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(have, line) {
			t.Errorf("removed or changed: %s", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(have, promised))))
	if flag.Lookup("update").Value.String() == "true" {
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if len(all) > len(promised) {
		t.Errorf("%d things are new; run this test with -update, and review the diff", len(all)-len(promised))
	}
}

// shownCommands returns cmd and the commands below it, without the hidden ones.
func shownCommands(cmd *cobra.Command) []*cobra.Command {
	if cmd.Hidden {
		return nil
	}
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, shownCommands(sub)...)
	}
	return all
}

func flagPromises() (lines []string) {
	for _, cmd := range shownCommands(NewRoot()) {
		lines = append(lines, "command "+cmd.Name())
		for _, alias := range cmd.Aliases {
			lines = append(lines, fmt.Sprintf("command %s for %s", alias, cmd.Name()))
		}
		for _, arg := range cmd.ValidArgs {
			lines = append(lines, fmt.Sprintf("command %s %s", cmd.Name(), arg))
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			usual := !slices.Contains([]string{"", "false", "[]"}, f.DefValue)
			lines = append(lines, fmt.Sprintf("flag %s --%s %s%s", cmd.Name(), f.Name, f.Value.Type(), when(usual, ", by default %s", f.DefValue)))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("flag %s -%s for --%s", cmd.Name(), f.Shorthand, f.Name))
			}
		})
	}
	return lines
}

// keyPromises has a line for each form that a key of an experiment file can take, so that a new form breaks nothing.
func keyPromises(path string, schema any) (lines []string) {
	s, _ := schema.(map[string]any)
	for _, word := range strings.Fields(strings.Trim(fmt.Sprint(s["type"], " ", s["enum"]), "[]")) {
		if word = strings.Trim(word, "[]"); word != "<nil>" && path != "" {
			lines = append(lines, "key "+path+" "+word)
		}
	}
	forms, _ := s["anyOf"].([]map[string]any)
	for _, form := range forms {
		lines = append(lines, keyPromises(path, form)...)
	}
	properties, _ := s["properties"].(map[string]any)
	for key, value := range properties {
		lines = append(lines, keyPromises(path+"."+key, value)...)
	}
	for key, step := range map[string]string{"items": "[]", "additionalProperties": ".*"} {
		if s[key] != nil {
			lines = append(lines, keyPromises(path+step, s[key])...)
		}
	}
	return lines
}

// findInSource returns the first group of each match in the Go files below dir, tests apart.
func findInSource(t *testing.T, dir, pattern string) (found []string) {
	re := regexp.MustCompile(pattern)
	if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, match := range re.FindAllSubmatch(text, -1) {
			found = append(found, string(match[1]))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return found
}

func variablePromises(t *testing.T) (lines []string) {
	for _, name := range findInSource(t, "../../../..", `"(GOTUNE_[A-Z_]+)"`) {
		lines = append(lines, "variable "+name)
	}
	return lines
}

func exportPromises(t *testing.T) (lines []string) {
	for _, f := range export.Formats() {
		lines = append(lines, "export "+f.Name)
		if f.Name != "csv" {
			continue
		}
		var table strings.Builder
		if _, err := f.Write(&table, sample.Improved(), export.Options{}); err != nil {
			t.Fatal(err)
		}
		heading, _, _ := strings.Cut(table.String(), "\n")
		for column := range strings.SplitSeq(heading, ",") {
			lines = append(lines, "export csv column "+column)
		}
	}
	return lines
}

func metricPromises(t *testing.T) (lines []string) {
	var text strings.Builder
	if err := promtext.Write(&text, gotune.Snapshot{Adaptive: true, Measured: true, Profile: "a file", Ceiling: 1}); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(text.String()) {
		if metric, ok := strings.CutPrefix(line, "# TYPE "); ok {
			lines = append(lines, "metric "+strings.TrimSpace(metric))
		}
	}
	return lines
}
