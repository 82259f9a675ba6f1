package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// image names what ran on a cluster, or is empty.
func image(k *record.Kube) string {
	if k == nil {
		return ""
	}
	images := []string{k.Image}
	for _, v := range k.Variants {
		images = append(images, v.Image+" for "+Describe(v.When))
	}
	return strings.TrimPrefix(strings.Join(images, ", "), ", ")
}

// nodes names the nodes that runs had, or is empty.
func nodes(runs []record.Run) string {
	const most = 4
	var names []string
	for _, r := range runs {
		if r.Node != "" {
			names = append(names, r.Node)
		}
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}
