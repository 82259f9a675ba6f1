package gotune_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/gotune/gotune"

func goList(t *testing.T, goos string, args ...string) []string {
	t.Helper()
	// go test keeps a result until something changes that the test itself has opened.
	if err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, _ error) error {
		if path == ".git" {
			return fs.SkipDir
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Env = append(os.Environ(), "GOOS="+goos, "CGO_ENABLED=0")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list %s: %v\n%s", args, err, &stderr)
	}
	return strings.Fields(string(out))
}

// A package outside the project's own folders is one that services may import.
func TestServicesGetTheStandardLibraryAlone(t *testing.T) {
	public := []string{module}
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && name[0] != '.' && !slices.Contains([]string{"internal", "cmd", "bench", "test", "examples"}, name) {
			public = append(public, goList(t, "linux", "-e", "-f", `{{if and .GoFiles .Module (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./"+name+"/...")...)
		}
	}
	if !slices.Contains(public, module+"/auto") {
		t.Fatalf("the blank import is not among %q", public)
	}
	for _, goos := range []string{"linux", "darwin", "windows"} {
		for _, dep := range goList(t, goos, append([]string{"-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}"}, public...)...) {
			if !strings.HasPrefix(dep+"/", module+"/") {
				t.Errorf("on %s, services would link %s", goos, dep)
			}
		}
	}
}

func TestPlainImportsStayLight(t *testing.T) {
	for pkg, banned := range map[string][]string{
		".":              {"net", "net/http", "os/exec", "regexp", "expvar", module + "/internal/profilefile"},
		"./profile":      {"net", "net/http", "os/exec", "regexp", "log/slog"},
		"./auto":         {"net", "net/http", "os/exec", "regexp", "log/slog", "encoding/json"},
		"./automaxprocs": {"net", "net/http", "os/exec", "regexp", "log/slog", "encoding/json"},
	} {
		for _, dep := range goList(t, "linux", "-deps", pkg) {
			if slices.Contains(banned, dep) {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
}
