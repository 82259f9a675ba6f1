// Package manifest reads and edits the files that deploy a program: Kubernetes workloads, Compose
// files and Dockerfiles.
//
//	f, err := manifest.Open("deploy.yaml")
//	c, err := f.Pick(name, program)         // c.Limits and c.Variable give the baseline
//	edited, notes, err := f.Apply(c, answer)
//	fmt.Print(manifest.Diff(f, edited))
//	err = edited.Save()
//
// What a file does not state itself, such as a value from a Secret, is unknown and says where it
// comes from. An edit changes only the bytes that must change. Its result is read again, and is
// refused unless it differs from the original in exactly the intended values.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest/yamledit"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

const (
	// maxFileSize leaves room for an operator's bundle, which is mostly definitions of resources.
	maxFileSize = 16 << 20
	// maxDocumentSize is about the most that the API server stores of one object.
	maxDocumentSize = 3 << 19
)

// A File is a manifest as it was read, or as an edit has left it.
type File struct {
	Path       string
	Containers []*Container

	source  source
	overlay overlay
	// text is the file in UTF-8, with its own line endings.
	text      string
	documents []document // of a YAML file
	stages    []stage    // of a Dockerfile
}

// A document is the part of a YAML file between two --- lines.
type document struct {
	// Root is nil for a document that was not parsed, because it cannot hold a container.
	*yamledit.Document
	// start is its offset in the file's text, and line the number of lines before it.
	start, line int
}

// ErrNoContainers is in the error for a file that deploys nothing.
var ErrNoContainers = errors.New("holds no container")

// ErrTemplate is in the error for a file that another tool has yet to fill in.
var ErrTemplate = errors.New("is a template")

// Open reads a file. It has at least one container.
func Open(path string) (*File, error) {
	f, err := load(path)
	if err != nil {
		return nil, err
	}
	f.overlay = overlayOf(path)
	if err := f.findContainers(); err != nil {
		return nil, err
	}
	if len(f.Containers) > 0 {
		return f, nil
	}
	next := "name a file with a Deployment, a StatefulSet, a DaemonSet, a Job, a CronJob, a Pod or Compose's services"
	if isKustomization(path) {
		next = "name one of its resources or patches; to read the whole, save the output of 'kubectl kustomize'"
	}
	return nil, hint.With(fmt.Errorf("%s %w", path, ErrNoContainers), "%s", next)
}

// load reads and parses a file, and does not look for its containers.
func load(path string) (*File, error) {
	s, text, err := readSource(path)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, source: s, text: text}
	return f, f.parse()
}

// Equal reports whether two files have the same text.
func (f *File) Equal(other *File) bool { return f.text == other.text }

// withText returns the file as it would be with another text.
func (f *File) withText(text string) (*File, error) {
	edited := &File{Path: f.Path, source: f.source, overlay: f.overlay, text: text}
	if err := edited.parse(); err != nil {
		return nil, err
	}
	return edited, edited.findContainers()
}

var (
	documentMarker = regexp.MustCompile(`^(?:(?:---|\.\.\.)(?:[ \t]|$)|%(?:YAML|TAG) .*)`)
	// A document is parsed only if it has one of these words, and is not of such a kind.
	worthParsing = []string{"containers", "Containers", "services", "ConfigMap"}
	unreadKind   = regexp.MustCompile(`^kind: *["']?(?:Secret|CustomResourceDefinition)\b`)
	// templateMarks are those of Helm, of ytt, and of a statement of Go's, Jinja's or ERB's that is
	// not indented, and so cannot be inside a string.
	templateMarks = regexp.MustCompile(`^(?:[^#]*\{\{(?:[^}]*\.(?:Values|Release|Chart)\b|-? *include ")| *#@ |\{\{|\{%|<%|%\{)`)
	// templateAction may also be text, so it counts only in a document that is not YAML.
	templateAction = regexp.MustCompile(`\{\{|\{%|<%|%\{`)
)

func (f *File) parse() (err error) {
	if IsDockerfile(f.Path) && !isYAML(f.Path) || dockerfileStart.MatchString(f.text) {
		f.stages, err = parseDockerfile(f.Path, f.text)
		return err
	}
	d, skip := document{}, false
	end := func(offset int) error {
		d.Document = &yamledit.Document{Text: f.text[d.start:offset]}
		if !skip && slices.ContainsFunc(worthParsing, func(word string) bool { return strings.Contains(d.Text, word) }) {
			d.Document, err = f.parseDocument(d)
		}
		f.documents = append(f.documents, d)
		return err
	}
	for r, number := (&lineReader{text: f.text}), 0; r.scan(); number++ {
		line := r.line()
		if strings.ContainsAny(line, "{%@") && templateMarks.MatchString(line) {
			return f.templateError(r.start)
		}
		skip = skip || strings.HasPrefix(line, "kind:") && unreadKind.MatchString(line)
		if marker := documentMarker.FindString(line); marker != "" {
			if err := end(r.start); err != nil {
				return err
			}
			d, skip = document{start: r.start + len(marker), line: number}, false
		}
	}
	return end(len(f.text))
}

func (f *File) parseDocument(d document) (*yamledit.Document, error) {
	if len(d.Text) > maxDocumentSize {
		return nil, hint.With(fmt.Errorf("%s:%d: the document is larger than the 1.5 MiB allowed", f.Path, d.line+1),
			"give each workload a document of its own")
	}
	parsed, err := yamledit.Parse(d.Text)
	var syntax yamledit.SyntaxError
	if !errors.As(err, &syntax) {
		return parsed, err
	}
	next := textfile.YAMLHint(d.Text)
	if at := templateAction.FindStringIndex(d.Text); at != nil && next == "" {
		return nil, f.templateError(d.start + at[0])
	}
	// The line itself is not shown, since it may hold a secret.
	err = fmt.Errorf("%s:%d: %s", f.Path, d.line+syntax.Line, redact.MaskRandomWords(syntax.Problem))
	return nil, hint.With(err, "%s", cmp.Or(next, "correct the YAML at that line"))
}

func (f *File) templateError(offset int) error {
	return fmt.Errorf("%s %w (line %d), which only its own tool can fill in", f.Path, ErrTemplate, 1+strings.Count(f.text[:offset], "\n"))
}

func (f *File) findContainers() error {
	for i := range f.stages {
		f.Containers = append(f.Containers, f.stageContainer(i))
	}
	for i, d := range f.documents {
		if d.Root.Get("kind") == nil && d.Root.Get("services").Kind() == yamledit.Map {
			f.readCompose(i)
		} else if err := f.readObject(i, nil); err != nil {
			return err
		}
	}
	for i, c := range f.Containers {
		c.index = i
	}
	return nil
}
