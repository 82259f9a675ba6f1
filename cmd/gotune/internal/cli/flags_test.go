package cli

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestAFlagIsSpelledAlikeInEveryCommand(t *testing.T) {
	type use struct{ command, form string }
	first := map[string]use{}
	agree := func(flag string, u use) {
		if earlier, seen := first[flag]; !seen {
			first[flag] = u
		} else if earlier.form != u.form {
			t.Errorf("%s is %s in %s, but %s in %s", flag, earlier.form, earlier.command, u.form, u.command)
		}
	}
	words := regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`)
	for _, cmd := range shownCommands(NewRoot()) {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			agree("--"+f.Name, use{cmd.Name(), fmt.Sprintf("a %s with the shorthand %q", f.Value.Type(), f.Shorthand)})
			if f.Shorthand != "" {
				agree("-"+f.Shorthand, use{cmd.Name(), "--" + f.Name})
			}
			if !words.MatchString(f.Name) {
				t.Errorf("%s has --%s; join small words with dashes", cmd.Name(), f.Name)
			}
		})
	}
}

// Some versions of pflag write --json[=true|false].
func TestHelpShowsASwitchBare(t *testing.T) {
	var help strings.Builder
	if status := Main([]string{"list", "--help"}, &help, &help); status != 0 || !strings.Contains(help.String(), " --json  ") {
		t.Errorf("exit status %d:\n%s", status, &help)
	}
}
