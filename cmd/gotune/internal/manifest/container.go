package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A Container is a Kubernetes container, a Compose service or a stage of a Dockerfile.
type Container struct {
	record.Container
	// Limits and Requests are indexed by [CPU] and [Memory].
	Limits, Requests [2]Amount
	// Imports names what may set any variable that the container does not, such as a ConfigMap.
	Imports []string
	// PatchedBy names a kustomization whose patches may change any of this.
	PatchedBy string

	format format
	image  string
	// build says what Compose builds the image from.
	build string
	// command holds the words of its command and arguments.
	command []string
	// assignments are in the order in which they take effect.
	assignments []assignment
	// isPatch marks a container of which the file states only a part.
	isPatch bool
	// podLimits are those of its whole pod.
	podLimits [2]Amount
	// isSidecar marks an init container that runs for as long as the pod.
	isSidecar bool
	service   service // in a Compose file

	index    int      // in File.Containers
	document int      // in File.documents, or File.stages
	path     []string // in that document
}

type format int

const (
	kubernetes format = iota
	compose
	dockerfile
)

// A Resource is CPU, counted in thousandths, or Memory, in bytes.
type Resource int

// The resources.
const (
	CPU Resource = iota
	Memory
)

// Resources lists them.
var Resources = []Resource{CPU, Memory}

func (r Resource) String() string { return [...]string{"CPU", "memory"}[r] }

// Flag returns the name of gotune's flag for a limit on r.
func (r Resource) Flag() string { return [...]string{"cpus", "memory"}[r] }

// key returns Kubernetes's name for r.
func (r Resource) key() string { return [...]string{"cpu", "memory"}[r] }

// Of returns the limit on r.
func (r Resource) Of(l trial.Limits) int64 { return [...]int64{int64(1000*l.CPUs + 0.5), l.Memory}[r] }

// Set gives l a limit on r.
func (r Resource) Set(l *trial.Limits, amount int64) {
	if r == CPU {
		l.CPUs = float64(amount) / 1000
	} else {
		l.Memory = amount
	}
}

func (r Resource) describe(amount int64) string {
	var l trial.Limits
	r.Set(&l, amount)
	if r == Memory && amount > 0 { // exactly, since it is shown beside one that differs
		return "a memory limit of " + r.Kubernetes(amount)
	}
	if amount > 0 {
		return "a limit of " + record.DescribeLimits(l.CPUs, 0)
	}
	return fmt.Sprintf("no %s limit", r)
}

// An Amount is a limit or a request. Zero is none.
type Amount struct {
	Value int64
	// Unknown, if set, says what keeps the file from telling, as in "it is set by ${LIMIT}".
	Unknown string
}

// Known returns the amounts that are known.
func Known(amounts [2]Amount) (l trial.Limits) {
	for _, r := range Resources {
		r.Set(&l, amounts[r].Value)
	}
	return l
}

// CheckLimit fails unless the file tells a limit on r that a program can run under, or that there is
// none.
func (c *Container) CheckLimit(r Resource) error {
	switch limit := c.Limits[r]; {
	case limit.Unknown != "" && c.format != dockerfile:
		return hint.With(fmt.Errorf("the %s limit of %s is unknown: %s", r, c.title(), limit.Unknown),
			"give it with --%s, or name the file as it is deployed, such as the output of 'kubectl kustomize' or 'docker compose config'", r.Flag())
	case r == Memory && limit.Value > 0 && limit.Value < space.MiB:
		return hint.With(fmt.Errorf("the memory limit of %s is under 1 MiB, less than any program needs", c),
			"correct its unit: to Kubernetes, 512m is half a byte and 512Mi is meant")
	}
	return nil
}

// A Variable is what a container's environment holds under one name.
type Variable struct {
	// Value is empty for one that is unset or unknown.
	Value string
	// Unknown, if set, says what keeps the file from telling.
	Unknown string
	// Computed says that the value is not written out, as with one that follows a limit.
	Computed bool
	// Doubtful says that one of the container's Imports may override the value.
	Doubtful bool
}

