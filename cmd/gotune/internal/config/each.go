package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target"
)

// This file gives a plan several inputs. The draft is finished once for each of them, with that value filled in, so
// every input gets all the checks and defaults of an experiment of its own.

// inputs holds the option each as it was given.
type inputs struct {
	name   string
	values []string
}

// A pattern is the value of an option that may hold an input's placeholder, and so is read again for each input.
type pattern struct {
	option  Option
	text    string
	at      origin
	pathDir string
}

// The options that do more with their value than keep it. Those in parsedOptions cannot be read with a placeholder.
var (
	pathOptions   = []string{"stdin", "body", "targets"}
	parsedOptions = []string{"rate", "connections", "method", "warmup-time", "duration", "max-duration"}
)

// notePattern keeps an option's value if it may hold a placeholder, and reports whether it cannot be read before that
// is filled in. The inputs may come later, as when a flag gives them for a file.
func (d *Draft) notePattern(o Option, text string) (postponed bool) {
	d.patterns = slices.DeleteFunc(d.patterns, func(p pattern) bool { return p.option.Name == o.Name })
	postponed = slices.Contains(parsedOptions, o.Name)
	if !placeholder.MatchString(text) || !postponed && !slices.Contains(pathOptions, o.Name) {
		return false
	}
	d.patterns = append(d.patterns, pattern{o, text, d.at, d.pathDir})
	return postponed
}

var eachSchema = object{"type": []string{"object", "null"}, "maxProperties": 1, "additionalProperties": anyOf(anyScalar, listOf(anyScalar))}

const eachForm = "write it like --each FILE=small.json,large.json, and put {FILE} in the command"

// setEach reads NAME=a,b,c.
func (d *Draft) setEach(text string) error {
	name, list, found := strings.Cut(text, "=")
	if !found {
		return hint.With(errors.New("it needs a name and the inputs"), eachForm)
	}
	values := space.SplitList(list)
	for i, value := range values {
		values[i] = strings.TrimSpace(strings.ReplaceAll(value, `\,`, ","))
	}
	return d.setInputs(strings.TrimSpace(name), values)
}

// readEach takes a map from the name to the list of inputs, or the flag's form.
func (d *Draft) readEach(n *node) error {
	d.at = n.origin
	if n.kind == scalar {
		return n.origin.wrap(d.setEach(n.text))
	}
	return n.eachEntry("each", func(name, list *node) error {
		d.at = name.origin
		if list.kind == scalar {
			return list.origin.wrap(d.setEach(name.text + "=" + list.text))
		}
		items, err := list.scalars("the inputs of " + name.text)
		if err != nil {
			return err
		}
		var values []string
		for _, item := range items {
			values = append(values, item.text)
		}
		return name.origin.wrap(d.setInputs(name.text, values))
	})
}

func (d *Draft) setInputs(name string, values []string) error {
	if !d.overrides("inputs") && d.inputs.name != "" {
		return hint.With(fmt.Errorf("the inputs are those of %s already, and an experiment has one list of them", d.inputs.name),
			"list them all under one name; a prepare line or a script can derive the rest from it")
	}
	switch {
	case !shell.IsName(name):
		return hint.With(fmt.Errorf("%q cannot name the inputs: use letters, digits and _", name), eachForm)
	case len(values) == 0 || slices.Contains(values, ""):
		return hint.With(fmt.Errorf("an input of %s is empty", name), eachForm)
	case len(values) > record.MaxInputs:
		return hint.With(fmt.Errorf("%d inputs are too many: the most is %d", len(values), record.MaxInputs),
			"keep those that differ most in size or kind")
	}
	for i, value := range values {
		switch {
		case slices.Contains(values[:i], value):
			return hint.With(fmt.Errorf("the input %s is given twice", shell.Quote(value)), "remove one of them")
		case placeholder.MatchString(value) || shell.Printable(value) != value:
			return hint.With(fmt.Errorf("the input %s holds a placeholder or a control character", shell.Quote(value)),
				"save it in a file, and give the file's name")
		}
	}
	d.inputs = inputs{name, values}
	return nil
}

// finishEach is [Draft.Finish] for a draft that has inputs, or patterns that are waiting for some.
func (d *Draft) finishEach() error {
	name, values := d.inputs.name, d.inputs.values
	if name == "" {
		one, err := d.finishFor("")
		*d = *one
		return err
	}
	if err := d.checkInputs(); err != nil {
		return d.origins["inputs"].wrap(err)
	}
	each := &record.Each{Name: name}
	var first *Draft
	for _, value := range values {
		one, err := d.finishFor(value)
		if err != nil {
			return err
		}
		if first == nil {
			first, d.manifest = one, one.manifest
		}
		if one.Plan.Objective != first.Plan.Objective || !slices.Equal(one.Plan.Constraints, first.Plan.Constraints) {
			return d.origins["inputs"].fail(fmt.Sprintf("%s and %s would have different goals", values[0], value),
				"name one with --minimize or --maximize, or tune them apart")
		}
		first.Warnings = append(first.Warnings, slices.DeleteFunc(slices.Clone(one.Warnings), func(text string) bool {
			return slices.Contains(first.Warnings, text)
		})...)
		each.Inputs = append(each.Inputs, record.Input{Value: value, Target: one.Plan.Target})
	}
	if len(values) > 1 {
		first.Plan.Each = each
	}
	if !d.given("budget") { // the default is for one input, and each further one costs about half as much
		first.Plan.Budget += first.Plan.Budget / 2 * time.Duration(len(values)-1)
	}
	*d = *first
	return nil
}

