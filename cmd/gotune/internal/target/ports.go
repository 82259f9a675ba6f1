package target

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// Ports holds a port for each placeholder, by its name without the braces.
type Ports map[string]string

// SomePorts are for checks and for lines that people run. Nothing is known of whether they are free.
var SomePorts = func() Ports {
	ports := Ports{"port": "8080"}
	for i := 2; i <= 9; i++ {
		ports["port"+strconv.Itoa(i)] = strconv.Itoa(8079 + i)
	}
	return ports
}()

// ParseURL reads a URL that may hold placeholders for ports.
func ParseURL(text string) (*url.URL, error) { return load.ParseURL(SomePorts.Fill(text)) }

// FreePorts returns ports that nothing listens on.
func FreePorts() (Ports, error) {
	ports := Ports{}
	for name := range SomePorts {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("cannot find a free port: %w", err)
		}
		defer listener.Close() // only at the end, so that they differ
		ports[name] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// Fill puts the ports into text.
func (p Ports) Fill(text string) string {
	return trial.PortPlaceholder.ReplaceAllStringFunc(text, func(placeholder string) string { return p[strings.Trim(placeholder, "{}")] })
}

// Apply puts the ports into a server's command. One that has no place for its port is told by the variable PORT.
func (p Ports) Apply(t trial.Target, env, argv []string) (withPort, filled []string) {
	if t.Service == nil {
		return env, argv
	}
	if strings.Contains(t.Service.URL, "{port}") && !t.HasPlaceholder("port") {
		env = append(slices.Clone(env), "PORT="+p["port"])
	}
	for _, arg := range argv {
		filled = append(filled, p.Fill(arg))
	}
	return env, filled
}
