package config

import (
	"cmp"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/metric"
)

// A field is a key of the map that describes a knob or a metric.
type field struct {
	key, description string
	schema           object
}

var (
	knobFields = []field{
		{"values", "a list of values, or a range such as 1..32 or 64KiB..8MiB:log",
			anyOf(anyScalar, listOf(anyScalar))},
		{"baseline", "the value that it has today (default from the environment)", anyScalar},
		{"description", "what it does", anyScalar},
		{"rebuild", "it goes to the build, as a variable; implied for GOAMD64, GOEXPERIMENT and the like, " +
			"for a {NAME} in the build line, and by apply in a benchmark or a gate", switchSchema},
		{"apply", "a shell line that sets it before each run and sets it back afterwards; " +
			"it gets {value} and $KNOB_VAL", anyString},
		{"read", "a shell line that prints the value to set it back to (default the baseline)", anyString},
	}
	metricFields = []field{
		{"file", "read it from this file, which each run must write (default stdout)", anyString},
		{"command", "read it from what this shell line prints after each run", anyString},
		{"pattern", "a regular expression, whose last match has the number in its first group " +
			"(default the last line)", anyString},
		{"json", `a path to the number, such as latency.p99, runs[0].ops or metrics["p(99.9)"]`, anyString},
		{"unit", "the unit of a number that is printed without one, such as ns, ms, KiB or %", anyString},
	}
)

// readFields checks a map's keys, and returns its scalar values by key.
func readFields(n *node, fields []field) (map[string]string, error) {
	var known []string
	for _, f := range fields {
		known = append(known, f.key)
	}
	texts := map[string]string{}
	for i, key := range n.keys {
		value := n.items[i]
		switch {
		case !slices.Contains(known, key.text):
			return nil, key.origin.wrap(hint.Unknown("key", key.text, known))
		case value.kind == scalar:
			texts[key.text] = value.text
		case value.kind != nothing && key.text != "values":
			return nil, value.want(scalar, key.text)
		}
	}
	return texts, nil
}

func (d *Draft) readKnobs(n *node) error {
	return cmp.Or(n.eachEntry("knobs", d.readKnob), n.origin.wrap(d.Plan.Knobs.Validate()))
}

func (d *Draft) readKnob(name, n *node) error {
	values := n
	if n.kind == mapping {
		values = n.get("values")
	}
	texts, err := readFields(n, knobFields)
	if err != nil {
		return err
	}
	if err := d.readValues(name, values); err != nil {
		return err
	}
	k, t := d.findKnob(name.text), &d.Plan.Target
	if k == nil && len(texts) > 1 {
		return hint.With(name.errorf("an automatic knob takes no other keys"),
			"its baseline is the environment's")
	}
	if k == nil {
		return nil
	}
	k.Description = texts["description"]
	if baseline := n.get("baseline"); baseline != nil {
		if err := d.setKnobBaseline(k, baseline.text); err != nil {
			return baseline.origin.wrap(err)
		}
	}
	if rebuild := n.get("rebuild"); rebuild != nil {
		d.origins["rebuild "+k.Name] = rebuild.origin
		on, err := parseSwitch(rebuild.text)
		if err != nil {
			return rebuild.origin.wrap(err)
		}
		if on {
			t.Rebuild = append(t.Rebuild, k.Name)
		}
	}
	if texts["apply"] != "" {
		t.Scripts = append(t.Scripts,
			trial.Script{Knob: k.Name, Set: d.line(texts["apply"]), Get: d.line(texts["read"])})
	} else if read := n.get("read"); read != nil {
		return hint.With(read.errorf("read is for a knob that a script sets"), "add apply, or take read out")
	}
	return nil
}

// readValues adds the knob that has a list of values, or one written as on the command line.
func (d *Draft) readValues(name, values *node) error {
	d.at = name.origin
	if values == nil || values.kind == nothing {
		return hint.With(name.errorf("the knob %s has no values", name.text),
			"give a list such as [100, 200, 400], or a range such as 1..32")
	}
	items, err := values.scalars("the knob " + name.text)
	if err != nil {
		return err
	}
	if _, err := trial.NormalizeKnob(name.text, []string{anyKnobsValue}, false, false); err != nil {
		return name.origin.wrap(err)
	}
	if values.kind == scalar {
		return values.origin.wrap(d.setKnob(name.text + "=" + values.text))
	}
	var words []string
	for _, item := range items {
		if _, err := normalize(name.text, item.text); err != nil && !isUnset(name.text, item.text) {
			return item.origin.wrap(err)
		}
		words = append(words, item.text)
	}
	k, err := listKnob(name.text, words, func(words []string) (space.Knob, error) {
		return trial.NormalizeKnob(name.text, words, false, false)
	})
	d.addKnob(k)
	return values.origin.wrap(err)
}

func (d *Draft) readMetrics(n *node) error { return n.eachEntry("metrics", d.readMetric) }

func (d *Draft) readMetric(name, n *node) error {
	const form = "give a pattern such as '(\\d+) ops/s', or a map with file, command, pattern or json"
	texts, err := readFields(n, metricFields)
	if err != nil {
		return err
	}
	m := trial.Metric{
		Name: name.text, Pattern: cmp.Or(n.text, texts["pattern"]),
		JSON: texts["json"], Command: d.line(texts["command"]),
	}
	if texts["file"] != "" {
		m.File = d.runPath(texts["file"])
	}
	switch {
	case m == trial.Metric{Name: m.Name} || m.Name == "":
		return hint.With(name.errorf("the metric %q needs a name and a source", m.Name), "%s", form)
	case m.File != "" && m.Command != "":
		return hint.With(name.errorf("the metric %s has both a file and a command", m.Name), "keep one of them")
	case m.Pattern != "" && m.JSON != "":
		return hint.With(name.errorf("the metric %s has both a pattern and a JSON path", m.Name), "keep one of them")
	case m.Pattern != "":
		err = hint.With(trial.CheckPattern(m.Name, m.Pattern), "%s", form)
		err = cmp.Or(n.get("pattern"), n).origin.wrap(err)
	case m.JSON != "":
		_, err = metric.ParseJSONPath(m.JSON)
		err = n.get("json").origin.wrap(err)
	}
	if m.Unit = texts["unit"]; m.Unit != "" && !metric.IsUnit(m.Name, m.Unit) {
		return n.get("unit").origin.fail(m.Unit+" is not a unit of "+m.Name,
			"give a time such as ns or ms, a size such as KiB, or % for a share")
	}
	d.at = name.origin
	d.addMetric(m)
	return err
}
