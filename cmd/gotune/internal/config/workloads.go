package config

import (
	"cmp"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// workloadTarget is the name by which an Optimizer Studio file refers to the target of its workload_settings.
const workloadTarget = "workload.target"

// readWorkloadSettings reads the section in which Optimizer Studio's earlier layout has the
// workload's script, its metrics' files and its target. The rest of the file must have been read.
func (d *Draft) readWorkloadSettings(n *node) error {
	var workloads, target *node
	known := readers{"workloads": storeNode(&workloads), "target": storeNode(&target)}
	if err := d.readStudioMap(n, "workload_settings", known); err != nil {
		return err
	}
	others := len(d.Plan.Target.Metrics)
	if workloads != nil {
		if err := d.readWorkloads(workloads); err != nil {
			return err
		}
	}
	goal, metrics := &d.Plan.Objective, d.Plan.Target.Metrics[others:]
	switch refers := goal.Metric == workloadTarget; {
	case refers && target != nil:
		goal.Metric, d.origins["objective"] = metricName(target.text), target.origin
		return target.want(scalar, "target")
	case refers && len(metrics) == 1:
		goal.Metric = metrics[0].Name
	case refers:
		return hint.With(n.errorf("workload_settings has no target for %s to stand for", workloadTarget),
			"name one of its metrics, as in 'target: NAME'")
	case target != nil && !d.given("objective"):
		return d.readStudioTarget(target)
	}
	return nil
}

// readWorkloads makes the scripts the command, and adds their metrics.
func (d *Draft) readWorkloads(n *node) error {
	if err := n.want(sequence, "workloads"); err != nil {
		return err
	}
	var scripts []string
	for _, workload := range n.items {
		var script string
		err := d.readStudioMap(workload, "a workload", readers{
			"script":  storeText("script", &script),
			"metrics": func(n *node) error { return n.eachEntry("metrics", d.readWorkloadMetric) },
		})
		if err != nil {
			return err
		}
		if d.warnOfNoBreakSpace(workload.origin, script); strings.TrimSpace(script) != "" {
			scripts = append(scripts, strings.TrimSpace(script))
		}
	}
	d.Plan.Target.Command = commandOf(scripts)
	return nil
}

func (d *Draft) readWorkloadMetric(name, path *node) error {
	if path.text == "" {
		return cmp.Or(path.want(scalar, "the metric "+name.text), name.errorf("the metric %s has no file", name.text))
	}
	d.at = name.origin
	d.addMetric(trial.Metric{Name: name.text, File: d.runPath(path.text)})
	return nil
}

// commandOf returns the command that runs shell lines in turn, up to the first that fails. One line
// that only names a program and its arguments needs no shell.
func commandOf(scripts []string) []string {
	switch len(scripts) {
	case 0:
		return nil
	case 1:
		words, err := shell.Split(scripts[0])
		if err == nil && !strings.Contains(words[0], "=") && !strings.ContainsAny(scripts[0], "\n#(~?[") {
			return words
		}
		return []string{"sh", "-c", scripts[0]}
	}
	var steps []string
	for _, script := range scripts {
		steps = append(steps, shell.Join(commandOf([]string{script})))
	}
	return []string{"sh", "-c", strings.Join(steps, " && ")}
}
