package fleet

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/testkit/monitor"
)

const (
	mib      = monitor.MiB
	day      = 24 * time.Hour
	interval = 5 * time.Minute
)

// A cluster gathers the series of a simulated week.
type cluster struct {
	now    time.Time
	series []monitor.Series
}

func (c *cluster) ago(d time.Duration) time.Time { return c.now.Add(-d) }

// A pod is a simulated one with a Go program. Its zero fields get usual values.
type pod struct {
	name string
	// kind and owner name its controller. For a Deployment or a CronJob, middle is the object between.
	kind, owner, middle string
	from, to            time.Time
	program             monitor.Program
	container           monitor.Container
	// scrapes holds the changes to the usual labels of each scrape of the program.
	scrapes [][]string
	// exported says that kube-state-metrics is scraped without honor_labels.
	exported bool
}

func (p *pod) times() []time.Time { return monitor.Every(interval, p.from, p.to) }

func (p *pod) labels(container string) monitor.Labels {
	return monitor.Labels{"namespace": "shop"}.With("pod", p.name, "container", container)
}

func (p *pod) stateLabels(labels monitor.Labels) monitor.Labels {
	if p.exported {
		labels = monitor.Labels{"namespace": "monitoring", "pod": "kube-state-metrics-0", "container": "main"}.With(
			"exported_namespace", labels["namespace"], "exported_pod", labels["pod"], "exported_container", labels["container"],
			"replicaset", labels["replicaset"])
	}
	return labels.With("job", "kube-state-metrics")
}

// add adds a pod, with its program in the container "app".
func (c *cluster) add(p pod) *pod {
	p.from, p.to = cmp.Or(p.from, c.ago(7*day+3*time.Hour)), cmp.Or(p.to, c.now)
	if p.scrapes == nil {
		p.scrapes = [][]string{nil}
	}
	c.addContainer(&p, "app", 8080, p.program, p.container, p.scrapes)
	owned := p.stateLabels(p.labels(""))
	between := monitor.Labels{"namespace": "shop", "copy": p.name} // each pod writes the series again
	switch p.kind {
	case "":
	case "Deployment":
		c.series = append(c.series, monitor.Owner("kube_pod_owner", owned, "ReplicaSet", p.middle, p.times()),
			monitor.Owner("kube_replicaset_owner", p.stateLabels(between.With("replicaset", p.middle)), p.kind, p.owner, p.times()))
	case "CronJob":
		c.series = append(c.series, monitor.Owner("kube_pod_owner", owned, "Job", p.middle, p.times()),
			monitor.Owner("kube_job_owner", p.stateLabels(between.With("job_name", p.middle)), p.kind, p.owner, p.times()))
	default:
		c.series = append(c.series, monitor.Owner("kube_pod_owner", owned, p.kind, p.owner, p.times()))
	}
	return &p
}

func (c *cluster) addContainer(p *pod, name string, port int, program monitor.Program, container monitor.Container, scrapes [][]string) {
	if program.Live == nil {
		program.Live = monitor.Constant(50 * mib)
	}
	program.Allocates, program.Cores = cmp.Or(program.Allocates, 100*mib), cmp.Or(program.Cores, 0.3)
	program.Starts = []time.Time{p.from.Add(-time.Duration(port) * time.Millisecond)}
	for _, r := range container.Restarts {
		program.Starts = append(program.Starts, r.At)
	}
	if container.WorkingSet == nil {
		container.WorkingSet = program.RSS
	}
	for i, changes := range scrapes {
		address := fmt.Sprintf("10.0.0.%d:%d", crc32.ChecksumIEEE([]byte(p.name))%250, port)
		labels := p.labels(name).With("job", "pods", "instance", address).With(changes...)
		c.series = append(c.series, program.Series(labels, monitor.Every(interval, p.from.Add(time.Duration(i)*time.Minute), p.to))...)
	}
	if p.kind == "" {
		return // Kubernetes' exporters have missed it
	}
	c.series = append(c.series, container.State(p.stateLabels(p.labels(name)), p.times())...)
	for _, job := range []string{"kubelet", "cadvisor"} { // it is often scraped twice
		c.series = append(c.series, container.Usage(p.labels(name).With("job", job), p.times())...)
	}
	if name == "app" { // the pod as a whole
		whole := monitor.Container{WorkingSet: monitor.Constant(9000 * mib), CPUs: 1, Throttled: 1}
		c.series = append(c.series, whole.Usage(p.labels("").With("job", "kubelet"), p.times())...)
	}
}

// during returns a function that is high for some time, and otherwise usual.
func during(from time.Time, length time.Duration, high, usual float64) func(time.Time) float64 {
	return func(t time.Time) float64 {
		if !t.Before(from) && t.Before(from.Add(length)) {
			return high
		}
		return usual
	}
}
