package redact

import (
	"reflect"
	"slices"
	"strings"
)

// A string is masked unless its field is one of keptFields. It is something that an experiment runs with, and so
// needs back before it can go on, unless its field is, or is within, one of proseFields.
var (
	// keptFields hold names, hashes and paths. Other data refers to those, and a password that happens to be spelled
	// like one must not break the link. A string of a named type is a fixed word, and is kept too.
	keptFields = []string{
		"ID", "Name", "Knob", "Metric", "Automatic", "Rebuild", "ChangesOutput", "Scale", "Search", "Enforce", "Study", "Size", "Project", "Node",
		"OS", "Arch", "Gotune", "Version", "GoVersion", "Hash", "TemplateHash", "Digest", "Programs", "Unset",
		"Dir", "Path", "File", "Stdin", "BodyFile", "TargetsFile", "Template", "Kubeconfig", "Context", "Namespace", "Root", "Binary",
		"Package", "Pattern", "JSON", "Method", "Image", "AgentImage", "Socket", "Secrets",
	}
	// proseFields are only ever read by people.
	proseFields = []string{"Invocation", "Warnings", "Failure", "Result", "Broken", "Rejected", "Description"}
)

// A place is where some texts stand in a value.
type place struct {
	// field is the name of the nearest struct field, unless the texts are values of the named knob.
	field, knob string
	prose       bool
	// command says that the texts are the words of a command.
	command bool
}

type placed struct {
	place
	text string
}

// visit calls f with each string of v, or list of strings.
func visit(v any, f func(place, []string)) { rewrite(v, f) }

// rewrite returns a deep copy of v, with the strings as f leaves them.
func rewrite[T any](v T, f func(place, []string)) T {
	walk(reflect.ValueOf(&v).Elem(), place{}, f)
	return v
}

// walk changes v in place, but first copies whatever v shares with other values.
func walk(v reflect.Value, at place, f func(place, []string)) {
	switch t := v.Type(); {
	case t == reflect.TypeFor[string]():
		texts := []string{v.String()}
		f(at, texts)
		v.SetString(texts[0])
	case v.IsZero():
	case t == reflect.TypeFor[[]string]():
		texts := slices.Clone(v.Interface().([]string))
		at.command = !at.prose && at.knob == "" && at.field != "Headers"
		f(at, texts)
		v.Set(reflect.ValueOf(texts))
	case t.Kind() == reflect.Pointer:
		v.Set(walkCopy(v.Elem(), at, f).Addr())
	case t.Kind() == reflect.Interface:
		v.Set(walkCopy(v.Elem(), at, f))
	case t.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		for i := range v.Len() {
			walk(v.Index(i), at, f)
		}
	case t.Kind() == reflect.Map:
		walkMap(v, at, f)
	case t.Kind() == reflect.Struct:
		walkStruct(v, at, f)
	}
}

func walkCopy(v reflect.Value, at place, f func(place, []string)) reflect.Value {
	own := reflect.New(v.Type()).Elem()
	own.Set(v)
	walk(own, at, f)
	return own
}

// walkMap takes a string under a key for the value of the knob with that name. It goes in the order of the keys, so
// that the same value is always masked in the same way.
func walkMap(v reflect.Value, at place, f func(place, []string)) {
	own, keys := reflect.MakeMapWithSize(v.Type(), v.Len()), v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		inner := at
		if v.Type().Elem().Kind() == reflect.String {
			inner = place{knob: key.String(), prose: at.prose}
		}
		own.SetMapIndex(key, walkCopy(v.MapIndex(key), inner, f))
	}
	v.Set(own)
}

func walkStruct(v reflect.Value, at place, f func(place, []string)) {
	knob := ""
	for i := range v.NumField() {
		field := v.Type().Field(i)
		if field.Name == "Name" || field.Name == "Knob" {
			knob = v.Field(i).String()
		}
		if !field.IsExported() || field.Tag.Get("json") == "-" || slices.Contains(keptFields, field.Name) && holdsOnlyText(field.Type) {
			continue
		}
		inner := place{field: field.Name, prose: at.prose || slices.Contains(proseFields, field.Name)}
		if knob != "" && (field.Name == "Values" || field.Name == "Baseline") {
			inner.field, inner.knob = "", knob
		}
		walk(v.Field(i), inner, f)
	}
}

func holdsOnlyText(t reflect.Type) bool {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return t.Kind() == reflect.String
}