// checkInputs rejects a name that means something else, and a placeholder that would give each input another program.
func (d *Draft) checkInputs() error {
	name, t := d.inputs.name, d.Plan.Target
	program := append([]string{t.Build, d.benchPackage}, d.buildFlags...)
	if len(t.Command) > 0 {
		program = append(program, t.Command[0])
	}
	for _, script := range t.Scripts {
		program = append(program, script.Set, script.Get)
	}
	switch {
	case d.findKnob(name) != nil || slices.Contains(record.RuntimeKnobs, name):
		return hint.With(fmt.Errorf("%s is a setting, and cannot name the inputs too", name), "give them another name, such as INPUT")
	case slices.Contains([]string{"binary", "url", record.GoKnob}, name) || trial.PortPlaceholder.MatchString("{"+name+"}"):
		return hint.With(fmt.Errorf("%s has a meaning of its own to gotune", name), "give the inputs another name, such as INPUT")
	case slices.Contains(buildVariables, name), slices.ContainsFunc(program, func(text string) bool { return shell.HasPlaceholder(text, name) }):
		return hint.With(fmt.Errorf("%s would change the program, and all inputs must have the same one", name),
			"put {%s} in its arguments; to measure several programs, make it a --knob of 'gotune sweep'", name)
	}
	return nil
}

// finishFor returns a finished copy of the draft, for one input.
func (d *Draft) finishFor(value string) (*Draft, error) {
	one, name := d.clone(), d.inputs.name
	one.inputs, one.patterns = inputs{}, nil
	t, filled := &one.Plan.Target, false
	if name != "" {
		t.Service = one.service
		*t, filled = t.WithInput(name, value)
		one.service, t.Service = t.Service, nil
	}
	for _, p := range d.patterns {
		if name != "" && shell.HasPlaceholder(p.text, name) {
			p.text, filled = strings.ReplaceAll(p.text, "{"+name+"}", value), true
		}
		one.at, one.pathDir = p.at, p.pathDir
		if err := p.option.set(one, p.text); err != nil {
			return one, p.at.wrap(err)
		}
	}
	if name == "" {
		return one, one.Finish()
	}
	if d.given("url") {
		if _, err := target.ParseURL(one.service.URL); err != nil {
			return one, d.origins["url"].wrap(err)
		}
	}
	t.Setup, t.Teardown = d.inputs.forAll(t.Setup), d.inputs.forAll(t.Teardown)
	if !filled {
		t.Variables = space.Settings{name: value}
		for _, m := range placeholder.FindAllStringSubmatch(strings.Join(t.Command, " "), -1) {
			if !one.isOwnPlaceholder(m[1]) && d.findKnob(m[1]) == nil && (strings.EqualFold(m[1], name) || hint.Nearest(m[1], []string{name}) != "") {
				return one, d.origins["inputs"].fail(fmt.Sprintf("the command has {%s}, and the inputs are named %s", m[1], name), "spell them alike")
			}
		}
	}
	return one, one.Finish()
}

// forAll returns a line that runs once in an experiment. If it has the placeholder, it is repeated for each input.
func (in inputs) forAll(line string) string {
	if !shell.HasPlaceholder(line, in.name) {
		return line
	}
	var lines []string
	for _, value := range in.values {
		lines = append(lines, shell.Join([]string{"sh", "-c", shell.Fill(line, map[string]string{in.name: value})}))
	}
	return strings.Join(lines, " && ")
}

// clone returns a copy of the draft that can be finished without changing d.
func (d *Draft) clone() *Draft {
	c, service := *d, *d.service
	c.service, c.origins, c.Warnings = &service, maps.Clone(d.origins), slices.Clone(d.Warnings)
	p, t := &c.Plan, &c.Plan.Target
	p.Knobs, p.Automatic, p.Constraints = slices.Clone(p.Knobs), slices.Clone(p.Automatic), slices.Clone(p.Constraints)
	for i := range p.Knobs {
		p.Knobs[i].Values = slices.Clone(p.Knobs[i].Values)
	}
	t.Scripts, t.Metrics, t.Rebuild = slices.Clone(t.Scripts), slices.Clone(t.Metrics), slices.Clone(t.Rebuild)
	return &c
}
