package docs

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A rule covers commands that cannot run under go test. It says why, and checks what can be checked without running them.
type rule struct {
	pattern, reason string
	check           func(t *testing.T, line string)
}

var rules = []rule{
	{`^go install \./cmd/gotune$`, "the other commands run the gotune that this line installed", nil},
	{`^go test work$`, "it is what is running", nil},
	{`^make release$|^sha256sum |^tar -x|^sudo dpkg |^git (config|commit|tag) |^deploy/pin |^export GOPRIVATE|^go (install|get) github`, "it builds or installs a release", inStep("70-release")},
	{`^make `, "it builds for minutes", inMakefile},
	{`^(go (run|test|build) |bench/|\.ci/)`, "the benchmarks and the other tests take minutes", inRepository},
	{`^(crane|skopeo|kind|kubectl|docker) `, "it is another tool's, and needs a registry, a cluster or a daemon", nil},
	{`^gotune advise http`, "it watches a server in production; the story advise.txtar has one", nil},
	{`^gotune advise --(prometheus|verify)`, "it reads a server in production; test/fleet has real ones", nil},
	{`^pip install |^sudo systemctl `, "it changes the machine", nil},
}

func ruleFor(line string) *rule {
	for _, r := range rules {
		if regexp.MustCompile(r.pattern).MatchString(line) {
			return &r
		}
	}
	return nil
}

func (r rule) apply(t *testing.T, line string) {
	if r.check != nil {
		r.check(t, line)
	}
	t.Skip("not run here: " + r.reason)
}

// inStep holds the line to a CI step that runs it, word for word.
func inStep(name string) func(*testing.T, string) {
	return func(t *testing.T, line string) {
		path := ".ci/steps/" + name
		script := strings.NewReplacer(`"$arch"`, "amd64", "$sudo ", "sudo ", " --path-include='/usr/share/*'", "").Replace(read(t, path))
		if !strings.Contains(script, line) {
			t.Fatalf("%s does not run this line; write it in the same way in both", path)
		}
	}
}

func inMakefile(t *testing.T, line string) {
	makefile := read(t, "Makefile")
	for _, word := range strings.Fields(line)[1:] {
		want := "\n" + word + ":"
		if name, _, isVariable := strings.Cut(word, "="); isVariable {
			want = "$(" + name + ")"
		}
		if !strings.Contains(makefile, want) {
			t.Fatalf("the Makefile knows nothing of %s; mend the page", word)
		}
	}
}

var (
	// goFlags are the go command's own, and whether each takes a value.
	goFlags     = map[string]bool{"-C": true, "-o": true, "-run": true, "-bench": true, "-benchtime": true, "-count": true, "-timeout": true, "-v": false, "-race": false}
	ownPath     = regexp.MustCompile(`^(\./)?(bench|cmd|deploy|examples|internal|test|\.ci)/`)
	programFlag = regexp.MustCompile(`^--?[a-z]`)
)

// inRepository checks that the paths in a line exist, and that the source there names its flags, tests and benchmarks.
func inRepository(t *testing.T, line string) {
	words := strings.Fields(strings.ReplaceAll(line, "'", ""))
	var source strings.Builder
	for _, word := range words {
		if !ownPath.MatchString(word) {
			continue
		}
		word = strings.TrimSuffix(word, "/...")
		if len(glob(word)) == 0 {
			t.Fatalf("the repository has no %s; mend the page", word)
		}
		for _, path := range glob(word, word+"/*") {
			if strings.HasSuffix(path, ".go") || strings.HasSuffix(path, ".py") {
				source.WriteString(read(t, path))
			}
		}
	}
	if source.Len() == 0 {
		return
	}
	has := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(source.String(), text) })
	}
	for i, word := range words {
		name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		takesValue, isGos := goFlags[word]
		switch {
		case word == "--":
			return
		case words[0] == "go" && (word == "-run" || word == "-bench") && takesValue && i+1 < len(words):
			test, _, _ := strings.Cut(strings.Trim(words[i+1], "^$"), "/")
			if !regexp.MustCompile(`func (Test|Benchmark)?\w*(` + test + `)`).MatchString(source.String()) {
				t.Fatalf("%s %s matches nothing there; mend the page", word, words[i+1])
			}
		case programFlag.MatchString(word) && !isGos && !has(`"`+name+`"`, `"--`+name+`"`):
			t.Fatalf("its source has no flag %s; mend the page, or add a flag of the go command to goFlags in test/docs/elsewhere_test.go", word)
		}
	}
}
