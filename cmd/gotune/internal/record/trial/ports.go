package trial

import (
	"slices"
	"strconv"
	"strings"
)

// Ports holds a port for each placeholder, by its name without the braces.
type Ports map[string]string

// SomePorts are for checks and for lines that people run. Nothing is known of whether they are
// free.
var SomePorts = func() Ports {
	ports := Ports{"port": "8080"}
	for i := 2; i <= 9; i++ {
		ports["port"+strconv.Itoa(i)] = strconv.Itoa(8079 + i)
	}
	return ports
}()

// Fill puts the ports into text.
func (p Ports) Fill(text string) string {
	return PortPlaceholder.ReplaceAllStringFunc(text,
		func(placeholder string) string { return p[strings.Trim(placeholder, "{}")] })
}

// Apply puts the ports into a server's command. One that has no place for its port is told by the
// variable PORT.
func (p Ports) Apply(t Target, env, argv []string) (withPort, filled []string) {
	if strings.Contains(t.Service.URL, "{port}") && !t.HasPlaceholder("port") {
		env = append(slices.Clone(env), "PORT="+p["port"])
	}
	for _, arg := range argv {
		filled = append(filled, p.Fill(arg))
	}
	return env, filled
}
