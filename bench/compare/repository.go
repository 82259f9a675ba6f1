package main

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

//go:embed subject
var subject embed.FS

//go:embed neighbour
var neighbourSource string

// deadCode is linked, and so moves other functions, but never runs.
const deadCode = `
func init() {
	if time.Now().Year() < 2000 {
		println(time.Now().AddDate(0, 0, units).Format(time.RFC850))
		time.NewTicker(time.Hour).Reset(time.Minute)
	}
}
`

// revisions returns, by its tag, what each revision replaces in change.go.
func revisions() map[string][]string {
	return map[string][]string{
		"base":          nil,
		"more":          {"units = 250", fmt.Sprint("units = ", 250*(100+*percent)/100)},
		"comment":       {"package main", "// A comment.\n\npackage main"},
		"dead":          {"import \"time\"\n", "import \"time\"\n" + deadCode},
		"pause":         {"Duration = 0", "Duration = 6 * time.Millisecond"},
		"brief":         {"units = 250", "units = 80"},
		"brief-more":    {"units = 250", "units = 86"},
		"brief-garbage": {"units = 250", "units = 80", "garbage = 0", "garbage = 200 << 10"},
	}
}

// enterRepository makes a repository with all the revisions, goes there, and returns the folder to remove.
func enterRepository() string {
	root, err := os.MkdirTemp("", "bench-compare-")
	check(err)
	files, err := fs.Sub(subject, "subject")
	check(err)
	check(os.CopyFS(filepath.Join(root, "source"), files))
	check(os.Chdir(filepath.Join(root, "source")))
	check(os.Setenv("GOTUNE_HOME", cmp.Or(os.Getenv("GOTUNE_HOME"), filepath.Join(root, "store"))))
	check(os.WriteFile("go.mod", []byte("module subject\n\ngo 1.25\n"), 0o644))
	original, err := os.ReadFile("change.go")
	check(err)
	run("git", "init")
	for tag, edits := range revisions() {
		check(os.WriteFile("change.go", []byte(strings.NewReplacer(edits...).Replace(string(original))), 0o644))
		run("git", "add", ".")
		run("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-m", tag)
		run("git", "tag", tag)
	}
	return root
}

// built returns the program of a revision. Its test binary has the same name, and .test.
func built(tag string) string {
	path := filepath.Join("..", tag)
	run("git", "checkout", tag)
	run("go", "build", "-o", path)
	run("go", "test", "-c", "-o", path+".test")
	return path
}
