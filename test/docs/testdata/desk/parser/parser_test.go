package parser

import (
	"strings"
	"testing"
)

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		strings.Fields("a line to parse")
	}
}
