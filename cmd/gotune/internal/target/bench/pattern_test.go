package bench

import "testing"

func TestEachAlternativeHasItsOwnLevels(t *testing.T) {
	for _, c := range []struct{ pattern, function, want string }{
		{"A|Z/small", "BenchmarkA", "^BenchmarkA$"},
		{"A|Z/small", "BenchmarkZ", "^BenchmarkZ$/small"},
		{"A/x|Z", "BenchmarkZ", "^BenchmarkZ$"},
		{"A/x|A/y", "BenchmarkA", "^BenchmarkA$/x|^BenchmarkA$/y"},
		{"(A|Z)/(x|y)", "BenchmarkZ", "^BenchmarkZ$/(x|y)"},
		{`[|/(Z]/a\|b`, "BenchmarkZ", `^BenchmarkZ$/a\|b`},
		{"A/Z", "BenchmarkZ", ""},
	} {
		top, err := topLevel(c.pattern)
		if got := narrow(c.pattern, c.function); got != c.want || err != nil || top.MatchString(c.function) != (c.want != "") {
			t.Errorf("%+v: got %q, with the top level %v, %v", c, got, top, err)
		}
	}
}
