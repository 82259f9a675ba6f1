package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// studioKeys are the top-level keys of Optimizer Studio's files. Any of them marks a file as one.
var studioKeys = []string{"import", "domain", "global_settings", "workload_settings"}

// readers say how each key of a map is read.
type readers map[string]func(*node) error

// readStudioMap reads the keys that it knows, in the file's order. Optimizer Studio has many more,
// so an unknown key is a warning and not an error.
func (d *Draft) readStudioMap(n *node, what string, known readers) error {
	if err := n.want(mapping, what); err != nil {
		return err
	}
	for i, key := range n.keys {
		if read := known[key.text]; read == nil {
			advice := ""
			if near := hint.Nearest(key.text, slices.Sorted(maps.Keys(known))); near != "" {
				advice = " Did you mean " + near + "?"
			}
			d.warn("%s: gotune cannot honour the key %s, and goes on without it.%s", key.origin, key.text, advice)
		} else if n.items[i].kind != nothing {
			if err := read(n.items[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// studioMap returns the reader of a nested map.
func (d *Draft) studioMap(what string, known readers) func(*node) error {
	return func(n *node) error { return d.readStudioMap(n, what, known) }
}

func storeNode(into **node) func(*node) error {
	return func(n *node) error { *into = n; return nil }
}

func storeText(what string, into *string) func(*node) error {
	return func(n *node) error { *into = n.text; return n.want(scalar, what) }
}

func storeCount(what string, into *int) func(*node) error {
	return func(n *node) (err error) {
		*into, err = space.ParseCount(n.text)
		return cmp.Or(n.want(scalar, what), n.origin.wrap(err))
	}
}

// readStudio reads a file in the format of Concertio's Optimizer Studio.
func (d *Draft) readStudio(root *node) error {
	// Optimizer Studio runs scripts, and finds their files, in the folder where it was started.
	d.Plan.Target.Dir, d.pathDir, d.lineDir = d.workDir, d.workDir, d.workDir
	d.noKnobs = hint.With(root.errorf("the file has no knobs"),
		"import optimizer.go, or list knobs under domain.common.knobs")
	var included, workloads *node
	common := readers{
		"knobs":           func(n *node) error { return n.eachEntry("knobs", d.readStudioKnob) },
		"metrics":         func(n *node) error { return n.eachEntry("metrics", d.readStudioMetric) },
		"include_metrics": storeNode(&included),
		"plugins":         d.readPlugins,
		"target":          d.readStudioTarget,
	}
	settings := readers{
		"min_samples_per_config": storeCount("min_samples_per_config", &d.Plan.Repeats),
		"min_baseline_samples":   storeCount("min_baseline_samples", &d.Plan.BaselineRuns),
		"project_guid":           storeText("project_guid", &d.Plan.Project),
	}
	err := d.readStudioMap(root, "the file", readers{
		"import":            d.readImports,
		"workload_settings": storeNode(&workloads),
		"global_settings":   d.studioMap("global_settings", settings),
		"domain":            d.studioMap("domain", readers{"common": d.studioMap("common", common)}),
	})
	if err != nil {
		return err
	}
	sampled := len(d.Plan.Target.Metrics)
	if workloads != nil {
		if err := d.readWorkloadSettings(workloads); err != nil {
			return err
		}
	}
	if !d.given("objective") {
		d.warn("%s names no target, so the workload's duration is minimized unless a flag says otherwise.", d.Plan.File)
	}
	if goal := &d.Plan.Objective; goal.Metric == "duration" && !d.Plan.Target.Defines(goal.Metric) {
		goal.Metric = trial.Time
	}
	return d.includeMetrics(included, d.Plan.Target.Metrics[sampled:])
}

func (d *Draft) readImports(n *node) error {
	switch n.kind {
	case scalar:
		return d.readImport(n, &node{kind: nothing})
	case mapping:
		return n.eachEntry("import", d.readImport)
	}
	var err error
	for _, item := range n.items {
		err = cmp.Or(err, d.readImports(item))
	}
	return err
}

func (d *Draft) readImport(name, n *node) error {
	if name.text != "optimizer.go" {
		d.warn("%s: gotune cannot honour the import %s, and goes on without its knobs.", name.origin, name.text)
		d.noKnobs = hint.With(name.errorf("gotune cannot honour the import %s, and the file has no other knobs", name.text),
			"the one import that it knows is optimizer.go; list other knobs under domain.common.knobs")
		return nil
	}
	var include, exclude *node
	known := readers{"include_knobs": storeNode(&include), "exclude_knobs": storeNode(&exclude)}
	if err := d.readStudioMap(n, name.text, known); err != nil {
		return err
	}
	names := []string{space.GOGC, space.GOMAXPROCS}
	excluded, err := d.matching(exclude, "exclude_knobs", names)
	if include != nil && err == nil {
		names, err = d.matching(include, "include_knobs", names)
	}
	d.Plan.Automatic = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(excluded, name) })
	return err
}

// matching returns the names that any of the patterns matches in full: literally, as a regular
// expression, or as a shell glob. The literal match is for names such as "rate [ops/s]".
func (d *Draft) matching(patterns *node, what string, names []string) ([]string, error) {
	if patterns == nil {
		return nil, nil
	}
	items, err := patterns.scalars(what)
	matched := map[string]bool{}
	for _, pattern := range items {
		text := metricName(pattern.text)
		re, _ := regexp.Compile("^(?:" + text + ")$") // nil if it is only valid as a glob or a name
		used := false
		for _, name := range names {
			glob, _ := path.Match(text, name)
			if glob || name == text || re != nil && re.MatchString(name) {
				matched[name], used = true, true
			}
		}
		if !used {
			d.warn("%s: %s in %s matches nothing that gotune has here.", pattern.origin, pattern.text, what)
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !matched[name] }), err
}

// includeMetrics leaves out the metrics that neither a pattern nor the target names, but none of the
// workload's own.
func (d *Draft) includeMetrics(patterns *node, own []trial.Metric) error {
	t := &d.Plan.Target
	names := []string{"duration", workloadTarget}
	for _, m := range t.Metrics {
		names = append(names, m.Name)
	}
	included, err := d.matching(patterns, "include_metrics", names)
	for _, m := range own {
		included = append(included, m.Name)
	}
	t.Metrics = slices.DeleteFunc(t.Metrics, func(m trial.Metric) bool {
		return patterns != nil && !slices.Contains(included, m.Name) && m.Name != d.Plan.Objective.Metric
	})
	return err
}

func (d *Draft) readPlugins(n *node) error {
	plugins, err := n.scalars("plugins")
	for _, plugin := range plugins {
		if path.Base(plugin.text) != "libshellplugin.so" { // that one runs sample scripts, as gotune does
			d.warn("%s: gotune cannot load the plugin %s, and goes on without its metrics.", plugin.origin, plugin.text)
		}
	}
	return err
}

func (d *Draft) readStudioTarget(n *node) error {
	name, goal := n.text, ""
	if i := strings.LastIndexByte(name, ':'); i >= 0 {
		// A name may hold a colon, so what follows one is the goal only if it looks like a goal.
		suffix := strings.TrimSpace(name[i+1:])
		if hint.Nearest(suffix, []string{"min", "max", "minimize", "maximize"}) != "" {
			name, goal = strings.TrimSpace(name[:i]), suffix
		}
	}
	if n.kind != scalar {
		formula := func(n *node) error {
			return hint.With(n.errorf("gotune cannot honour a target that is worked out from other metrics"),
				"have the workload write the result as a metric of its own")
		}
		known := readers{
			"name": storeText("name", &name), "goal": storeText("goal", &goal),
			"expression": formula, "numerator": formula, "denominator": formula,
		}
		if err := d.readStudioMap(n, "target", known); err != nil {
			return err
		}
	}
	goal = strings.ToLower(goal)
	switch {
	case name == "":
		return hint.With(n.errorf("the target has no name"), "write it like 'target: NAME:max'")
	case goal != "" && goal != "min" && goal != "max":
		return cmp.Or(n.get("goal"), n).origin.wrap(hint.Unknown("goal", goal, []string{"min", "max"}))
	}
	maximize := goal == "max" || goal == "" && name != "duration"
	d.Plan.Objective = trial.Objective{Metric: metricName(name), Maximize: maximize}
	d.origins["objective"] = cmp.Or(n.get("name"), n).origin
	return nil
}

func (d *Draft) readStudioMetric(name, n *node) error {
	m, kind := trial.Metric{Name: name.text}, ""
	err := d.readStudioMap(n, "a metric", readers{
		"kind":          storeText("kind", &kind),
		"path":          storeText("path", &m.File),
		"sample_script": storeText("sample_script", &m.Command),
		"description":   func(*node) error { return nil },
		"aggregated": func(n *node) error {
			on, err := parseSwitch(n.text)
			if on {
				d.warn("%s: gotune cannot honour aggregated, and takes %s as it is after each run.", n.origin, m.Name)
			}
			return n.origin.wrap(err)
		},
	})
	switch {
	case err != nil:
		return err
	case m.File != "" && (kind == "file" || m.Command == ""):
		m.File, m.Command = d.runPath(m.File), ""
	case m.Command != "":
		m.File = ""
	case kind == "" || kind == "file":
		return hint.With(name.errorf("the metric %s has no path and no sample_script", m.Name), "give it one of them")
	default:
		d.warn("%s: gotune cannot honour a metric of the kind %s, and goes on without %s.", name.origin, kind, m.Name)
		return nil
	}
	d.at = name.origin
	d.addMetric(m)
	return nil
}

func (d *Draft) readStudioKnob(name, n *node) error {
	var options, baseline *node
	var kind, description string
	script := trial.Script{Knob: name.text}
	err := d.readStudioMap(n, "a knob", readers{
		"options": storeNode(&options), "default": storeNode(&baseline),
		"description": storeText("description", &description), "kind": storeText("kind", &kind),
		"set_script": storeText("set_script", &script.Set), "get_script": storeText("get_script", &script.Get),
	})
	if err == nil && options != nil && options.kind == mapping {
		options, err = d.studioOptions(options)
	}
	switch {
	case err != nil:
		return err
	case options == nil:
		return hint.With(name.errorf("the knob %s has no options that gotune can honour", name.text),
			"list them, as in 'options: [100, 200, 400]'")
	}
	if err := d.readValues(name, options); err != nil {
		return err
	}
	k := d.findKnob(name.text)
	if k == nil {
		return nil // it is automatic
	}
	k.Description = description
	if script.Set != "" {
		d.Plan.Target.Scripts = append(d.Plan.Target.Scripts, script)
	} else if kind != "" && kind != "env" || script.Get != "" {
		d.warn("%s: gotune cannot honour the kind or the get_script of %s, and sets it as an environment variable.",
			name.origin, k.Name)
	}
	if baseline != nil && (baseline.kind != scalar || baseline.text != "") {
		err = d.setKnobBaseline(k, baseline.text)
		return cmp.Or(baseline.want(scalar, "default"), baseline.origin.wrap(err))
	}
	return nil
}

// studioOptions returns the list that a map of options stands for: its values, or the steps of its
// range.
func (d *Draft) studioOptions(n *node) (values *node, err error) {
	low, high, step := "", "", "1"
	bounds := readers{
		"min": storeText("min", &low), "max": storeText("max", &high),
		"step": storeText("step", &step), "values": storeNode(&values),
	}
	bounds["range"] = d.studioMap("range", bounds)
	if err := d.readStudioMap(n, "options", bounds); err != nil || values != nil || low+high == "" {
		return values, err
	}
	var v [3]float64
	for i, text := range []string{low, high, step} {
		if v[i], err = strconv.ParseFloat(text, 64); err != nil {
			return nil, n.errorf("a range needs plain numbers for min, max and step, not %q", text)
		}
	}
	steps := (v[1] - v[0]) / v[2]
	if !(steps >= 0 && v[2] > 0) {
		return nil, n.origin.wrap(errors.New("a range needs a max above its min, and a step above zero"))
	}
	if steps >= space.MaxValues {
		d.warn("%s: gotune cannot honour a step that makes over %d values, and tries any from %s to %s.",
			n.origin, space.MaxValues, low, high)
		return &node{kind: scalar, text: low + ".." + high, origin: n.origin}, nil
	}
	values = &node{kind: sequence, origin: n.origin}
	for i := 0.0; i <= steps+1e-9; i++ {
		rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.12g", v[0]+i*v[2]), 64) // 0.3, not 0.30000000000000004
		text := strconv.FormatFloat(rounded, 'f', -1, 64)
		values.items = append(values.items, &node{kind: scalar, text: text, origin: n.origin})
	}
	return values, nil
}
