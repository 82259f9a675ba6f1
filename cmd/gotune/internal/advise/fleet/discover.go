package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// A scrape is one set of labels under which Go's series are stored. A process has several if two
// jobs or two servers scrape it, and one scrape spans the restarts of a container.
type scrape struct {
	labels promapi.Labels
	key    string
	// place is its pod, or outside Kubernetes its instance, and layout says which labels hold that.
	place  object
	layout layout
	isPod  bool
	// owner is the workload of its pod.
	owner owner

	// The rest is set while its batch is read.
	readings
	pod *pod
}

func keyOf(labels promapi.Labels, without ...string) string {
	return labels.Key(append(without, scopeLabels...)...)
}

// goalNames returns the names of the heap goal, which every exporter of Go's series has.
func goalNames() (names []string) {
	i := slices.IndexFunc(series.Table, func(row series.Row) bool { return row.Quantity == advice.Goal })
	for _, name := range series.Table[i].Names {
		names = append(names, name.Metric)
	}
	return names
}

// discover returns the scrapes that the selector matches, in the order of their labels.
func (r *reader) discover(ctx context.Context) ([]*scrape, error) {
	start, end := r.Start.Unix(), r.End.Unix()
	if err := r.client.MetricNames(ctx, start, end, func(name string) { r.has[name] = true }); err != nil {
		return nil, err
	}
	var selectors []string
	for _, name := range goalNames() {
		selectors = append(selectors, r.Selector.Of(name))
	}
	byKey := map[string]*scrape{}
	err := r.client.Series(ctx, start, end, selectors, func(labels promapi.Labels) {
		key := keyOf(labels)
		byKey[key] = &scrape{labels: labels, key: key}
	})
	if err != nil {
		return nil, err
	}
	scrapes := slices.SortedFunc(maps.Values(byKey), func(a, b *scrape) int { return cmp.Compare(a.key, b.key) })
	locate(scrapes)
	r.hasClusters = slices.ContainsFunc(scrapes, func(s *scrape) bool { return s.place.cluster != scrapes[0].place.cluster })
	return scrapes, nil
}

// locate sets each scrape's place.
//
// Series that came through a relay, such as a collector or a Pushgateway, have an exported_instance.
// Their plain label "pod" is the relay's own if it is the same for all that the relay passes on.
func locate(scrapes []*scrape) {
	podOfRelay, passesPods := map[string]string{}, map[string]bool{}
	for _, s := range scrapes {
		relay := s.labels["instance"]
		if pod, seen := podOfRelay[relay]; seen && pod != s.labels["pod"] {
			passesPods[relay] = true
		}
		podOfRelay[relay] = s.labels["pod"]
	}
	for _, s := range scrapes {
		label, pod := firstOf(s.labels, podLabels)
		isRelays := label == "pod" && s.labels["exported_instance"] != "" && !passesPods[s.labels["instance"]]
		names := instanceLabels
		if s.isPod = pod != "" && !isRelays; s.isPod {
			names = podLabels
		}
		s.place = objectOf(s.labels, names)
		s.layout.namespace, _ = firstOf(s.labels, namespaceLabels)
		s.layout.name, _ = firstOf(s.labels, names)
	}
}

// A group holds scrapes that must be read together, because they may be of one workload or of one
// process.
type group []*scrape

// groupScrapes returns a group for each owner of pods. Outside Kubernetes it returns one for each
// job, or for several that have an instance in common.
func groupScrapes(scrapes []*scrape) []group {
	type name struct {
		object
		kind string
	}
	joined := map[name]name{}
	root := func(n name) name {
		for next, found := joined[n]; found; next, found = joined[n] {
			n = next
		}
		return n
	}
	nameOf := func(s *scrape) name {
		if s.isPod {
			return name{object{s.place.cluster, s.place.namespace, s.owner.name}, s.owner.kind}
		}
		return name{object{s.place.cluster, s.place.namespace, valueOf(s.labels, jobLabels)}, "job"}
	}
	firstAt := map[object]*scrape{}
	for _, s := range scrapes {
		if first := firstAt[s.place]; first == nil {
			firstAt[s.place] = s
		} else if a, b := root(nameOf(first)), root(nameOf(s)); a != b {
			joined[b] = a
		}
	}
	groups := map[name]group{}
	for _, s := range scrapes {
		key := root(nameOf(s))
		groups[key] = append(groups[key], s)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b group) int {
		return cmp.Or(strings.Compare(a[0].place.namespace, b[0].place.namespace), strings.Compare(a[0].key, b[0].key))
	})
}

// release lets go of what was read for the group.
func (g group) release() {
	for _, s := range g {
		s.readings, s.pod = readings{}, nil
	}
}
