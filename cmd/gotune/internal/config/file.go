package config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// DefaultFile is the experiment file that is read when nothing else says what to tune.
const DefaultFile = "gotune.yaml"

// Read reads an experiment file of either format. Call it before [Draft.Set].
func (d *Draft) Read(path string) error {
	text, err := textfile.Read(path, maxBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return hint.With(err, "check the name, or write a new file with 'gotune init'")
	case err != nil:
		return err
	}
	d.Plan.File = filepath.Clean(trial.InDir(d.workDir, path))
	d.pathDir = filepath.Dir(d.Plan.File)
	d.lineDir = d.pathDir
	if !d.commandFromArgs {
		d.Plan.Target.Dir = d.pathDir
	}
	return d.read(path, text)
}

func (d *Draft) read(name, text string) error {
	root, err := parseYAML(name, text)
	switch {
	case err != nil:
		return err
	case root.kind == nothing:
		return hint.With(root.errorf("the file is empty"), "'gotune init' writes one to start from")
	case root.kind != mapping:
		return hint.With(root.want(mapping, "an experiment file"), "'gotune init' writes one to start from")
	case slices.ContainsFunc(root.keys, func(key *node) bool { return slices.Contains(studioKeys, key.text) }):
		return d.readStudio(root)
	}
	return d.readSection(root, "")
}

// A structuredKey is a key of a file whose value is a map or a list with a reader of its own.
type structuredKey struct {
	key, section, description string
	read                      func(*Draft, *node) error
	schema                    object // nil for a section
}

// structuredKeys is a function because a variable would be an initialization cycle.
func structuredKeys() []structuredKey {
	section := func(name, description string) structuredKey {
		read := func(d *Draft, n *node) error { return d.readSection(n, name) }
		return structuredKey{name, "", description, read, nil}
	}
	return []structuredKey{
		{"command", "", "the program and its arguments, as a list or one line; no shell reads it",
			(*Draft).readCommand, oneOrMany},
		{"build_flags", "", "the go command's flags for building the benchmarks, as a list or one line",
			(*Draft).readBuildFlags, oneOrMany},
		{"each", "", "several inputs that get one answer, under the name of their placeholder or variable",
			(*Draft).readEach, anyOf(anyString, eachSchema)},
		{"knobs", "", "what to vary, by name (default GOGC, GOMAXPROCS, and GOMEMLIMIT under a memory limit)",
			(*Draft).readKnobs, mapOf(anyOf(anyScalar, listOf(anyScalar), fieldsSchema(knobFields)))},
		{"metrics", "", "numbers to read from each run, by name: a pattern on stdout, or a map",
			(*Draft).readMetrics, mapOf(anyOf(anyString, fieldsSchema(metricFields)))},
		section(limitsSection, "the container that each run is held to"),
		section(serviceSection, "makes the command a server, which is measured under load"),
		{"headers", serviceSection, "the requests' headers; ${NAME} takes a value from the environment",
			(*Draft).readHeaders, anyOf(mapOf(anyScalar), oneOrMany)},
	}
}

// keysOf returns the keys that a section has.
func keysOf(section string) (keys []string) {
	for _, p := range structuredKeys() {
		if p.section == section {
			keys = append(keys, p.key)
		}
	}
	for _, o := range Options {
		if o.Section == section && !o.FlagOnly {
			keys = append(keys, o.key())
		}
	}
	return keys
}

func (d *Draft) readSection(n *node, section string) error {
	if err := n.want(mapping, section); err != nil {
		return err
	}
	for i, key := range n.keys {
		if !slices.Contains(keysOf(section), key.text) && !strings.HasPrefix(key.text, "x-") {
			return unknownKey(key, section)
		}
		// A list or a map may be empty, as when its items are commented out. A single value may
		// not: a limit that a templating tool left empty must not be taken for no limit.
		single := func(o Option) bool { return o.Section == section && o.key() == key.text && o.Type != List }
		if n.items[i].kind == nothing && slices.ContainsFunc(Options, single) {
			return hint.With(key.errorf("%s has no value", key.text), "give it one, or take the key out")
		}
	}
	for _, o := range Options {
		if value := n.get(o.key()); o.Section == section && !o.FlagOnly && value != nil {
			if err := d.readOption(o, value); err != nil {
				return err
			}
		}
	}
	for _, p := range structuredKeys() {
		if value := n.get(p.key); p.section == section && value != nil {
			if err := p.read(d, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// unknownKey tells a key that is in the wrong section from one that is misspelled.
func unknownKey(key *node, section string) error {
	for _, other := range []string{"", serviceSection, limitsSection} {
		if slices.Contains(keysOf(other), key.text) {
			err := key.errorf("the key %s does not belong here", key.text)
			if other == "" {
				return hint.With(err, "it is not indented: it belongs at the top level")
			}
			return hint.With(err, "indent it under '%s:'", other)
		}
	}
	if strings.Contains(key.text, "\u00a0") {
		return hint.With(key.errorf("the key %q has a no-break space in it", key.text), "type a plain space")
	}
	return key.origin.wrap(hint.Unknown("key", key.text, keysOf(section)))
}

func (d *Draft) readOption(o Option, n *node) error {
	values, err := []*node{n}, n.want(scalar, o.key())
	if o.Type == List {
		values, err = n.scalars(o.key())
	}
	if err != nil {
		return err
	}
	for _, value := range values {
		if o.OnlyChoices && !slices.Contains(o.Choices, value.text) {
			return value.origin.wrap(hint.Unknown("value of "+o.key(), value.text, o.Choices))
		}
		if err := d.apply(o, value.text, value.origin); err != nil {
			return err
		}
	}
	return nil
}

func (d *Draft) readCommand(n *node) error {
	if d.given("bench") {
		return hint.With(n.errorf("a file names a command or a benchmark, not both"),
			"take out command or bench")
	}
	words, err := n.scalars("command")
	d.origins["command"] = n.origin
	if n.kind == scalar {
		d.warnOfNoBreakSpace(n.origin, n.text)
		d.Plan.Target.Command, err = splitWords(n.text)
		return n.origin.wrap(err)
	}
	for _, word := range words {
		d.Plan.Target.Command = append(d.Plan.Target.Command, word.text)
	}
	return err
}

// readHeaders takes a map of headers, one "Name: value" line, or a list of either.
func (d *Draft) readHeaders(n *node) error {
	header := Select(Options, "header")[0]
	if n.kind == scalar {
		return d.readOption(header, n)
	}
	for i, value := range n.items {
		var err error
		switch {
		case n.kind == sequence && value.kind == mapping: // as in "- Name: value"
			err = d.readHeaders(value)
		case value.kind != scalar:
			err = value.want(scalar, "a header")
		case n.kind == mapping:
			err = d.apply(header, n.keys[i].text+":"+value.text, value.origin)
		default:
			err = d.apply(header, value.text, value.origin)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
