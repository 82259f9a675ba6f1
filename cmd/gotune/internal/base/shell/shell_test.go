package shell

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

func TestLine(t *testing.T) {
	for _, c := range []struct {
		env, argv []string
		want      string
	}{
		{[]string{"GOGC=400"}, []string{"./app", "-n=1", "a b"}, "GOGC=400 ./app -n=1 'a b'"},
		{[]string{"A=$(x)", "B="}, []string{"app", "it's", "~", "*"}, `A='$(x)' B='' app 'it'\''s' '~' '*'`},
		{[]string{"pool size=4"}, []string{"app"}, "env 'pool size=4' app"},
		{nil, []string{"a=b", "\x1b[2J"}, `'a=b' $'\033[2J'`},
	} {
		if got := Line(c.env, c.argv); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestAShellReadsQuotedWordsBack(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	r := rand.New(rand.NewPCG(1, 1))
	pieces := append(strings.Split("a= '\"\\$`!*?~#&;|<>(){},\n\t\r\x1bé\u202e", ""), "\xff")
	words := make([]string, 500)
	for i := range words {
		for range r.IntN(6) {
			words[i] += pieces[r.IntN(len(pieces))]
		}
	}
	out, err := exec.Command("bash", "-c", Line(nil, append([]string{"printf", `%s\0`}, words...))).Output()
	if err != nil || string(out) != strings.Join(words, "\x00")+"\x00" {
		t.Errorf("the shell read other words (%v): %q", err, out)
	}
}

func TestPrintable(t *testing.T) {
	if got, want := Printable("é\t\x1b[31m\r\u202e\u009b\xff\n"), "é\t"+`\x1b[31m\x0d\u202e\u009b\xff`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWithoutDir(t *testing.T) {
	const line = "gotune tune -- sh -c 'cd a && b'"
	for _, dir := range []string{"/src", "/a && b", "/it's && it's", "/a\\", "/bell\a && 'b'"} {
		if got := WithoutDir(InDir(dir, line)); got != line {
			t.Errorf("in %q: got %s", dir, got)
		}
	}
	if got := WithoutDir(line); got != line {
		t.Errorf("with no folder: got %s", got)
	}
}
