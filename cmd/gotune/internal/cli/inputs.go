package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	requests "github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// isInput reports whether the file at path is one that the experiment reads, as far as its plan tells.
func isInput(e *record.Experiment, path string) bool {
	file, err := os.Stat(path)
	if err != nil || !file.Mode().IsRegular() { // /dev/null loses nothing
		return false
	}
	t := e.Plan.Target
	home, _ := filepath.EvalSymlinks(t.Dir)
	resolved, _ := filepath.Abs(path)
	resolved, _ = filepath.EvalSymlinks(resolved)
	for _, name := range namedPaths(e) {
		named, err := os.Stat(name)
		if err != nil {
			continue
		}
		if os.SameFile(named, file) {
			return true
		}
		// What was in a named folder before the experiment is its input too. Its own folder holds all sorts, reports included.
		folder, _ := filepath.EvalSymlinks(name)
		if named.IsDir() && isWithin(folder, resolved) && !isWithin(folder, home) && file.ModTime().Before(e.Created) {
			return true
		}
	}
	isSource := slices.Contains([]string{".go", ".mod", ".sum"}, filepath.Ext(resolved)) || isWithin(filepath.Join(home, "testdata"), resolved)
	return (t.Benchmark != nil || t.Build != "") && isSource && isWithin(home, resolved)
}

func isWithin(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}

// namedPaths returns every path that a word of the plan could mean.
func namedPaths(e *record.Experiment) (paths []string) {
	p := e.Plan
	if p.Each != nil {
		for i := range p.Inputs() {
			paths = append(paths, namedPaths(e.On(i))...)
		}
		return paths
	}
	dirs := []string{p.Target.Dir}
	if p.File != "" {
		dirs = append(dirs, filepath.Dir(p.File))
	}
	if s := p.Target.Service; s != nil {
		paths = bodyPaths(s)
		withoutDir := *s
		withoutDir.BodyDir = "" // a working folder holds all sorts, reports included
		p.Target.Service = &withoutDir
	}
	texts := stringsOf([]any{p.Target, p.File, p.Kube, p.Knobs, e.Program.Path})
	for _, k := range p.Knobs { // as in data/{SIZE}.json
		for _, text := range texts {
			if placeholder := "{" + k.Name + "}"; strings.Contains(text, placeholder) {
				for _, value := range append(k.Choices(1000), k.Baseline) {
					texts = append(texts, strings.ReplaceAll(text, placeholder, value))
				}
			}
		}
	}
	for _, text := range texts {
		for _, word := range pathWords(text) {
			for _, dir := range dirs {
				matches, _ := filepath.Glob(trial.InDir(dir, word)) // it may be no pattern
				paths = append(append(paths, trial.InDir(dir, word)), matches...)
			}
		}
	}
	return paths
}

// bodyPaths returns every path that an @file in a service's targets could mean. It does not parse
// them, since a file that has a mistake by now still names its bodies.
func bodyPaths(s *trial.Service) (paths []string) {
	if info, err := os.Stat(s.TargetsFile); err != nil || !info.Mode().IsRegular() {
		return nil // a pipe has been read already
	}
	seen := map[string]bool{}
	for line, err := range textfile.Lines(s.TargetsFile, requests.MaxBytes) {
		if err != nil {
			break // the rest names nothing
		}
		if name, found := strings.CutPrefix(strings.TrimSpace(line), "@"); found && !seen[name] {
			seen[name] = true
			paths = append(paths, trial.InDir(s.BodyDir, name), trial.InDir(filepath.Dir(s.TargetsFile), name))
		}
	}
	return paths
}

var pathWord = regexp.MustCompile(`'[^']*'|"[^"]*"|(?:\\.|[^\s'"=,:;@<>|&()])+`)

// pathWords returns an argument or a shell line whole, and each part of it that could be a path, as in --in=FILE,
// -fFILE, @FILE and <'A FILE'.
func pathWords(text string) []string {
	_, value, _ := strings.Cut(text, "=")
	words := []string{text, value}
	for _, word := range pathWord.FindAllString(text, -1) {
		if word[0] == '\'' || word[0] == '"' {
			words = append(words, pathWords(word[1:len(word)-1])...)
		} else if words = append(words, strings.ReplaceAll(word, `\`, "")); len(word) > 2 && word[0] == '-' {
			words = append(words, word[2:])
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// stringsOf returns all the strings in v, wherever they stand.
func stringsOf(v any) (texts []string) {
	data, _ := json.Marshal(v) // it came from JSON
	var collect func(any)
	collect = func(v any) {
		switch v := v.(type) {
		case string:
			texts = append(texts, v)
		case []any:
			for _, item := range v {
				collect(item)
			}
		case map[string]any:
			for _, item := range v {
				collect(item)
			}
		}
	}
	var tree any
	if json.Unmarshal(data, &tree) == nil {
		collect(tree)
	}
	return texts
}
