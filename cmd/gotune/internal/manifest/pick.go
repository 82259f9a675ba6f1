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
		return f.pickStage(want)
	}
	if len(all) == 0 {
		return nil, hint.With(fmt.Errorf("%s has no container named %q", f.Path, want.Name), "use --name with one of %s", list(f.Containers))
	}
	for _, prefer := range want.preferences(f.Containers) {
		if some := filter(all, prefer); len(some) > 0 {
			all = some
		}
	}
	if len(all) > 1 {
		return nil, hint.With(fmt.Errorf("%s has %d containers that may be the program's", f.Path, len(all)), "use --name with one of %s", list(all))
	}
	return all[0], nil
}

// pickStage returns the last stage, which is the one that is built, unless another image of the file
// is the program's.
func (f *File) pickStage(want Choice) (*Container, error) {
	last := f.Containers[len(f.Containers)-1]
	runnable := filter(f.Containers, func(c *Container) bool { return len(c.command) > 0 })
	if earlier := filter(runnable, func(c *Container) bool { return c.Container == want.Earlier }); len(earlier) == 1 {
		return earlier[0], nil
	}
	rivals := filter(runnable, want.isProgram)
	if len(rivals) == 0 || want.isProgram(last) {
		return last, nil
	}
	return nil, hint.With(fmt.Errorf("%s has several stages that may be the program's", f.Path), "use --name with one of %s", list(append(rivals, last)))
}

// preferences returns the tests that narrow the choice among a file's containers, the weightiest first.
func (want Choice) preferences(all []*Container) []func(*Container) bool {
	// One image often serves several containers, of which only some spell the program out. One that is
	// also named after the program tells nothing of the others.
	known := filter(all, func(c *Container) bool { return want.names(c.program()) && !want.names(c.Name) })
	mayRun := func(c *Container) bool {
		return want.isProgram(c) || slices.ContainsFunc(known, c.sharesImage)
	}
	return []func(*Container) bool{
		func(c *Container) bool { return want.Name != "" && c.Name == path.Base(want.Name) },
		func(c *Container) bool { return c.Container == want.Earlier },
		func(c *Container) bool { return c.Name == want.Earlier.Name && c.Workload == want.Earlier.Workload },
		mayRun,
		func(c *Container) bool { return mayRun(c) || want.names(c.Workload) },
		// An init container may run the same image to migrate a database.
		func(c *Container) bool { return !c.Init || c.isSidecar },
	}
}

func (want Choice) names(name string) bool {
	return name != "" && simplify(name) == simplify(want.Program)
}

func (want Choice) isProgram(c *Container) bool {
	return want.names(c.Name) || want.names(c.imageName()) || want.names(c.program())
}

func (c *Container) sharesImage(other *Container) bool {
	return c.image == other.image && c.build == other.build && c.image+c.build != ""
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

// program returns the name of the file that the command begins with, or "".
func (c *Container) program() string {
	words := strings.FieldsFunc(strings.Join(c.command, " "), func(r rune) bool { return strings.ContainsRune(" \t\n[]\",", r) })
	if len(words) == 0 {
		return ""
	}
	return path.Base(words[0])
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
