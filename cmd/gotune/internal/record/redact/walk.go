package redact

import (
	"reflect"
	"slices"
	"strings"
)

// Every string in a value is masked, and must be restored before an experiment can resume, except
// in these struct fields.
var (
	// identifierFields are never masked. They hold names, hashes and paths that other data refers
	// to, and a password that happens to be spelled like one must not break the link. For the same
	// reason a string of a named type, such as a status, is not masked.
	identifierFields = []string{
		"ID", "Name", "Knob", "Metric", "Automatic", "Rebuild", "ChangesOutput", "Scale", "Search",
		"Enforce", "Study", "Size", "Project", "Node", "OS", "Arch", "Gotune", "Version", "GoVersion",
		"Hash", "TemplateHash", "Digest", "Programs", "Unset", "Dir", "Path", "File", "Stdin",
		"BodyFile", "BodyDir", "TargetsFile", "Template", "Kubeconfig", "Context", "Namespace", "Root", "Binary",
		"Package", "Pattern", "JSON", "Method", "Image", "AgentImage", "Socket", "Secrets",
		"ImagePrograms", "PipedInput", "RequestsHash", "Commit", "ImportPath", "Packages", "Workload",
	}
	// messageFields, and all within them, are masked but never restored. Only people read them.
	messageFields = []string{
		"Invocation", "Warnings", "Failure", "Result", "Broken", "Rejected", "Objection", "Description",
	}
)

// A location says where in a value some texts are.
type location struct {
	field   string // the name of the nearest struct field, unless knob is set
	knob    string // the knob that they are values of
	message bool   // they are within one of messageFields
	command bool   // they are the words of a command
}

type locatedText struct {
	location
	text string
}

// visit calls f with each string, or list of strings, in v. f must not change them.
func visit(v any, f func(location, []string)) {
	walker{f: f}.walk(reflect.ValueOf(&v).Elem(), location{})
}

// rewrite returns a deep copy of v, with the strings as f leaves them.
func rewrite[T any](v T, f func(location, []string)) T {
	walker{f: f, rewrites: true}.walk(reflect.ValueOf(&v).Elem(), location{})
	return v
}

type walker struct {
	f func(location, []string)
	// rewrites has the walker store what f changes. It then copies all that the value shares with
	// others: slices, maps and what pointers point to.
	rewrites bool
}

func (w walker) walk(v reflect.Value, at location) {
	switch t := v.Type(); {
	case t == reflect.TypeFor[string]():
		texts := []string{v.String()}
		w.f(at, texts)
		if w.rewrites {
			v.SetString(texts[0])
		}
	case v.IsZero():
	case t.Kind() == reflect.Struct:
		w.walkStruct(v, at)
	case t.Kind() == reflect.Slice:
		w.walkSlice(v, at)
	case t.Kind() == reflect.Map:
		w.walkMap(v, at)
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface:
		elem := w.walkElem(v.Elem(), at)
		if w.rewrites && t.Kind() == reflect.Pointer {
			v.Set(elem.Addr())
		} else if w.rewrites {
			v.Set(elem)
		}
	}
}

// walkElem walks the element of a pointer, an interface or a map, and returns its rewritten copy.
func (w walker) walkElem(v reflect.Value, at location) reflect.Value {
	if w.rewrites {
		clone := reflect.New(v.Type()).Elem()
		clone.Set(v)
		v = clone
	}
	w.walk(v, at)
	return v
}

func (w walker) walkSlice(v reflect.Value, at location) {
	if w.rewrites {
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
	}
	if v.Type() == reflect.TypeFor[[]string]() {
		at.command = !at.message && at.knob == "" && at.field != "Headers"
		w.f(at, v.Interface().([]string))
		return
	}
	for i := range v.Len() {
		w.walk(v.Index(i), at)
	}
}

// walkMap treats a string under a key as the value of the knob with that name. It goes in the
// order of the keys, so that a value is always masked in the same way.
func (w walker) walkMap(v reflect.Value, at location) {
	original := reflect.ValueOf(v.Interface())
	if w.rewrites {
		v.Set(reflect.MakeMapWithSize(v.Type(), v.Len()))
	}
	keys := original.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		inner := at
		if v.Type().Elem().Kind() == reflect.String {
			inner = location{knob: key.String(), message: at.message}
		}
		elem := w.walkElem(original.MapIndex(key), inner)
		if w.rewrites {
			v.SetMapIndex(key, elem)
		}
	}
}

func (w walker) walkStruct(v reflect.Value, at location) {
	knob := "" // if the struct describes a knob, its name
	for i := range v.NumField() {
		field := v.Type().Field(i)
		if field.Name == "Name" || field.Name == "Knob" {
			knob = v.Field(i).String()
		}
		isIdentifier := slices.Contains(identifierFields, field.Name) && holdsOnlyText(field.Type)
		if isIdentifier || !field.IsExported() || field.Tag.Get("json") == "-" {
			continue
		}
		inner := location{field: field.Name, message: at.message || slices.Contains(messageFields, field.Name)}
		if knob != "" && (field.Name == "Values" || field.Name == "Baseline") {
			inner.field, inner.knob = "", knob
		}
		w.walk(v.Field(i), inner)
	}
}

func holdsOnlyText(t reflect.Type) bool {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return t.Kind() == reflect.String
}
