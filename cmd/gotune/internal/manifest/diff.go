package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/gotune/gotune/cmd/gotune/internal/manifest/yamledit"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

// Diff returns what an edit has changed, as a unified diff in which secrets are masked.
func Diff(before, after *File) string {
	a, b := strings.Split(before.text, "\n"), strings.Split(after.text, "\n")
	head, tail := 0, 0 // the lines that both begin and end with
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	// Masking is slow, so what is far from any change is left empty instead.
	const near = 20
	return udiff.Unified(before.Path, after.Path, before.masked(head-near, len(a)-tail+near), after.masked(head-near, len(b)-tail+near))
}

// A cover is the text to show in place of a part of the file.
type cover struct {
	start, end int
	text       string
}

var (
	// harmlessLine matches what may be shown of a document that was not parsed, such as a Secret.
	harmlessLine = regexp.MustCompile(`^\s*$|^(?:apiVersion|kind|metadata|spec):[\w ./"'-]*\s*$`)
	// commentedValue matches the value of an entry that is commented out, and so has lost its name.
	commentedValue = regexp.MustCompile(`(#[\s#]*value:\s*)\S.*`)
	comment        = regexp.MustCompile(`(?:^|\s)#.*`)
)

// Each program has its own way to take a password, as in mysql -pWORD. So no command's arguments are shown.
var (
	commandKeys         = []string{"command", "entrypoint", "test"}
	commandInstructions = []string{"RUN", "CMD", "ENTRYPOINT", "HEALTHCHECK", "ONBUILD"}
)

func hasArguments(command string) bool {
	return strings.ContainsAny(strings.TrimSpace(command), " \t\n,")
}

// masked returns the text with newlines for its line endings, and with each line in its place. Those
// outside the range from first to last are empty.
func (f *File) masked(first, last int) string {
	var covers []cover
	var entries []string
	for _, d := range f.documents {
		if d.line > last || d.line+strings.Count(d.Text, "\n") < first {
			continue
		}
		if d.Root == nil {
			covers = append(covers, cover{d.start, d.start + len(d.Text), maskLines(d.Text, harmlessLine.MatchString)})
		}
		for _, c := range secretsIn(d.Document) {
			covers = append(covers, cover{d.start + c.start, d.start + c.end, c.text})
		}
	}
	for _, s := range f.stages {
		for _, in := range s.instructions {
			if slices.Contains(commandInstructions, in.keyword) && hasArguments(in.arguments) {
				covers = append(covers, cover{in.offsets[0], in.end, maskLines(f.text[in.offsets[0]:in.end], nil)})
			}
			for _, p := range in.pairs {
				if text := f.text[p.value:p.end]; isSecret(p.name, cmp.Or(p.Value, text)) {
					covers = append(covers, cover{p.value, p.end, maskLines(text, nil)})
				}
			}
		}
	}
	for _, c := range f.Containers {
		for _, a := range c.assignments {
			entries = append(entries, a.name+"="+a.Value)
		}
	}

	var whole strings.Builder
	at := 0
	slices.SortStableFunc(covers, func(a, b cover) int { return a.start - b.start })
	for _, c := range covers {
		if c.start >= at {
			whole.WriteString(f.text[at:c.start] + c.text)
			at = c.end
		}
	}
	whole.WriteString(f.text[at:])

	// A variable's secret may also stand elsewhere, and any line may hold a token or a login.
	secrets := redact.New(slices.Compact(slices.Sorted(slices.Values(entries))))
	lines := strings.Split(strings.ReplaceAll(whole.String(), "\r", ""), "\n")
	for i, line := range lines {
		if i < first || i > last {
			lines[i] = ""
			continue
		}
		line = commentedValue.ReplaceAllString(secrets.Text(line), "${1}"+redact.Mask)
		lines[i] = comment.ReplaceAllStringFunc(line, redact.MaskRandomWords)
	}
	return strings.Join(lines, "\n")
}

// isSecret reports whether a variable's value is not to be shown. A diff has no need of another
// variable's value, so this masks more than is masked in a record.
func isSecret(name, value string) bool {
	isRuntime := strings.HasPrefix(name, "GO") && !strings.Contains(name, "_") && !strings.HasPrefix(name, "GOOGLE")
	return redact.HoldsSecret(name, value) || !isRuntime && redact.MaskRandomWords(value) != value
}

// secretsIn returns the covers for those of a document's values that are or may be secrets.
func secretsIn(d *yamledit.Document) (covers []cover) {
	hide := func(n *yamledit.Node) {
		if n.Kind() != yamledit.Null {
			start, end := n.Span()
			covers = append(covers, cover{start, end, maskLines(d.Text[start:end], nil)})
		}
	}
	d.Root.Walk(func(parent *yamledit.Node, e yamledit.Entry) {
		text := e.Value.Text()
		switch name, value, _ := strings.Cut(text, "="); {
		case parent.Get("kind").Text() == "Secret" && e.Key != "kind" && e.Key != "apiVersion",
			e.Key == "value" && isSecret(parent.Get("name").Text(), text),
			parent.Kind() == yamledit.List && !strings.Contains(name, " ") && isSecret(name, value),
			parent.Kind() == yamledit.Map && redact.HoldsSecret(e.Key, text):
			hide(e.Value)
		case e.Value.IsAlias():
		case e.Key == "args", slices.Contains(commandKeys, e.Key) && hasArguments(strings.Join(words(e.Value), " ")):
			hide(e.Value)
		case e.Key == "environment" && e.Value.Kind() == yamledit.Map:
			for _, variable := range e.Value.Entries() {
				if isSecret(variable.Key, variable.Value.Text()) {
					hide(variable.Value)
				}
			}
		case e.Value.Kind() == yamledit.List: // a flag's value may be the next item
			plain := words(e.Value)
			for i, word := range redact.New(nil).Words(plain) {
				if word != plain[i] {
					hide(e.Value.Entries()[i].Value)
				}
			}
		}
	})
	return covers
}

// maskLines masks all but the indentation of each line that show does not pass.
func maskLines(text string, show func(string) bool) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if rest := strings.TrimLeft(line, " \t\r"); rest != "" && (show == nil || !show(line)) {
			lines[i] = line[:len(line)-len(rest)] + redact.Mask
		}
	}
	return strings.Join(lines, "\n")
}
