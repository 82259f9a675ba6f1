package config

import (
	"strings"
	"testing"
)

func TestAnEmptyDocumentDoesNotEndAFile(t *testing.T) {
	if root, err := parseYAML("f", "---\n# a licence\n---\nruns: 5\n"); err != nil || len(root.keys) != 1 {
		t.Errorf("got %+v, %v", root, err)
	}
	if _, err := parseYAML("f", "runs: 5\n---\n---\nruns: 6\n"); err == nil || !strings.HasPrefix(err.Error(), "f:4:") {
		t.Errorf("a second document: got %v", err)
	}
}