// An assignment gives a variable its value.
type assignment struct {
	name string
	Variable
	// expands says that the kubelet fills in each $(NAME) of the value.
	expands bool
	// A positive divisor makes the value a limit, or a request, in those units and rounded up.
	divisor   int64
	resource  Resource
	isRequest bool
}

// Variable returns the value that the program finds, if the container has these limits. One that
// looks like a secret is unknown.
func (c *Container) Variable(name string, limits trial.Limits) Variable {
	if c.commandSets(name) {
		return Variable{Unknown: "the container's command sets it"}
	}
	v := c.lookUp(name, limits)
	if redact.HoldsSecret(name, v.Value) {
		return Variable{Unknown: "its value looks like a secret"}
	}
	return v
}

// addImport names a source of variables that cannot be read. It wins over the assignments so far.
func (c *Container) addImport(source string) {
	c.Imports = append(c.Imports, source)
	for i := range c.assignments {
		c.assignments[i].Doubtful = true
	}
}

// commandSets reports whether the command overrides the variable, as "sh -c 'GOGC=50 app'" does.
func (c *Container) commandSets(name string) bool {
	assigns := regexp.MustCompile(`(?:^|[\s;&("'])` + regexp.QuoteMeta(name) + `=`)
	return slices.ContainsFunc(c.command, assigns.MatchString)
}

func (c *Container) lookUp(name string, limits trial.Limits) Variable {
	return c.environment(limits)[name]
}

// environment returns every variable that the container assigns.
func (c *Container) environment(limits trial.Limits) map[string]Variable {
	env := map[string]Variable{}
	for _, a := range c.assignments {
		switch {
		case a.divisor > 0:
			env[a.name] = c.follow(a, limits)
		case a.expands:
			env[a.name] = c.expand(a.Value, env)
		default:
			env[a.name] = a.Variable
		}
	}
	return env
}

// follow returns the value of a resourceFieldRef.
func (c *Container) follow(a assignment, limits trial.Limits) Variable {
	amount := a.resource.Of(limits)
	if request := c.Requests[a.resource]; a.isRequest && request.Unknown != "" {
		return Variable{Unknown: "it follows a request, and " + request.Unknown}
	} else if a.isRequest {
		amount = cmp.Or(request.Value, amount) // a request that is left out is the limit
	} else if amount == 0 {
		return Variable{Unknown: fmt.Sprintf("it follows the %s limit, and with none that is the node's size", a.resource)}
	}
	return Variable{Value: strconv.FormatInt((amount+a.divisor-1)/a.divisor, 10), Computed: true}
}

var kubeReference = regexp.MustCompile(`\$\$|\$\([^)]+\)`)

// expand fills in the earlier variables that a value refers to, as the kubelet does.
func (c *Container) expand(text string, earlier map[string]Variable) (v Variable) {
	room := maxValueSize
	v.Value = kubeReference.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		name := reference[2 : len(reference)-1]
		other, found := earlier[name]
		room -= len(other.Value)
		if !found || other.Unknown != "" || room < 0 || redact.HoldsSecret(name, other.Value) {
			v.Unknown = "it refers to " + reference
			return ""
		}
		v.Computed = true
		return other.Value
	})
	if v.Unknown != "" {
		return Variable{Unknown: v.Unknown}
	}
	return v
}

// maxValueSize bounds what references add to a value. Each could otherwise double the last.
const maxValueSize = 4 << 10

var placeholder = regexp.MustCompile(`\$\{?\w+|\{\{|<%|%\{`)

// filledInLater says what is unknown about a text that a tool has yet to fill in, or returns "". It
// shows no default, as that may be a secret.
func filledInLater(text string) string {
	switch found := placeholder.FindString(strings.ReplaceAll(text, "$$", "")); {
	case found == "":
		return ""
	case found[0] == '$':
		return "it is filled in from $" + strings.TrimLeft(found, "${")
	}
	return "it is filled in by a template"
}

// Kubernetes writes an amount exactly, as a manifest would have it.
func (r Resource) Kubernetes(amount int64) string {
	switch {
	case r == Memory:
		return strings.TrimSuffix(space.FormatSize(amount), "B")
	case amount%1000 == 0:
		return strconv.FormatInt(amount/1000, 10)
	}
	return strconv.FormatInt(amount, 10) + "m"
}
