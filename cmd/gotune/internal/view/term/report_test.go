package term_test

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/golden"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

func printed(t *testing.T, s term.Screen, f func(term.Screen) error) string {
	t.Helper()
	var out strings.Builder
	s.Writer = &out
	if err := f(s); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestGoldenReports(t *testing.T) {
	var entries []record.Entry
	all := sample.Variants()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		e := all[name]
		golden.Check(t, name+".golden", printed(t, term.Screen{Width: 100}, func(s term.Screen) error { return s.Report(report.New(e)) }))
		entry := e.Entry()
		entry.Created = time.Date(2026, 3, 14, 9, 26, 0, 0, time.Local)
		entries = append(entries, entry)
	}
	golden.Check(t, "list.golden", printed(t, term.Screen{}, func(s term.Screen) error { return s.List(entries) }))
	golden.Check(t, "show.golden", printed(t, term.Screen{}, func(s term.Screen) error { return s.Details(all["running"], true) }))
}

func TestReportCannotDriveTheTerminal(t *testing.T) {
	ours := regexp.MustCompile("\x1b\\[(0|1|2|1;32|33)m")
	for _, text := range sample.Texts() {
		e := sample.Hostile(text)
		everything := func(s term.Screen) error {
			return errors.Join(s.Details(e, true), s.Report(report.New(e)), s.List([]record.Entry{e.Entry()}))
		}
		plain, coloured := printed(t, term.Screen{Width: 60}, everything), printed(t, term.Screen{Width: 60, Color: true}, everything)
		if shell.Printable(plain) != plain || coloured == plain || ours.ReplaceAllString(coloured, "") != plain {
			t.Errorf("%q gives %q", text, coloured)
		}
		if list := printed(t, term.Screen{}, func(s term.Screen) error { return s.List([]record.Entry{e.Entry()}) }); strings.Count(list, "\n") != 2 {
			t.Errorf("%q takes more than its line:\n%s", text, list)
		}
	}
}

func TestListFitsTheTerminal(t *testing.T) {
	entry := sample.Improved().Entry()
	entry.Title = strings.Repeat("é", 200)
	for line := range strings.Lines(printed(t, term.Screen{Width: 80}, func(s term.Screen) error { return s.List([]record.Entry{entry}) })) {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("too long: %s", line)
		}
	}
}
