package cli

import (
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

// TestNoPromiseIsBroken describes today's commands, flags, documents and library as lines of text, and fails for each
// line of testdata/promises.txt that is not among them.
func TestNoPromiseIsBroken(t *testing.T) {
	m := loadModule(t)
	have := slices.Concat(flagPromises(), keyPromises("", config.Schema()), variablePromises(t), exportPromises(t),
		metricPromises(t), m.apiPromises(), m.jsonPromises())

	text, err := os.ReadFile("testdata/promises.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(string(text), "\n") {
		if line != "" && !strings.HasPrefix(line, "#") && !slices.Contains(have, line) {
			t.Errorf("removed or changed: %s", line)
		}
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
		for _, arg := range cmd.ValidArgs {
			lines = append(lines, fmt.Sprintf("command %s %s", cmd.Name(), arg))
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			line := fmt.Sprintf("flag %s --%s %s", cmd.Name(), f.Name, f.Value.Type())
			if !slices.Contains([]string{"", "false", "[]"}, f.DefValue) {
				line += ", by default " + f.DefValue
			}
			lines = append(lines, line)
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("flag %s -%s for --%s", cmd.Name(), f.Shorthand, f.Name))
			}
		})
	}
	return lines
}

// keyPromises lists the keys of an experiment file, and the words that each can be set to.
func keyPromises(path string, schema any) []string {
	s, _ := schema.(map[string]any)
	lines := []string{"key " + path}
	if words := s["enum"]; words != nil {
		for word := range strings.FieldsSeq(strings.Trim(fmt.Sprint(words), "[]")) {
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
	if values := s["additionalProperties"]; values != nil {
		lines = append(lines, keyPromises(path+".*", values)...)
	}
	return lines
}

// variablePromises lists the GOTUNE_ variables that the source names, tests apart.
func variablePromises(t *testing.T) (lines []string) {
	variable := regexp.MustCompile(`"(GOTUNE_[A-Z_]+)"`)
	if err := filepath.WalkDir("../../../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, match := range variable.FindAllSubmatch(text, -1) {
			lines = append(lines, "variable "+string(match[1]))
		}
		return err
	}); err != nil {
		t.Fatal(err)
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
