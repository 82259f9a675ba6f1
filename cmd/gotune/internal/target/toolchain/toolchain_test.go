package toolchain_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/target/toolchain"
)

func TestParse(t *testing.T) {
	got, err := toolchain.Parse("go1.24.9, 1.27rc1,local,./go,~/sdk/go")
	if want := []string{"1.24.9", "1.27rc1", "local", "./go", "~/sdk/go"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for text, want := range map[string]string{
		"1.24": "not a release", "1.19.3": "older than 1.21", "tip": "neither", "1.24.9,": "neither", "1.24.9,go1.24.9": "twice", "1.24.9+auto": "neither",
	} {
		if _, err := toolchain.Parse(text); !hint.IsUsage(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
