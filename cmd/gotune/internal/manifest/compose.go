package manifest

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest/yamledit"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Compose has two spellings for most limits and requests, which must agree where both are given.
var (
	composeLimits = [2][][]string{
		CPU:    {{"deploy", "resources", "limits", "cpus"}, {"cpus"}},
		Memory: {{"deploy", "resources", "limits", "memory"}, {"mem_limit"}},
	}
	composeRequests = [2][][]string{
		CPU:    {{"deploy", "resources", "reservations", "cpus"}},
		Memory: {{"deploy", "resources", "reservations", "memory"}, {"mem_reservation"}},
	}
)

// A service is the definitions that Compose merges into one: those that it extends, its own, and
// that of an override file. Each later one wins.
type service struct {
	layers []layer
	// missing names a definition that could not be read.
	missing string
}

type layer struct {
	*yamledit.Node
	dir string // that its paths start from
}

// get returns the value at path that counts.
func (s service) get(path ...string) *yamledit.Node {
	for _, l := range slices.Backward(s.layers) {
		for i := range path {
			if tag := l.Get(path[:i+1]...).Tag(); tag == "!reset" {
				return nil
			} else if tag == "!override" {
				return l.Get(path...)
			}
		}
		if n := l.Get(path...); n.Kind() != yamledit.Null {
			return n
		}
	}
	return nil
}

func (f *File) definition(name string) *yamledit.Node {
	for _, d := range f.documents {
		if n := d.Root.Get("services", name); n != nil {
			return n
		}
	}
	return nil
}

// composeName matches the files that Compose reads by default, with an override file beside them.
var composeName = regexp.MustCompile(`^(?:docker-)?compose\.ya?ml$`)

// overrideFile returns the file that Compose lays over f without being asked, or nil.
func (f *File) overrideFile() *File {
	if !composeName.MatchString(filepath.Base(f.Path)) {
		return nil
	}
	// Compose takes the first of these, however the main file is spelled.
	for _, name := range []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"} {
		if override, err := load(filepath.Join(filepath.Dir(f.Path), name)); err == nil {
			return override
		}
	}
	return nil
}

// service returns a definition of f's with all those that it extends.
func (f *File) service(n *yamledit.Node) (s service) {
	const mostLayers = 16 // which also ends a cycle
	for in := f; ; {
		dir := filepath.Dir(in.Path)
		s.layers = slices.Insert(s.layers, 0, layer{n, dir})
		extends := n.Get("extends")
		if extends.Kind() == yamledit.Null {
			return s
		}
		name, file := extends.Text()+extends.Get("service").Text(), extends.Get("file").Text()
		var err error
		if file != "" {
			in, err = load(trial.InDir(dir, file))
		}
		if err == nil {
			n = in.definition(name)
		}
		if err != nil || n == nil || len(s.layers) == mostLayers {
			s.missing = strings.TrimSuffix("the service "+name+" of "+file, " of ")
			return s
		}
	}
}

// readCompose adds the services of a document.
func (f *File) readCompose(document int) {
	override := f.overrideFile()
	for _, e := range f.documents[document].Root.Get("services").Entries() {
		if e.Value.Kind() != yamledit.Map {
			continue
		}
		s := f.service(e.Value)
		if override != nil && override.definition(e.Key) != nil {
			s.layers = append(s.layers, layer{override.definition(e.Key), filepath.Dir(f.Path)})
		}
		c := &Container{
			Container: record.Container{Name: e.Key}, format: compose, service: s,
			image: s.get("image").Text(), command: append(words(s.get("entrypoint")), words(s.get("command"))...),
			build:    s.get("build").Text() + s.get("build", "context").Text() + s.get("build", "dockerfile").Text() + s.get("build", "target").Text(),
			document: document, path: []string{"services", e.Key},
		}
		absent := Amount{}
		if s.missing != "" {
			absent.Unknown, c.Imports = "it is left to "+s.missing+", which cannot be read", []string{s.missing}
		} else if c.isPatch = c.image == "" && s.get("build") == nil; c.isPatch {
			absent.Unknown, c.Imports = onlyAPatch, []string{"the file that this one overrides"}
		}
		for _, r := range Resources {
			c.Limits[r], c.Requests[r] = cmp.Or(s.amount(r, composeLimits[r]), absent), cmp.Or(s.amount(r, composeRequests[r]), absent)
		}
		if quota := s.get("cpu_quota"); quota != nil && c.Limits[CPU] == absent {
			c.Limits[CPU] = s.quota(quota.Text())
		}
		if s.get("cpuset").Text() != "" && c.Limits[CPU] == absent {
			c.Limits[CPU].Unknown = "a cpuset holds it to some of the processors"
		}
		c.readEnvironment(s)
		f.Containers = append(f.Containers, c)
	}
}

