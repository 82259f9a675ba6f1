package manifest_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"pgregory.net/rapid"

	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/seeded"
)

type object = map[string]any

// A stylist writes data as YAML, and draws the style of each part.
type stylist struct {
	*rapid.T
	step, listStep int
	comments       int
}

func (s *stylist) oneIn(n int) bool { return rapid.IntRange(1, n).Draw(s.T, "chance") == n }

func (s *stylist) comment() string {
	if !s.oneIn(4) {
		return ""
	}
	s.comments++
	return fmt.Sprintf("  # note %d: {é} \"", s.comments)
}

var bare = regexp.MustCompile(`^(?:[A-Z]\w+(=\w+)?|\d+(Mi|m|MiB))$`)

func (s *stylist) scalar(text string) string {
	switch {
	case bare.MatchString(text) && !s.oneIn(3):
		return text
	case !strings.ContainsAny(text, "\n\t") && s.oneIn(2):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

func (s *stylist) keys(o object) []string {
	return rapid.Permutation(slices.Sorted(maps.Keys(o))).Draw(s.T, "keys")
}

// flow writes v in brackets, perhaps with an entry on each line.
func (s *stylist) flow(v any, indent string) string {
	var entries []string
	brackets := "[]"
	switch v := v.(type) {
	case string:
		return s.scalar(v)
	case []any:
		for _, item := range v {
			entries = append(entries, s.flow(item, indent+" "))
		}
	case object:
		brackets = "{}"
		for _, key := range s.keys(v) {
			entries = append(entries, key+": "+s.flow(v[key], indent+" "))
		}
	}
	if len(entries) == 0 || !s.oneIn(3) {
		return brackets[:1] + strings.Join(entries, ", ") + brackets[1:]
	}
	last := rapid.SampledFrom([]string{"", ","}).Draw(s.T, "last")
	return brackets[:1] + "\n" + indent + strings.Join(entries, ",\n"+indent) + last + "\n" + indent + brackets[1:]
}

// block writes a list or a map as lines that begin at a column.
func (s *stylist) block(v any, column int) (text string) {
	indent := strings.Repeat(" ", column)
	inLine := func(v any) bool { return reflect.ValueOf(v).Len() == 0 || s.oneIn(5) }
	if list, isList := v.([]any); isList {
		for _, item := range list {
			if _, isText := item.(string); isText || inLine(item) {
				text += indent + "- " + s.flow(item, indent+"   ") + s.comment() + "\n"
			} else {
				text += indent + "- " + s.block(item, column+2)[column+2:]
			}
		}
		return text
	}
	for i, key := range s.keys(v.(object)) {
		if i > 0 && s.oneIn(8) {
			text += strings.TrimSpace(s.comment()) + "\n"
		}
		value := v.(object)[key]
		word, isText := value.(string)
		_, isList := value.([]any)
		switch text += indent + key + ":"; {
		case isText && word != "" && !strings.ContainsAny(word, "\t") && s.oneIn(8):
			text += " |-" + s.comment() + "\n" + indent + "  " + strings.ReplaceAll(word, "\n", "\n  "+indent) + "\n"
		case isText || inLine(value):
			text += " " + s.flow(value, indent+"  ") + s.comment() + "\n"
		case isList:
			text += s.comment() + "\n" + s.block(value, column+s.listStep)
		default:
			text += s.comment() + "\n" + s.block(value, column+s.step)
		}
	}
	return text
}

var (
	names  = []string{"GOGC", "GOMAXPROCS", "MODE", "NOTE"}
	values = []string{"50", "off", "Fast", "010", "1e3", "null", "a: b # c", "it's \"so\"", "two\nlines", "tab\there", "größe ✓", "[x], {y}", `back\slash`, "*&!%@"}
)

// A model is a container as plain data, from which both the file and its expected edit are made.
type model struct {
	names           []string
	env             map[string]string
	limit, request  int // in MiB
	envIsList, bare bool
}

func drawModel(t *rapid.T) model {
	m := model{env: drawVariables(t, values), envIsList: rapid.Bool().Draw(t, "list"), bare: rapid.Bool().Draw(t, "bare")}
	m.names = rapid.Permutation(slices.Sorted(maps.Keys(m.env))).Draw(t, "order")
	m.limit, m.request = rapid.SampledFrom([]int{0, 500}).Draw(t, "limit"), rapid.SampledFrom([]int{0, 100, 400}).Draw(t, "request")
	return m
}

func drawVariables(t *rapid.T, values []string) map[string]string {
	env := rapid.MapOfN(rapid.SampledFrom(names), rapid.SampledFrom(values), 0, 3).Draw(t, "variables")
	if env["GOGC"] != "" { // any other word would mean the same as none
		env["GOGC"] = rapid.SampledFrom([]string{"50", "400", "off"}).Draw(t, "percent")
	}
	return env
}

func (m model) with(a manifest.Answer) model {
	m.names, m.env = slices.Clone(m.names), space.Settings(m.env).With(a.Settings)
	for _, name := range slices.Sorted(maps.Keys(a.Settings)) {
		if !slices.Contains(m.names, name) {
			m.names = append(m.names, name)
		}
	}
	m.names = slices.DeleteFunc(m.names, func(name string) bool { return m.env[name] == "" })
	if limit := int(a.Limits.Memory / space.MiB); limit > 0 {
		m.limit, m.request = limit, min(m.request, limit)
	}
	return m
}

func (m model) kubernetes(name string) object {
	env, resources := []any{}, object{}
	for _, name := range m.names {
		env = append(env, object{"name": name, "value": m.env[name]})
	}
	for key, size := range map[string]int{"limits": m.limit, "requests": m.request} {
		if size > 0 {
			resources[key] = object{"memory": fmt.Sprint(size, "Mi")}
		}
	}
	return m.trim(object{"name": name, "image": "Image", "env": env, "resources": resources})
}

func (m model) compose() object {
	list, pairs, resources := []any{}, object{}, object{}
	for _, name := range m.names {
		list, pairs[name] = append(list, name+"="+m.env[name]), m.env[name]
	}
	for key, size := range map[string]int{"limits": m.limit, "reservations": m.request} {
		if size > 0 {
			resources[key] = object{"memory": fmt.Sprint(size, "m")}
		}
	}
	service := object{"image": "Image", "environment": pairs, "deploy": object{"resources": resources}}
	if m.envIsList {
		service["environment"] = list
	}
	return m.trim(service)
}

func (m model) trim(o object) object {
	if m.bare {
		return normal(o).(object)
	}
	return o
}

// normal returns data without empty lists and maps, with each number as text and each environment as a map.
func normal(v any) any {
	switch v := v.(type) {
	case []any:
		var list []any
		for _, item := range v {
			list = append(list, normal(item))
		}
		return list
	case object:
		o := object{}
		for key, value := range v {
			if value = normal(value); reflect.ValueOf(value).Len() > 0 {
				o[key] = value
			}
		}
		return o
	}
	return fmt.Sprint(v)
}

// sameMeaning is the data as Compose takes it, to which a list of variables and a map are one.
func sameMeaning(v any) any {
	o := normal(v).(object)
	services, _ := o["services"].(object)
	for _, service := range services {
		if list, isList := service.(object)["environment"].([]any); isList {
			pairs := object{}
			for _, item := range list {
				name, value, _ := strings.Cut(item.(string), "=")
				pairs[name] = value
			}
			service.(object)["environment"] = pairs
		}
	}
	return o
}

// applyTwice returns a file's text after an edit, which a second must leave as it is.
func applyTwice(t *rapid.T, path, text string, a manifest.Answer) string {
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	var texts []string
	for range 2 {
		f, err := manifest.Open(path)
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		c, err := f.Pick(manifest.Choice{Name: "App"})
		if err == nil {
			f, _, err = f.Apply(c, a)
		}
		if err == nil {
			err = f.Save()
		}
		data, _ := os.ReadFile(path)
		if texts = append(texts, string(data)); err != nil {
			t.Fatalf("%v\n%s", err, data)
		}
	}
	if texts[0] != texts[1] {
		t.Fatalf("a second edit changes\n%s\nto\n%s", texts[0], texts[1])
	}
	return texts[0]
}

// keeps reports whether after has these parts of before, in their order.
func keeps(after string, parts []string) (missing string) {
	for _, part := range parts {
		var found bool
		if _, after, found = strings.Cut(after, part); !found {
			return part
		}
	}
	return ""
}

func TestNothingButTheIntendedValuesChanges(t *testing.T) {
	path := filepath.Join(t.TempDir(), "deploy.yaml")
	seeded.Check(t, func(t *rapid.T) {
		app, other, isCompose := drawModel(t), drawModel(t), rapid.Bool().Draw(t, "compose")
		data := func(app model) object {
			if isCompose {
				return object{"services": object{"App": app.compose(), "Other": other.compose()}}
			}
			return object{"kind": "Pod", "metadata": object{"name": "Web"}, "spec": object{"containers": []any{app.kubernetes("App"), other.kubernetes("Other")}}}
		}
		a := manifest.Answer{
			Settings: drawVariables(t, append([]string{"", ""}, values...)), Before: trial.Limits{Memory: int64(app.limit) * space.MiB},
			Limits: trial.Limits{Memory: rapid.SampledFrom([]int64{0, 300, 700}).Draw(t, "memory") * space.MiB},
		}
		s := &stylist{T: t, step: rapid.IntRange(1, 4).Draw(t, "step"), listStep: rapid.IntRange(0, 4).Draw(t, "list step")}
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		save := func(text string) string { return strings.ReplaceAll(text, "\n", ending) }
		head, tail := save("kind: Secret\ndata: {a: b}\n--- # the next\n"), save("---\nkind: Service\n# the end")
		before := save(s.block(data(app), 0))

		whole := applyTwice(t, path, head+before+tail, a)
		after, hasHead := strings.CutPrefix(whole, head)
		after, hasTail := strings.CutSuffix(after, tail)
		plain := strings.ReplaceAll(after, ending, "\n")
		if !hasHead || !hasTail || save(plain) != after {
			t.Fatalf("another document or a line ending has changed:\n%q", whole)
		}
		var got any
		if err := yaml.Unmarshal([]byte(plain), &got); err != nil || !reflect.DeepEqual(sameMeaning(got), sameMeaning(data(app.with(a)))) {
			t.Fatalf("%v: with %v\n%s\nbecame\n%s", err, a, before, after)
		}
		if slices.Contains(slices.Collect(maps.Values(a.Settings)), "") {
			return // an entry that is taken out takes its comments along
		}
		// Every byte stays, but those of the old values that were to change and of empty brackets.
		old := `\[\]|\{\}|\|-|["']|[45]00(Mi|m)`
		for name := range a.Settings {
			for _, value := range []string{strconv.Quote(app.env[name]), strings.ReplaceAll(app.env[name], "'", "''"), app.env[name]} {
				if value = strings.TrimSuffix(strings.TrimPrefix(value, `"`), `"`); value != "" {
					old = strings.ReplaceAll(regexp.QuoteMeta(value), "\n", `\s+`) + "|" + old
				}
			}
		}
		parts := strings.Fields(strings.NewReplacer(",", " , ", "[", " [ ", "]", " ] ", "}", " } ").Replace(regexp.MustCompile(old).ReplaceAllString(before, " ")))
		if missing := keeps(after, parts); missing != "" {
			t.Fatalf("%q is lost: with %v\n%s\nbecame\n%s", missing, a, before, after)
		}
		if reflect.DeepEqual(normal(data(app)), normal(data(app.with(a)))) && after != before {
			t.Fatalf("nothing was to change, yet\n%s\nbecame\n%s", before, after)
		}
	})
}

func TestNothingElseChangesInADockerfile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "Dockerfile")
	others := []string{
		"RUN make \\\n  # ENV GOGC=1\n  all", "RUN cat <<EOF\nENV GOGC=1\nEOF", "# ENV GOGC=1", "", "CMD [\"app\"]", "LABEL a=\"ENV GOGC=1\"", "ENV\tKEEP='GOGC=1 x'",
	}
	spellings := []string{"ENV GOGC=%s", "env GOGC %s", "  ENV A=1 GOGC=\"%s\"", "ENV A=1 \\\n    GOGC='%s' \\ \n    B=2"}
	seeded.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.SampledFrom(others), 0, 5).Draw(t, "lines")
		spelling, at := rapid.SampledFrom(append(spellings, "")).Draw(t, "spelling"), rapid.IntRange(0, len(lines)).Draw(t, "at")
		ending, last := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending"), rapid.SampledFrom([]string{"", "\n"}).Draw(t, "last")
		file := func(value string) string {
			own := slices.Insert(slices.Clone(lines), at, strings.ReplaceAll(spelling, "%s", value))
			text := "FROM golang AS build\nENV GOGC=7\nFROM scratch AS App\n" + strings.Join(own, "\n") + last + "FROM x"[:6*len(last)]
			return strings.ReplaceAll(text, "\n", ending)
		}
		after := applyTwice(t, path, file("50"), manifest.Answer{Settings: space.Settings{"GOGC": "400"}})
		if spelling == "" {
			start, rest, found := strings.Cut(after, ending+"ENV GOGC=400")
			if !found || strings.Contains(rest, "RUN") || !strings.Contains(start, "AS App") {
				t.Fatalf("the line is missing or misplaced:\n%s", after)
			}
			after = start + rest
		}
		if after != file("400") {
			t.Fatalf("\n%q\nbecame\n%q", file("50"), after)
		}
	})
}

