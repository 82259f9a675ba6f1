package shell

import (
	"encoding/json"
	"io"
	"strings"
)

// WriteJSON writes v as one indented document that is safe to print. Package json alone leaves some
// control characters, and those that reorder text, as they are.
func WriteJSON(w io.Writer, v any) error {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return err
	}
	// Of the escapes that Printable would write here, only that of DEL is not JSON's too.
	_, err := io.WriteString(w, Printable(strings.ReplaceAll(b.String(), "\x7f", `\u007f`)))
	return err
}
