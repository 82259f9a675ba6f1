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
	// imageName catches knob values that cannot be part of an image's name. It is looser than the
	// registries' grammar.
	imageName = regexp.MustCompile(`^[A-Za-z0-9\[][\w.:/@\[\]-]*$`)
)

// checkImages checks that each combination of the knobs that choose the image has an image of its
// own.
func checkImages(p record.Plan) error {
	for _, name := range imageKnobs(p.Kube) {
		knob, _ := p.Knobs.Find(name)
		if len(knob.Values) == 0 {
			return hint.With(fmt.Errorf("the image depends on %s, which is not a knob with a list of values", name),
				"add --knob %s=a,b", name)
		}
		for _, v := range p.Kube.Variants {
			value, set := v.When[name]
			if set && value != knob.Baseline && !slices.Contains(knob.Values, value) {
				return hint.With(fmt.Errorf("--image-for: %s is never %q", name, value),
					"use one of %s", strings.Join(knob.Values, ", "))
			}
		}
	}
	usedBy := map[string]string{}
	for _, settings := range combinations(p) {
		image, name := imageFor(p.Kube, settings), strings.Join(settings.Entries(), ",")
		switch other, taken := usedBy[image]; {
		case image == "" && len(settings) == 0:
			return hint.With(errors.New("--kube needs the image that holds the program"),
				"name it with --image IMAGE")
		case image == "":
			return hint.With(fmt.Errorf("there is no image for %s", name), "add --image-for '%s=IMAGE'", name)
		case !imageName.MatchString(image) || strings.HasSuffix(image, ":"):
			return hint.With(fmt.Errorf("%q is not the name of an image", image),
				"write it like registry.example.com/app:1.2; --image-for names the image of one value of a knob")
		case taken: // the two would differ only by noise
			return hint.With(fmt.Errorf("%s and %s would both run the image %s", other, name, image),
				"add --image-for '%s=IMAGE'", name)
		}
		usedBy[image] = name
	}
	return nil
}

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
		names = slices.AppendSeq(names, maps.Keys(v.When))
		images += v.Image
	}
	for _, m := range placeholder.FindAllStringSubmatch(images, -1) {
		names = append(names, m[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func choosesImage(k *record.Kube, name string) bool { return slices.Contains(imageKnobs(k), name) }

// imageFor returns the image that runs the settings: the first variant that matches them, or else
// the plan's image, with its placeholders filled in.
func imageFor(k *record.Kube, settings space.Settings) string {
	image := k.Image
	for _, v := range k.Variants {
		if matches(v.When, settings) {
			image = v.Image
			break
		}
	}
	return placeholder.ReplaceAllStringFunc(image, func(p string) string {
		return settings[strings.Trim(p, "{}")]
	})
}

func matches(when, settings space.Settings) bool {
	for name, value := range when {
		if settings[name] != value {
			return false
		}
	}
	return true
}

// ParseVariant reads NAME=VALUE[,NAME=VALUE...]=IMAGE.
func ParseVariant(text string) (record.Variant, error) {
	at := strings.LastIndex(text, "=")
	v := record.Variant{When: space.Settings{}, Image: text[at+1:]}
	for entry := range strings.SplitSeq(text[:max(at, 0)], ",") {
		name, value, found := strings.Cut(entry, "=")
		if !found || name == "" || v.Image == "" {
			return v, hint.With(fmt.Errorf("%q does not give a knob, a value and an image", text),
				"write it like GOAMD64=v3=registry.example.com/app:v3")
		}
		v.When[name] = value
	}
	return v, nil
}

// forProgram returns settings without those that only choose the image.
func (b *builder) forProgram(settings space.Settings) space.Settings {
	settings = maps.Clone(settings)
	maps.DeleteFunc(settings, func(name, _ string) bool {
		return choosesImage(b.plan.Kube, name) && b.plan.Target.IsVariable(name)
	})
	return settings
}
