package cli

import (
	"flag"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/gotune/gotune/internal/doctor"
	"github.com/gotune/gotune/internal/record"
	"github.com/gotune/gotune/internal/report"
	"github.com/gotune/gotune/internal/version"
)

// What other programs rely on is listed in testdata/promises.txt. The list only grows: -update adds to it.
func TestNoPromiseIsBroken(t *testing.T) {
	const file = "testdata/promises.txt"
	have := flagPromises()
	for name, document := range map[string]any{
		"show": report.Report{}, "export": record.Experiment{}, "list": record.Entry{}, "limits": limitsView{}, "doctor": doctor.Report{},
		"version": version.Info{},
	} {
		have = append(have, fieldPromises("json "+name+" ", reflect.TypeOf(document))...)
	}
	for _, pkg := range []string{".", "auto", "ecs", "profile", "expvar", "promtext", "maxprocs", "automaxprocs"} {
		have = append(have, apiPromises(t, pkg)...)
	}

	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(have, line) {
			t.Errorf("removed or changed: %s", line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(have, promised))))
	if flag.Lookup("update").Value.String() == "true" {
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if len(all) > len(promised) {
		t.Errorf("%d things are new; run this test with -update, and review the diff", len(all)-len(promised))
	}
}

func flagPromises() (lines []string) {
	for _, cmd := range NewRoot().Commands() {
		if cmd.Hidden {
			continue
		}
		lines = append(lines, "command "+cmd.Name())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("flag %s --%s %s", cmd.Name(), f.Name, f.Value.Type()))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("flag %s -%s for --%s", cmd.Name(), f.Shorthand, f.Name))
			}
		})
	}
	return lines
}

func fieldPromises(path string, t reflect.Type) (lines []string) {
	if _, marshals := reflect.PointerTo(t).MethodByName("MarshalText"); marshals {
		return []string{path + " string"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return fieldPromises(path, t.Elem())
	case reflect.Slice, reflect.Array:
		return fieldPromises(path+"[]", t.Elem())
	case reflect.Map:
		return fieldPromises(path+".*", t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			f := t.Field(i)
			switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
			case f.Anonymous && name == "":
				lines = append(lines, fieldPromises(path, f.Type)...)
			case name == "" && f.IsExported():
				lines = append(lines, fieldPromises(path+"."+f.Name, f.Type)...)
			case name != "" && name != "-":
				lines = append(lines, fieldPromises(path+"."+name, f.Type)...)
			}
		}
		return lines
	}
	return []string{path + " " + t.Kind().String()}
}

func apiPromises(t *testing.T, pkg string) []string {
	found, err := build.ImportDir(filepath.Join("../..", pkg), 0)
	if err != nil {
		t.Fatal(err)
	}
	lines := []string{"api " + found.Name}
	add := func(name *ast.Ident, format string, args ...any) {
		if name.IsExported() {
			lines = append(lines, "api "+found.Name+" "+fmt.Sprintf(format, args...))
		}
	}
	for _, name := range found.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(found.Dir, name), nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.FileExports(file)
		ast.Inspect(file, func(node ast.Node) bool {
			switch n := node.(type) {
			case *ast.FuncDecl:
				add(n.Name, "func (%s) %s(%s) (%s)", typesOf(n.Recv), n.Name, typesOf(n.Type.Params), typesOf(n.Type.Results))
				return false
			case *ast.ValueSpec:
				for _, name := range n.Names {
					add(name, "value %s", name)
				}
			case *ast.TypeSpec:
				members, isStruct := n.Type.(*ast.StructType)
				if !isStruct {
					add(n.Name, "type %s %s", n.Name, types.ExprString(n.Type))
					break
				}
				add(n.Name, "type %s struct", n.Name)
				for _, f := range members.Fields.List {
					for _, name := range f.Names {
						add(name, "field %s.%s %s", n.Name, name, types.ExprString(f.Type))
					}
				}
			}
			return true
		})
	}
	return lines
}

// typesOf leaves out the names, which a caller does not depend on.
func typesOf(list *ast.FieldList) string {
	if list == nil {
		return ""
	}
	var all []string
	for _, f := range list.List {
		all = append(all, slices.Repeat([]string{types.ExprString(f.Type)}, max(len(f.Names), 1))...)
	}
	return strings.Join(all, ", ")
}
