package trial

import (
	"reflect"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// WithInput returns t with value in place of {name}, wherever a run can differ by its input. In a shell line the value
// is quoted, and ${name} is always left alone. filled reports whether there was such a place in what the program itself
// is given, and not only in the lines and metrics around it.
func (t Target) WithInput(name, value string) (_ Target, filled bool) {
	replacer := strings.NewReplacer("${"+name+"}", "${"+name+"}", "{"+name+"}", value)
	was := t
	t.Command, t.Metrics = slices.Clone(t.Command), slices.Clone(t.Metrics)
	texts, lines := []*string{&t.Stdin}, []*string{&t.Prepare, &t.Cleanup, &t.Check}
	for i := range t.Command {
		texts = append(texts, &t.Command[i])
	}
	for i := range t.Metrics {
		texts, lines = append(texts, &t.Metrics[i].File), append(lines, &t.Metrics[i].Command)
	}
	if t.Benchmark != nil {
		b := *t.Benchmark
		t.Benchmark, texts = &b, append(texts, &b.Pattern)
	}
	if t.Service != nil {
		s := *t.Service
		t.Service, s.Headers = &s, slices.Clone(s.Headers)
		texts, lines = append(texts, &s.URL, &s.Ready, &s.Body, &s.BodyFile, &s.TargetsFile), append(lines, &s.Load)
		for i := range s.Headers {
			texts = append(texts, &s.Headers[i])
		}
	}
	for _, text := range texts {
		*text = replacer.Replace(*text)
	}
	for _, line := range lines {
		*line = shell.Fill(*line, map[string]string{name: value})
	}
	given := func(t Target) []any { return []any{t.Command, t.Stdin, t.Benchmark, t.Service} }
	return t, !reflect.DeepEqual(given(t), given(was))
}
