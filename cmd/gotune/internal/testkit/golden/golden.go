// Package golden compares whole outputs with files in testdata, so that a change of wording shows up as a diff.
// Call [Check] in a test, and run it with -update to accept a change.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// Check fails unless got is what the named file in testdata holds. With -update it writes the file.
func Check(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; run the test with -update to make it", err)
	}
	const end = "(the end)"
	have, want := append(strings.Split(got, "\n"), end), append(strings.Split(string(data), "\n"), end)
	if slices.Equal(have, want) {
		return
	}
	i := 0
	for i < min(len(have), len(want))-1 && have[i] == want[i] {
		i++
	}
	t.Errorf("%s:%d:\n got: %s\nwant: %s\nrun the test with -update, and review the diff", path, i+1, have[i], want[i])
}
