package page

import (
	"io"
	"maps"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// An Index is one page of the list of experiments.
type Index struct {
	// All holds every experiment, which gives the projects. Shown holds this page's, out of Matches.
	All, Shown []record.Entry
	Matches    int
	// Project is the chosen one, or nil for all. Search is the words that were asked for.
	Project *string
	Search  string
	// Newer and Older are the URLs of the neighbouring pages, or empty.
	Newer, Older string
}

// A Project is a project's name and its number of experiments.
type Project struct {
	Name        string `json:"name"`
	Experiments int    `json:"experiments"`
	Chosen      bool   `json:"-"`
}

// Projects returns the projects by name. The empty one holds the experiments that have none.
func (x Index) Projects() []Project {
	counts := map[string]int{}
	for _, e := range x.All {
		counts[e.Project]++
	}
	projects := []Project{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		projects = append(projects, Project{name, counts[name], x.Project != nil && *x.Project == name})
	}
	return projects
}

// List writes the list of experiments.
func List(w io.Writer, x Index, options Options) error {
	return render(w, "index", "Experiments", options, x)
}

// SignIn writes the form that asks for the server's token, and then leads to the path next.
func SignIn(w io.Writer, next string, wrong bool) error {
	return render(w, "signin", "Sign in", Options{Served: true}, struct {
		Next  string
		Wrong bool
	}{next, wrong})
}

// Error writes a page that says what went wrong.
func Error(w io.Writer, title, text string, options Options) error {
	return render(w, "problem", title, options, text)
}
