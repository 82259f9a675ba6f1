package search

import (
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/search/gp"
)

// nodeSpread is how far a cluster's nodes are expected to differ in a metric, as a standard
// deviation on its scale. Machines of one type are a few percent apart, and of two generations some
// tens.
const nodeSpread = 0.06

// nodes numbers the node of each run in a history, in the order that they first appear. On one
// machine all are 0.
func nodes(history []Observation) []float64 {
	var names []string
	numbers := make([]float64, len(history))
	for i, o := range history {
		if o.Node != "" && !slices.Contains(names, o.Node) {
			names = append(names, o.Node)
		}
		numbers[i] = float64(slices.Index(names, o.Node) + 1)
	}
	return numbers
}

// addNodes adds a random effect for each node that the samples ran on. Like drift, it explains part
// of the runs and is left out of predictions, so a setting gains nothing from having met a fast
// node.
func addNodes(k *gp.Kernel, samples []sample) *gp.Kernel {
	if slices.ContainsFunc(samples, func(s sample) bool { return s.node != samples[0].node }) {
		k.Separate(gp.Drift, featureNode)
		k.Add(gp.Term{
			Shape: gp.Drift,
			Scale: []gp.Param{k.Param(nodeSpread, 0.7)},
			Axes:  []gp.Axis{k.GroupAxis(featureNode)},
		})
	}
	return k
}
