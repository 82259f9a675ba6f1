package textfile

import "strings"

// WithoutEmptyDocuments blanks the "---" of each YAML document that holds only comments, as Helm
// writes them. The parser would take the first of those for the end of the file.
func WithoutEmptyDocuments(text string) string {
	lines := strings.Split(text, "\n")
	empty := -1 // the line that began the current document, while that is empty
	for i, line := range lines {
		content, _, _ := strings.Cut(line, "#")
		switch content = strings.TrimRight(content, " \t\r"); {
		case content == "---":
			if empty >= 0 {
				lines[empty] = ""
			}
			empty = i
		case content != "":
			empty = -1
		}
	}
	return strings.Join(lines, "\n")
}

// YAMLHint returns the next step for a text that is not YAML, or "" if it has none of the usual
// causes.
func YAMLHint(text string) string {
	switch text = "\n" + text; {
	case strings.Contains(text, "\n```"):
		return "take out the ``` lines, which are Markdown's"
	case strings.Contains(text, "\n<<<<<<< "):
		return "resolve the merge conflict"
	case strings.Contains(text, "\n\t") || strings.Contains(text, " \t"):
		return "indent with spaces: YAML takes no tabs"
	case strings.Contains(text, "\u00a0"):
		return "the file has a no-break space; type a plain one"
	}
	return ""
}
