package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/manifest/yamledit"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A change is what an edit is to bring about in one container.
type change struct {
	// variables has an empty value for one to take out.
	variables space.Settings
	// limits and requests are zero where they stay.
	limits, requests trial.Limits
}

// edit returns the file with the change made, after checking that it holds that and nothing else.
func (f *File) edit(c *Container, want change) (edited *File, err error) {
	if c.format == dockerfile {
		edited, err = f.editStage(c, want)
	} else {
		edited, err = f.editDocument(c, want)
	}
	if err != nil {
		return nil, err
	}
	return edited, f.checkEdit(edited, c, want)
}

var errChangesMore = errors.New("it is written in a way that gotune cannot edit without changing something else")

func (f *File) editStage(c *Container, want change) (*File, error) {
	for _, name := range slices.Sorted(maps.Keys(want.variables)) {
		// Taking one assignment out may uncover an earlier one.
		for {
			text, err := f.setStageVariable(c.document, name, want.variables[name])
			if err != nil {
				return nil, err
			}
			if text == f.text {
				break
			}
			edited, err := f.withText(text)
			if err != nil || !slices.Equal(f.otherInstructions(c.document, name), edited.otherInstructions(c.document, name)) {
				return nil, errChangesMore
			}
			if f = edited; want.variables[name] != "" {
				break
			}
		}
	}
	return f, nil
}

func (f *File) editDocument(c *Container, want change) (*File, error) {
	d := f.documents[c.document]
	e := &editor{container: c, document: d.Document}
	setVariable, setLimit, setRequest := e.setKubernetesVariable, e.setKubernetesLimit, e.setKubernetesRequest
	if c.format == compose {
		setVariable, setLimit = e.setComposeVariable, e.setComposeLimit
		setRequest = func(r Resource, amount int64) { e.setComposeAmount(r, composeRequests[r], amount) }
	}
	for _, name := range slices.Sorted(maps.Keys(want.variables)) {
		setVariable(name, want.variables[name])
	}
	for _, r := range Resources {
		if amount := r.Of(want.limits); amount > 0 {
			setLimit(r, amount)
		}
		if amount := r.Of(want.requests); amount > 0 {
			setRequest(r, amount)
		}
	}
	if e.err != nil {
		return nil, e.err
	}
	return f.withText(f.text[:d.start] + e.document.Text + f.text[d.start+len(d.Text):])
}

// An editor makes a series of changes to a container's document. After the first that fails, it
// makes no more.
type editor struct {
	container *Container
	document  *yamledit.Document
	err       error
}

func (e *editor) get(path []string) *yamledit.Node { return e.document.Root.Get(path...) }

func (e *editor) keep(d *yamledit.Document, err error) {
	if e.err == nil && err == nil {
		e.document = d
	} else if e.err == nil {
		e.err = err
	}
}

func (e *editor) set(path []string, value *yamledit.Node) { e.keep(e.document.Set(path, value)) }

func (e *editor) append(list []string, item *yamledit.Node) {
	if n := e.get(list); n.Kind() == yamledit.List {
		e.set(join(list, strconv.Itoa(len(n.Entries()))), item)
	} else {
		e.set(list, yamledit.NewList(item))
	}
}

// remove takes out an entry, or its list or map if that would be left empty.
func (e *editor) remove(path []string) {
	if parent := path[:len(path)-1]; len(e.get(parent).Entries()) == 1 {
		path = parent
	}
	e.keep(e.document.Remove(path))
}

// checkEdit compares the containers as their runtime would see them. This finds what the text of
// one document cannot show, such as a service that extends the edited one.
func (f *File) checkEdit(edited *File, c *Container, want change) error {
	if len(edited.Containers) != len(f.Containers) {
		return errChangesMore
	}
	for i, before := range f.Containers {
		// A later stage is meant to inherit an image's variables.
		if after := edited.Containers[i]; i != c.index && c.format != dockerfile && !sameContainer(before, after) {
			return fmt.Errorf("the change would also reach %s, which takes its settings from there", before)
		}
	}
	after := edited.Containers[c.index]
	const elsewhere = "is also set elsewhere, as by an override file, an env_file, envFrom, extends or an earlier stage"
	for _, name := range slices.Sorted(maps.Keys(want.variables)) {
		if v := after.lookUp(name, Known(after.Limits)); v.Value != want.variables[name] || v.Unknown != "" {
			return fmt.Errorf("%s %s", name, elsewhere)
		}
	}
	for _, r := range Resources {
		holds := func(before, after Amount, want int64) bool {
			return after == Amount{Value: want} || want == 0 && after == before
		}
		if !holds(c.Limits[r], after.Limits[r], r.Of(want.limits)) || !holds(c.Requests[r], after.Requests[r], r.Of(want.requests)) {
			return fmt.Errorf("the %s limit %s", r, elsewhere)
		}
	}
	return nil
}

func sameContainer(a, b *Container) bool {
	return a.Container == b.Container && a.Limits == b.Limits && a.Requests == b.Requests &&
		maps.Equal(a.environment(Known(a.Limits)), b.environment(Known(b.Limits)))
}
