package manifest

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// A Choice says which container is meant.
type Choice struct {
	// Name is the user's own word: any parts of KIND/NAMESPACE/WORKLOAD/CONTAINER, in that order.
	Name string
	// Earlier is the container that an experiment began from, if any.
	Earlier record.Container
	// Program is the name of the program's file.
	Program string
}

// Read returns the container that is meant in a file.
func Read(path string, want Choice) (*Container, error) {
	f, err := Open(path)
	if errors.Is(err, ErrTemplate) {
		return nil, hint.With(err, "save the filled-in file, as with 'helm template', and name that")
	} else if err != nil {
		return nil, err
	}
	return f.Pick(want)
}

// Pick returns the one container that is meant. It never chooses among equals.
func (f *File) Pick(want Choice) (*Container, error) {
	all := f.Containers
	if want.Name != "" {
		all = filter(all, func(c *Container) bool { return c.answersTo(want.Name) })
	} else if last := all[len(all)-1]; last.format == dockerfile {
		return last, nil // which is the one that is built
	}
	if len(all) == 0 {
		return nil, hint.With(fmt.Errorf("%s has no container named %q", f.Path, want.Name), "use --name with one of %s", list(f.Containers))
	}
	for _, prefer := range want.preferences() {
		if some := filter(all, prefer); len(some) > 0 {
			all = some
		}
	}
	if len(all) > 1 {
		return nil, hint.With(fmt.Errorf("%s has %d containers that may be the program's", f.Path, len(all)), "use --name with one of %s", list(all))
	}
	return all[0], nil
}

// preferences returns the tests that narrow the choice, the weightiest first.
func (want Choice) preferences() []func(*Container) bool {
	is := func(name string) bool { return name != "" && simplify(name) == simplify(want.Program) }
	isProgram := func(c *Container) bool { return is(c.Name) || is(c.imageName()) || c.runs(is) }
	return []func(*Container) bool{
		func(c *Container) bool { return want.Name != "" && c.Name == path.Base(want.Name) },
		func(c *Container) bool { return c.Container == want.Earlier },
		func(c *Container) bool { return c.Name == want.Earlier.Name && c.Workload == want.Earlier.Workload },
		isProgram,
		func(c *Container) bool { return isProgram(c) || is(c.Workload) },
		// An init container may run the same image to migrate a database.
		func(c *Container) bool { return !c.Init || c.isSidecar },
		func(c *Container) bool { return is(c.Name) },
	}
}

func simplify(name string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.ToLower(name), ".exe"), "_", "-")
}

// imageName returns "api" for registry.example.com/shop/api:1.4.
func (c *Container) imageName() string {
	name, _, _ := strings.Cut(c.image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return name
}

func (c *Container) runs(is func(string) bool) bool {
	words := strings.Fields(strings.Join(c.command, " "))
	return len(words) > 0 && is(path.Base(words[0]))
}

func (c *Container) answersTo(name string) bool {
	parts := []string{c.Kind, c.Namespace, c.Workload, c.Name}
	for part := range strings.SplitSeq(name, "/") {
		i := slices.IndexFunc(parts, func(own string) bool { return own != "" && strings.EqualFold(own, part) })
		if i < 0 {
			return false
		}
		parts = parts[i+1:]
	}
	return true
}

func filter(all []*Container, keep func(*Container) bool) []*Container {
	return slices.DeleteFunc(slices.Clone(all), func(c *Container) bool { return !keep(c) })
}

func list(containers []*Container) string {
	const most = 20
	var names []string
	for _, c := range containers[:min(len(containers), most)] {
		names = append(names, c.String())
	}
	if len(containers) > most {
		names = append(names, fmt.Sprintf("and %d more", len(containers)-most))
	}
	return strings.Join(names, ", ")
}