func (s service) amount(r Resource, spellings [][]string) (a Amount) {
	for _, path := range spellings {
		if n := s.get(path...); n != nil {
			a = cmp.Or(a, r.parseCompose(n.Text()))
		}
	}
	return a
}

// period returns the span that a cpu_quota is for, in microseconds.
func (s service) period() int64 {
	period, _ := strconv.ParseInt(s.get("cpu_period").Text(), 10, 64)
	return cmp.Or(period, 100_000)
}

func (s service) quota(text string) Amount {
	quota, err := strconv.ParseInt(text, 10, 64)
	if unknown := filledInLater(text + s.get("cpu_period").Text()); err != nil || unknown != "" {
		return Amount{Unknown: cmp.Or(unknown, fmt.Sprintf("the cpu_quota %q is not a number", text))}
	}
	return Amount{Value: max(quota, 0) * 1000 / s.period()}
}

// composeAmount is a number with one of Docker's units, all of which are binary.
var composeAmount = regexp.MustCompile(`(?i)^(\d+\.?\d*|\.\d+) ?(?:([kmgt])i?)?b?$`)

func (r Resource) parseCompose(text string) Amount {
	m := composeAmount.FindStringSubmatch(text)
	if m == nil || r == CPU && m[1] != text || len(m[1]) > 15 {
		return Amount{Unknown: cmp.Or(filledInLater(text), fmt.Sprintf("%q is not an amount that Compose accepts", text))}
	}
	number, _ := strconv.ParseFloat(m[1], 64)
	if r == CPU {
		return Amount{Value: int64(math.Round(1000 * number))}
	}
	unit := map[string]float64{"": 1, "k": space.KiB, "m": space.MiB, "g": space.GiB, "t": space.TiB}[strings.ToLower(m[2])]
	return Amount{Value: int64(min(number*unit, 1<<62))}
}

// compose writes an amount exactly, as a Compose file would have it.
func (r Resource) compose(amount int64) string {
	if r == CPU {
		return strconv.FormatFloat(float64(amount)/1000, 'f', -1, 64)
	}
	return strings.ToLower(strings.TrimRight(space.FormatSize(amount), "iB"))
}

// readEnvironment reads the env files first, since any layer's environment wins over them all.
func (c *Container) readEnvironment(s service) {
	counted := func(key string) []layer { // a tag makes Compose drop the earlier layers' values
		for i, l := range slices.Backward(s.layers) {
			if tag := l.Get(key).Tag(); tag == "!reset" {
				return s.layers[i+1:]
			} else if tag == "!override" {
				return s.layers[i:]
			}
		}
		return s.layers
	}
	for _, l := range counted("env_file") {
		files := l.Get("env_file")
		if files.Kind() == yamledit.Scalar {
			c.readEnvFile(l.dir, files.Text())
		}
		for _, e := range files.Entries() {
			c.readEnvFile(l.dir, e.Value.Text()+e.Value.Get("path").Text())
		}
	}
	for _, l := range counted("environment") {
		env := l.Get("environment")
		for _, e := range env.Entries() {
			name, text, hasValue := composeEntry(env, e)
			a := assignment{name: name}
			if a.Unknown = filledInLater(text); !hasValue {
				a.Unknown = "it is passed on from where Compose is run"
			} else if a.Unknown == "" {
				a.Value = strings.ReplaceAll(text, "$$", "$")
			}
			c.assignments = append(c.assignments, a)
		}
	}
}

