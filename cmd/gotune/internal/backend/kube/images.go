package kube

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

var (
	placeholder = regexp.MustCompile(`\{([^{}]*)\}`)
	// imageName is looser than the registries' grammar. It is there for the values that a knob puts in.
	imageName = regexp.MustCompile(`^[A-Za-z0-9\[][\w.:/@\[\]-]*$`)
)

func checkImages(p record.Plan) error {
	k := p.Kube
	for _, name := range imageKnobs(k) {
		knob, found := p.Knobs.Find(name)
		if !found || len(knob.Values) == 0 {
			return hint.With(fmt.Errorf("the image depends on %s, which is no knob with a list of values", name), "add --knob %s=a,b", name)
		}
		for _, v := range k.Variants {
			if value, set := v.When[name]; set && value != knob.Baseline && !slices.Contains(knob.Values, value) {
				return hint.With(fmt.Errorf("--image-for: %s is never %q", name, value), "use one of %s", strings.Join(knob.Values, ", "))
			}
		}
	}
	// Two values that came to one image would differ only by noise.
	seen := map[string]space.Settings{}
	for _, settings := range combinations(p) {
		image := imageFor(k, settings)
		switch other, taken := seen[image]; {
		case image == "" && len(settings) == 0:
			return hint.With(errors.New("--kube needs the image that holds the program"), "name it with --image IMAGE")
		case image == "":
			return hint.With(fmt.Errorf("there is no image for %s", describe(settings)), "add --image-for '%s=IMAGE'", describe(settings))
		case !imageName.MatchString(image) || strings.HasSuffix(image, ":"):
			return hint.With(fmt.Errorf("%q is not the name of an image", image), "write it like registry.example.com/app:1.2; --image-for names the image of one value of a knob")
		case taken:
			return hint.With(fmt.Errorf("%s and %s would both run the image %s", describe(other), describe(settings), image), "add --image-for '%s=IMAGE'", describe(settings))
		}
		seen[image] = settings
	}
	return nil
}

func describe(s space.Settings) string { return strings.Join(s.Entries(), ",") }

// combinations returns every setting of the knobs that choose the image.
func combinations(p record.Plan) []space.Settings {
	all := []space.Settings{{}}
	for _, name := range imageKnobs(p.Kube) {
		knob, _ := p.Knobs.Find(name)
		values := slices.Clone(knob.Values)
		if !slices.Contains(values, knob.Baseline) {
			values = append(values, knob.Baseline)
		}
		var next []space.Settings
		for _, settings := range all {
			for _, value := range values {
				next = append(next, settings.With(space.Settings{name: value}))
			}
		}
		all = next
	}
	return all
}

// imageKnobs returns the names of the knobs that choose the image, sorted.
func imageKnobs(k *record.Kube) (names []string) {
	images := k.Image
	for _, v := range k.Variants {
		names, images = slices.AppendSeq(names, maps.Keys(v.When)), images+v.Image
	}
	for _, m := range placeholder.FindAllStringSubmatch(images, -1) {
		names = append(names, m[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func choosesImage(k *record.Kube, name string) bool { return slices.Contains(imageKnobs(k), name) }

func imageFor(k *record.Kube, settings space.Settings) string {
	image := k.Image
	for _, v := range slices.Backward(k.Variants) {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(v.When)), func(name string) bool { return settings[name] != v.When[name] }) {
			image = v.Image
		}
	}
	return placeholder.ReplaceAllStringFunc(image, func(p string) string { return settings[strings.Trim(p, "{}")] })
}

// ParseVariant reads NAME=VALUE[,NAME=VALUE...]=IMAGE.
func ParseVariant(text string) (record.Variant, error) {
	at := strings.LastIndex(text, "=")
	v := record.Variant{When: space.Settings{}, Image: text[at+1:]}
	for entry := range strings.SplitSeq(text[:max(at, 0)], ",") {
		name, value, found := strings.Cut(entry, "=")
		if !found || name == "" || v.Image == "" {
			return v, hint.With(fmt.Errorf("%q does not give a knob, a value and an image", text), "write it like GOAMD64=v3=registry.example.com/app:v3")
		}
		v.When[name] = value
	}
	return v, nil
}

// forProgram returns settings without those that only choose the image.
func (b *builder) forProgram(settings space.Settings) space.Settings {
	settings = maps.Clone(settings)
	maps.DeleteFunc(settings, func(name, _ string) bool { return choosesImage(b.plan.Kube, name) && b.plan.Target.IsVariable(name) })
	return settings
}
