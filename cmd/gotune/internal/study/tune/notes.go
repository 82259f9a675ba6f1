package tune

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/study"
)

// notes shows findings and warnings, each topic once, and keeps the warnings for the report.
type notes struct {
	show     func(study.Message)
	warnings []string
	topics   map[string]bool
}

// newNotes returns notes that start with warnings which have been shown already.
func newNotes(show func(study.Message), shown []string) *notes {
	n := &notes{show: show, topics: map[string]bool{}}
	for _, text := range shown {
		if !n.topics[text] {
			n.topics[text], n.warnings = true, append(n.warnings, text)
		}
	}
	return n
}

func (n *notes) cloneNotes() notes {
	return notes{n.show, slices.Clone(n.warnings), maps.Clone(n.topics)}
}

// warn shows and keeps a warning, if it is the first on its topic.
func (n *notes) warn(topic, format string, args ...any) {
	if !n.topics[topic] {
		text := fmt.Sprintf(format, args...)
		n.topics[topic], n.warnings = true, append(n.warnings, text)
		n.show(study.Message{Text: text, Warning: true})
	}
}

// tell shows a finding, if it is the first on its topic.
func (n *notes) tell(topic, format string, args ...any) {
	if !n.topics[topic] {
		n.topics[topic] = true
		n.show(study.Message{Text: fmt.Sprintf(format, args...)})
	}
}
