package docs

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/internal/profilefile"
)

var (
	public = []string{".", "auto", "automaxprocs", "ecs", "expvar", "maxprocs", "profile", "promtext"}
	// layout is what a snippet may differ in from its example: comments, spaces, and whether an import stands alone.
	layout = regexp.MustCompile(`(?m)(^|\s)//.*|^import |\s`)
)

func TestSnippetsAreSound(t *testing.T) {
	var examples []string
	for _, path := range glob("example*_test.go", "*/example*_test.go") {
		examples = append(examples, layout.ReplaceAllString(read(t, path), ""))
	}
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			switch b.language {
			case "go":
				code := layout.ReplaceAllString(b.text, "")
				if !slices.ContainsFunc(examples, func(example string) bool { return strings.Contains(example, code) }) {
					t.Errorf("%s:%d: nothing compiles this snippet; put the same lines in an Example in the package's example_test.go:\n%s", p.path, b.line, b.text)
				}
			case "json":
				err := json.Unmarshal([]byte(b.text), new(any))
				if err == nil && strings.Contains(b.text, "gotune_profile") {
					_, err = profilefile.Parse([]byte(b.text))
				}
				if err != nil {
					t.Errorf("%s:%d: %v; mend the block, or mark it as text if it is only a sketch", p.path, b.line, err)
				}
			case "sh", "yaml", "dockerfile", "http", "text":
			default:
				t.Errorf("%s:%d: no test knows a block of %q; mark it as text if it is output, or see test/docs/doc.go", p.path, b.line-1, b.language)
			}
		}
	}
}

func TestEveryPublicPackageHasAnExampleThatRuns(t *testing.T) {
	for _, dir := range public {
		if !slices.ContainsFunc(glob(dir+"/example*_test.go"), func(path string) bool { return strings.Contains(read(t, path), "// Output:") }) {
			t.Errorf("add an Example with an Output comment to %s/example_test.go", dir)
		}
	}
}
