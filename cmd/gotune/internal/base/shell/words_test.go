package shell

import (
	"errors"
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for command, want := range map[string][]string{
		`./app 'a b' "c\"d" e\ f ''`:     {"./app", "a b", `c"d`, "e f", ""},
		"a \\\n b\nc d\\\ne":             {"a", "b", "c", "de"},
		`"\$x \d *" '$y \' \*`:           {`$x \d *`, `$y \`, "*"},
		`app -run Test(A) #1 a#b`:        {"app", "-run", "Test(A)", "#1", "a#b"},
		`if ~/x a?[b] {N} {a,b} ! A=1 é`: {"if", "~/x", "a?[b]", "{N}", "{a,b}", "!", "A=1", "é"},
		" ":                              nil,
	} {
		if got, err := Split(command); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", command, got, err, want)
		}
	}
}

func TestSplitRefusesWhatNeedsAShell(t *testing.T) {
	for command, want := range map[string]error{
		"a | b": MetacharError('|'), "a&&b": MetacharError('&'), "a; 'b'": MetacharError(';'),
		"a 2>log": MetacharError('>'), "a <in": MetacharError('<'), "a *.txt": MetacharError('*'),
		`a "$HOME"`: MetacharError('$'), "a $(b)": MetacharError('$'), "a ${b/c/d}": MetacharError('$'),
		"a $'b'": MetacharError('$'), "a ${b": MetacharError('$'), "a `b`": MetacharError('`'),
		"a 'b | c": ErrOpenQuote, `a b"c`: ErrOpenQuote,
	} {
		if got, err := Split(command); !errors.Is(err, want) {
			t.Errorf("%s: got %q, %v; want %v", command, got, err, want)
		}
	}
}

func TestWords(t *testing.T) {
	t.Setenv("OUT", "my dir")
	got := Words(`tail -1 <"$OUT"/a\ b | echo $(cat 'c') # d`)
	if want := []string{"tail", "-1", "my dir/a b", "echo", "cat", "c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
