package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const internal = "github.com/gotune/gotune/cmd/gotune/internal/"

// eachFile visits the source files below a folder of internal, with their package's path from there and their imports.
func eachFile(t *testing.T, folder string, visit func(pkg string, file *ast.File, imports []string)) {
	t.Helper()
	visited := 0
	err := fs.WalkDir(os.DirFS("internal"), folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "/testdata/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("internal", path), nil, 0)
		if err != nil {
			return err
		}
		var imports []string
		for _, spec := range file.Imports {
			name, _ := strconv.Unquote(spec.Path.Value)
			imports = append(imports, name)
		}
		visit(filepath.ToSlash(filepath.Dir(path)), file, imports)
		visited++
		return nil
	})
	if err != nil || visited == 0 {
		t.Fatalf("%d files in %s: %v", visited, folder, err)
	}
}

func TestImportsFollowTheLayers(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "\n## Layers\n")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\| (`.*?) \\|").FindAllStringSubmatch(table, -1) {
		for folder := range strings.SplitSeq(row[1], ", ") {
			rows[strings.Trim(folder, "`")] = i + 1
		}
	}
	rowOf := func(pkg string) int {
		for rows[pkg] == 0 && pkg != "." {
			pkg = filepath.ToSlash(filepath.Dir(pkg))
		}
		return rows[pkg]
	}
	eachFile(t, ".", func(pkg string, _ *ast.File, imports []string) {
		if rowOf(pkg) == 0 {
			t.Errorf("docs/architecture.md leaves out %s", pkg)
		}
		for _, name := range imports {
			if imported, ours := strings.CutPrefix(name, internal); ours && rowOf(imported) > rowOf(pkg) {
				t.Errorf("%s imports %s, which is in a later row", pkg, imported)
			}
		}
	})
}

func TestStudiesOnlyDecide(t *testing.T) {
	outside := []string{"os", "os/exec", "net", "net/http", internal + "store", internal + "target"}
	eachFile(t, "study", func(pkg string, file *ast.File, imports []string) {
		if strings.HasPrefix(pkg, "study/lab/builder") { // the lab's programs, which no study imports
			return
		}
		for _, name := range imports {
			if slices.Contains(outside, name) || strings.HasPrefix(name, internal+"study/lab/builder") {
				t.Errorf("%s imports %s", pkg, name)
			}
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if s, ok := n.(*ast.SelectorExpr); ok && slices.Contains([]string{"Now", "Since", "Sleep", "AfterFunc"}, s.Sel.Name) {
				t.Errorf("%s uses the clock: %s", pkg, s.Sel.Name)
			}
			return true
		})
	})
}
