package shell

import (
	"os/exec"
	"strings"
	"testing"
)

// places holds lines that print <, the value of {v}, and >.
var places = []string{
	`printf '<%s>' {v}`,
	`printf %s '<{v}>'`,
	`printf %s "<{v}>"`,
	"v=own # it's {v}\nprintf '<%s>' {v}",
	`printf %s "$(printf '<%s>' {v})"`,
	`printf %s "$(printf %s "<{v}>")"`,
	`printf %s "$(printf %s '<{v}>')"`,
	"x=`printf '<%s>' {v}`; printf %s \"$x\"",
	"printf %s \"`printf %s '<{v}>'`\"",
	"x=`y=\\`printf %s \"<{v}>\"\\`; printf %s \"$y\"`; printf %s \"$x\"",
	`printf '<%s>' "${unset_here:-{v}}"`,
	`printf '<%s>' ${unset_here:-{v}}`,
	"cat <<END\n<{v}>\nEND",
	"cat <<END\n$(printf '<%s>' {v})\nEND",
	"cat <<'END'\n<{v}>\nEND",
	": <<END\nit's\nEND\nprintf '<%s>' {v}",
	": é \\\n; printf '<%s>' {v}",
}

func FuzzFill(f *testing.F) {
	for _, value := range []string{
		"plain", "", "a b", `'$(echo x)' "$HOME" \`, "`echo x`\n{v}", "a; echo b", "*", "}", "a\nEND\necho b",
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if strings.ContainsRune(value, 0) {
			t.Skip("no argument can hold a NUL")
		}
		for _, place := range places {
			line := Fill(place, map[string]string{"v": value})
			cmd := exec.Command("/bin/sh", "-c", line)
			cmd.Dir = t.TempDir()
			out, err := cmd.CombinedOutput()
			got, want := strings.TrimSuffix(string(out), "\n"), "<"+value+">"
			if strings.Contains(place, "'END'") && strings.Contains("\n"+value+"\n", "\nEND\n") {
				want = "gotune cannot fill in {v}: its value would end the here-document"
			}
			if got != want {
				t.Errorf("%s\nprinted %q (%v), want %q", line, got, err, want)
			}
		}
	})
}

func TestFillLeavesTheRestAlone(t *testing.T) {
	values := map[string]string{"n": "4", "text": "a b"}
	for line, want := range map[string]string{
		`app ${n} {other} \{n} '\{n}' # {n}`: `app ${n} {other} \{n} '\4' # {n}`,
		`app $(({n} * 2)) {text}`:            `app $((4 * 2)) 'a b'`,
		`app {n} "not closed`:                `app 4 "not closed`,
	} {
		if got := Fill(line, values); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFillRefusesWhatItCannotQuote(t *testing.T) {
	for _, place := range []string{`echo $(({v}))`, `echo $((1 {v} 2))`, `echo $'{v}'`, `echo {v} "not closed`} {
		line := Fill(place, map[string]string{"v": "$(echo 7)"})
		out, err := exec.Command("/bin/sh", "-c", line).CombinedOutput()
		if err == nil || !strings.HasPrefix(string(out), "gotune cannot fill in {v}") {
			t.Errorf("%s\nprinted %q (%v)", line, out, err)
		}
	}
}