// A file with a few bytes changed at random is edited or refused. It never causes a panic.
func TestADamagedFileIsEditedOrRefused(t *testing.T) {
	dir := copyCorpus(t)
	marks := []string{"", " ", "\n", "\t", "\r", "- ", ": ", "#", "'", `"`, "{", "}", "[", "]", ",", "&a ", "*a", "!!str ", "|", "? ", "\\", "$", "=", "<<", "---\n", "é"}
	seeded.Check(t, func(t *rapid.T) {
		s := rapid.SampledFrom(corpus).Draw(t, "sample")
		data, err := os.ReadFile(filepath.Join("testdata/corpus", s.file))
		text := string(data)
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			// rapid prefers small numbers, which would leave the end of the file alone.
			at := rapid.IntRange(0, 1<<20).Draw(t, "place") * 7919 % len(text)
			text = text[:at] + rapid.SampledFrom(marks).Draw(t, "mark") + text[min(at+rapid.IntRange(0, 2).Draw(t, "cut"), len(text)):]
		}
		s.file = "damaged-" + filepath.Base(s.file)
		if err := cmp.Or(err, os.WriteFile(filepath.Join(dir, s.file), []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
		_, err = s.edit(dir)
		after, _ := os.ReadFile(filepath.Join(dir, s.file))
		if err != nil && string(after) != text {
			t.Fatalf("refused with %v, and changed", err)
		} else if err != nil {
			return
		}
		if _, c, err := s.open(dir); err != nil || !strings.Contains(describe(c), "GOGC=400") {
			t.Fatalf("%v\n%s\nbecame\n%s", err, text, after)
		}
	})
}