// composeEntry reads an entry of an environment in either of its forms.
func composeEntry(env *yamledit.Node, e yamledit.Entry) (name, value string, hasValue bool) {
	if env.Kind() == yamledit.List {
		return strings.Cut(e.Value.Text(), "=")
	}
	return e.Key, e.Value.Text(), e.Value.Kind() != yamledit.Null
}

var (
	envLine = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*(?:[=:][ \t]*(.*))?$`)
	// simpleValue matches a value with no escape, reference or second line.
	simpleValue = regexp.MustCompile(`^(?:"([^"\\$]*)"|'([^'\\]*)'|([^\s"'\\$#]+))(?:[ \t]+#.*)?[ \t]*$`)
)

func (c *Container) readEnvFile(dir, name string) {
	text, err := textfile.Read(trial.InDir(dir, name), maxDocumentSize)
	if err != nil {
		c.addImport("the env_file " + name)
	}
	for _, line := range envLine.FindAllStringSubmatch(text, -1) {
		v := Variable{Unknown: "it is computed in the env_file " + name}
		if m := simpleValue.FindStringSubmatch(line[2]); m != nil {
			v = Variable{Value: m[1] + m[2] + m[3], Computed: true}
		}
		c.assignments = append(c.assignments, assignment{name: line[1], Variable: v})
	}
}

func (e *editor) setComposeVariable(name, value string) {
	path := join(e.container.path, "environment")
	env, found := e.get(path), false
	node := yamledit.Amount(literal(value))
	if env.Kind() == yamledit.List {
		node = yamledit.String(name + "=" + literal(value))
	}
	for _, entry := range slices.Backward(env.Entries()) {
		if own, _, _ := composeEntry(env, entry); own != name {
			continue
		}
		if found = true; value == "" {
			e.remove(join(path, entry.Key))
		} else {
			e.set(join(path, entry.Key), node)
		}
	}
	switch {
	case found || value == "":
	case env.Kind() == yamledit.List:
		e.append(path, node)
	default:
		e.set(join(path, name), yamledit.String(literal(value)))
	}
}

// setComposeAmount changes each spelling that the service has, and reports whether it has any.
func (e *editor) setComposeAmount(r Resource, spellings [][]string, amount int64) (found bool) {
	for _, path := range spellings {
		if n := e.container.service.get(path...); n != nil && r.parseCompose(n.Text()) != (Amount{}) {
			e.set(join(e.container.path, path...), composeNode(r, path, amount))
			found = true
		}
	}
	return found
}

// composeNode returns the value for one spelling. Only the short one takes a number in every
// version of Compose.
func composeNode(r Resource, path []string, amount int64) *yamledit.Node {
	if len(path) == 1 {
		return yamledit.Amount(r.compose(amount))
	}
	return yamledit.String(r.compose(amount))
}

func (e *editor) setComposeLimit(r Resource, amount int64) {
	c, s := e.container, e.container.service
	found := e.setComposeAmount(r, composeLimits[r], amount)
	if quota := s.get("cpu_quota"); r == CPU && quota != nil && s.quota(quota.Text()) != (Amount{}) {
		e.set(join(c.path, "cpu_quota"), yamledit.Amount(strconv.FormatInt(amount*s.period()/1000, 10)))
		found = true
	}
	if !found {
		// Compose refuses a short spelling beside deploy.resources.limits, unless that has the same.
		path := composeLimits[r][0]
		if usesShort := cmp.Or(s.get("cpus"), s.get("mem_limit")) != nil; usesShort && s.get("deploy", "resources", "limits") == nil {
			path = composeLimits[r][1]
		}
		e.set(join(c.path, path...), composeNode(r, path, amount))
	}
	// This is memory and swap together, and may not be below the limit. The swap stays as much.
	if total := Memory.parseCompose(s.get("memswap_limit").Text()).Value; r == Memory && total > 0 {
		swap := max(total-cmp.Or(c.Limits[r].Value, total), 0)
		e.set(join(c.path, "memswap_limit"), yamledit.Amount(r.compose(amount+swap)))
	}
}
