package page

import "testing"

func TestEscapeMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"# heading": `\# heading`,
		"- item":    `\- item`,
		"===":       `\===`,
		"-29%":      "-29%",
		"a | cell":  "a &#124; cell",
		"*a* _b_":   "&#42;a&#42; &#95;b&#95;",
		`&lt; \`:    "&#38;lt; &#92;",
	} {
		if got := escapeMarkdown(text); got != want {
			t.Errorf("escapeMarkdown(%q) = %q, want %q", text, got, want)
		}
	}
}
