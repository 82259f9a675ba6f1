package shell

import (
	"regexp"
	"strings"
)

// HasPlaceholder reports whether a shell line holds {name}. ${name} is the shell's own.
func HasPlaceholder(line, name string) bool {
	return strings.Count(line, "{"+name+"}") > strings.Count(line, "${"+name+"}")
}

var (
	placeholder    = regexp.MustCompile(`^\{([^{}]+)\}`)
	inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

// Fill puts each value where a shell line says {name}, quoted so that it stays text, whether the placeholder stands
// bare or inside quotes of either kind.
func Fill(line string, values map[string]string) string {
	var b strings.Builder
	var quote byte
	for i := 0; i < len(line); i++ {
		c := line[i]
		if m := placeholder.FindStringSubmatch(line[i:]); m != nil && !strings.HasSuffix(line[:i], "$") {
			if value, known := values[m[1]]; known {
				b.WriteString(quoteWithin(quote, value))
				i += len(m[0]) - 1
				continue
			}
		}
		end := i + 1
		switch {
		case c == '\\' && quote != '\'':
			end = min(i+2, len(line))
		case c == '#' && quote == 0 && (i == 0 || strings.ContainsRune(" \t\n;", rune(line[i-1]))):
			end = i + strings.IndexByte(line[i:]+"\n", '\n') // an apostrophe in a comment opens no quote
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
		b.WriteString(line[i:end])
		i = end - 1
	}
	return b.String()
}

func quoteWithin(quote byte, value string) string {
	single := strings.ReplaceAll(value, "'", `'\''`)
	switch {
	case quote == '"':
		return inDoubleQuotes.Replace(value)
	case quote == '\'' || plain.MatchString(value):
		return single
	}
	return "'" + single + "'"
}
