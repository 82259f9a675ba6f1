package loadtool

import (
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// kept is how much of each end of an output is kept. Most summaries come last, after any amount of
// logging, but ghz's JSON has its figures first and then a hundred bytes for each request.
const kept = 1 << 20

// An Output keeps both ends of what a load command prints. The zero value is ready for use.
type Output struct{ text []byte }

// Write never fails.
func (o *Output) Write(p []byte) (int, error) {
	o.text = append(o.text, p...)
	if len(o.text) > 3*kept {
		o.text = append(o.text[:kept], o.text[len(o.text)-kept:]...)
	}
	return len(p), nil
}

// Summary returns the summary in the output. It is an error if there are several, or if one has a
// part missing: no figure is guessed.
func (o *Output) Summary() (*Summary, error) {
	text := string(metric.WithoutColor(o.text))
	return read(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
}
