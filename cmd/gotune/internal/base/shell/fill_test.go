package shell

import (
	"os/exec"
	"strings"
	"testing"
)

func FuzzFill(f *testing.F) {
	for _, value := range []string{"plain", "", "a b", `'$(echo x)' "$HOME" \`, "`id`\n{v}"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if strings.ContainsRune(value, 0) {
			t.Skip("no argument can hold a NUL")
		}
		line := Fill("v=own # it's {v}\n"+`printf '%s|' {v} '<{v}>' "<{v}>" ${v} {other}`, map[string]string{"v": value})
		out, err := exec.Command("/bin/sh", "-c", line).Output()
		if want := value + "|<" + value + ">|<" + value + ">|own|{other}|"; err != nil || string(out) != want {
			t.Errorf("%s printed %q (%v), want %q", line, out, err, want)
		}
	})
}
