package config

import (
	_ "embed"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"text/template"
)

//go:embed template.yaml
var starter string

// WriteStarter writes a commented experiment file. The build line and the URL may be empty.
func WriteStarter(w io.Writer, build string, command []string, url string) error {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = quoteYAML(word)
	}
	values := map[string]string{"Schema": schemaURL, "Build": build}
	values["Command"] = "[" + strings.Join(words, ", ") + "]"
	if url != "" {
		values["URL"] = quoteYAML(url)
	}
	return template.Must(template.New("").Delims("[[", "]]").Parse(starter)).Execute(w, values)
}

var plainYAML = regexp.MustCompile(`^-{0,2}[A-Za-z./][\w./=-]*$`)

// quoteYAML returns text as a scalar that reads back the same. JSON's strings are YAML's too.
func quoteYAML(text string) string {
	if plainYAML.MatchString(text) && !strings.EqualFold(text, "null") && !strings.HasPrefix(text, "...") {
		return text
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(b.String())
}
