package page

import (
	"io"
	"maps"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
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

// A comparison holds two experiments with their matching facts and sections side by side.
type comparison struct {
	Sides [2]*document
	Facts []factPair
	Parts []sectionPair
}

type factPair struct {
	Name    string
	Values  [2]string
	Differs bool
	// incidental is [report.Fact.Incidental].
	incidental bool
}

type sectionPair struct {
	ID, Title string
	// A side that lacks the section has nil.
	Sides [2]*report.Section
}

// Compare writes two experiments side by side.
func Compare(w io.Writer, a, b *record.Experiment, options Options) error {
	c := comparison{Sides: [2]*document{newDocument(a), newDocument(b)}}
	for side, d := range c.Sides {
		// What only the second has goes after the last part that they share.
		next := 0
		for _, f := range d.Facts {
			i := slices.IndexFunc(c.Facts, func(p factPair) bool { return p.Name == f.Name })
			if i < 0 {
				i = next
				c.Facts = slices.Insert(c.Facts, i, factPair{Name: f.Name, incidental: f.Incidental})
			}
			c.Facts[i].Values[side] = f.Value
			next = i + 1
		}
		next = 0
		for _, s := range d.Sections {
			i := slices.IndexFunc(c.Parts, func(p sectionPair) bool { return p.ID == s.ID })
			if i < 0 {
				i = next
				c.Parts = slices.Insert(c.Parts, i, sectionPair{ID: s.ID, Title: s.Title})
			}
			c.Parts[i].Sides[side] = &s
			next = i + 1
		}
	}
	for i, f := range c.Facts {
		c.Facts[i].Differs = f.Values[0] != f.Values[1] && !f.incidental
	}
	return render(w, "compare", a.ID+" and "+b.ID, options, c)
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
