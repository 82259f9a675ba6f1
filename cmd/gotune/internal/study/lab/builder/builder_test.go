package builder_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/study/lab/builder"
)

// A toolchain that claims to be old makes the compiler hold the workloads to that language.
func TestWorkloadsKeepToTheOldLanguage(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	local := record.Toolchain{Root: strings.TrimSpace(string(root)), Version: "go" + builder.Language}
	dir, builds := t.TempDir(), 0
	for range 2 {
		binary, err := builder.Build(t.Context(), local, dir, "", func(string) { builds++ })
		if err != nil {
			t.Fatal(err)
		}
		if out, err := exec.Command(binary, "sieve", "10").Output(); err != nil || !strings.Contains(string(out), " ops=10 ") || builds != 1 {
			t.Errorf("after %d builds: %s, %v", builds, out, err)
		}
	}
}
