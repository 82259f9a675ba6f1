package cli

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const modulePath = "github.com/gotune/gotune"

// A module is this one, as the compiler sees it.
type module struct {
	*testing.T
	importer types.Importer
	// public lists the packages that other modules can import.
	public []string
}

func loadModule(t *testing.T) module {
	list := func(args ...string) []string {
		cmd := exec.Command("go", append([]string{"list"}, args...)...)
		cmd.Dir, cmd.Stderr = "../../../..", t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Split(strings.TrimSpace(string(out)), "\n")
	}
	m, private := module{T: t}, regexp.MustCompile("^$|^"+modulePath+"/(internal|bench|examples|test)(/|$)")
	for _, path := range list("-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...") {
		if !private.MatchString(path) {
			m.public = append(m.public, path)
			// go test keeps a result until something changes that the test itself has opened.
			if _, err := os.ReadDir("../../../.." + strings.TrimPrefix(path, modulePath)); err != nil {
				t.Fatal(err)
			}
		}
	}
	files := map[string]string{}
	for _, line := range list(append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./cmd/gotune/internal/cli"}, m.public...)...) {
		path, file, _ := strings.Cut(line, " ")
		files[path] = file
	}
	m.importer = importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	return m
}

// exported returns what a package exports.
func (m module) exported(path string) (objects []types.Object) {
	pkg, err := m.importer.Import(path)
	if err != nil {
		m.Fatal(err)
	}
	for _, name := range pkg.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, pkg.Scope().Lookup(name))
		}
	}
	return objects
}

func (m module) apiPromises() (lines []string) {
	for _, path := range m.public {
		prefix := "api gotune" + strings.TrimPrefix(path, modulePath)
		lines = append(lines, prefix)
		for _, object := range m.exported(path) {
			for _, line := range objectPromises(object) {
				lines = append(lines, prefix+" "+line)
			}
		}
	}
	return lines
}

func objectPromises(object types.Object) []string {
	name, t := object.Name(), object.Type()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, spell(t), object.Val().ExactString())}
	case *types.Var:
		return []string{fmt.Sprintf("var %s %s", name, spell(t))}
	case *types.Func:
		return []string{"func " + name + strings.TrimPrefix(spell(t), "func")}
	}
	var lines []string
	form := spell(t.Underlying()) // an interface's whole form counts, since a new method breaks those who implement it
	if members, ok := t.Underlying().(*types.Struct); ok {
		form = "struct"
		for f := range members.Fields() {
			if f.Exported() {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", name, f.Name(), spell(f.Type())))
			}
		}
	}
	if lines = append(lines, "type "+name+" "+form); types.Comparable(t) {
		lines = append(lines, "type "+name+" is comparable")
	}
	for receiver, t := range map[string]types.Type{name: t, "*" + name: types.NewPointer(t)} {
		for method := range types.NewMethodSet(t).Methods() {
			if f := method.Obj(); f.Exported() {
				lines = append(lines, fmt.Sprintf("method (%s) %s%s", receiver, f.Name(), strings.TrimPrefix(spell(f.Type()), "func")))
			}
		}
	}
	return lines
}

// spell writes a type without the names of parameters, which no caller depends on.
func spell(t types.Type) string { return types.TypeString(nameless(t), (*types.Package).Name) }

func nameless(t types.Type) types.Type {
	f, ok := t.(*types.Signature)
	if !ok || f.TypeParams() != nil {
		return t
	}
	strip := func(list *types.Tuple) *types.Tuple {
		var bare []*types.Var
		for v := range list.Variables() {
			bare = append(bare, types.NewParam(token.NoPos, nil, "", nameless(v.Type())))
		}
		return types.NewTuple(bare...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(f.Params()), strip(f.Results()), f.Variadic())
}
