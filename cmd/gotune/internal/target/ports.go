package target

import (
	"fmt"
	"net"
	"net/url"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/target/load"
)

// ParseURL reads a URL that may hold placeholders for ports.
func ParseURL(text string) (*url.URL, error) { return load.ParseURL(trial.SomePorts.Fill(text)) }

// FreePorts returns ports that nothing listens on.
func FreePorts() (trial.Ports, error) {
	ports := trial.Ports{}
	for name := range trial.SomePorts {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("cannot find a free port: %w", err)
		}
		defer listener.Close() // only at the end, so that they differ
		ports[name] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
