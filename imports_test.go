package gotune_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/gotune/gotune"

// runGo runs the go command for Linux, with no workspace and no network, and returns the words it prints.
func runGo(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0", "GOWORK=off", "GOPROXY=off")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args, err, &stderr)
	}
	return strings.Fields(string(out))
}

// goList runs "go list" in the library. It first visits the library's files, since "go test" reuses
// a result until a file changes that the test itself has opened.
func goList(t *testing.T, args ...string) []string {
	t.Helper()
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." || !entry.IsDir() {
			return err
		}
		if _, err := os.Stat(filepath.Join(path, "go.mod")); err == nil || path[0] == '.' {
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return runGo(t, append([]string{"list"}, args...)...)
}

// A service that imports every package of the library keeps its go line, and requires nothing else.
// "go mod tidy" looks at the imports of all platforms, and at those of the library's tests.
func TestAServiceKeepsItsGoLineAndGainsNoOtherRequirement(t *testing.T) {
	library, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	source := "package service\n"
	for _, pkg := range goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...") {
		if !strings.Contains(pkg, "/internal/") {
			source += "import _ " + strconv.Quote(pkg) + "\n"
		}
	}
	if !strings.Contains(source, module+"/auto\"") {
		t.Fatalf("the blank import is not in\n%s", source)
	}
	want := "module example.com/service\n\ngo 1.22\n\nrequire " + module + " v0.0.0\n\n" +
		"replace " + module + " => " + strconv.Quote(library) + "\n"
	service := t.TempDir()
	for name, text := range map[string]string{"go.mod": want, "service.go": source} {
		if err := os.WriteFile(filepath.Join(service, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}

	runGo(t, "-C", service, "mod", "tidy")
	got, err := os.ReadFile(filepath.Join(service, "go.mod"))
	if err != nil {
		t.Fatal(err)
	}
	if strings.ReplaceAll(string(got), `"`, "") != strings.ReplaceAll(want, `"`, "") {
		t.Errorf("go mod tidy made the service's go.mod\n%s\nof\n%s", got, want)
	}
	if modules := runGo(t, "-C", service, "list", "-m", "-f", "{{.Path}}", "all"); len(modules) != 2 {
		t.Errorf("the service's versions depend on %q", modules)
	}
}

func TestPlainImportsStayLight(t *testing.T) {
	for pkg, banned := range map[string][]string{
		".":              {"net", "net/http", "os/exec", "regexp", "expvar", module + "/internal/profilefile"},
		"./profile":      {"net", "net/http", "os/exec", "regexp", "log/slog"},
		"./auto":         {"net", "net/http", "os/exec", "regexp", "log/slog", "encoding/json"},
		"./automaxprocs": {"net", "net/http", "os/exec", "regexp", "log/slog", "encoding/json"},
	} {
		for _, dep := range goList(t, "-deps", pkg) {
			if slices.Contains(banned, dep) {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
}
