package config

import (
	"strings"
	"testing"
)

func TestLoadCommandThatHidesItsErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	const file = "command: ./server\nservice: {url: 'http://127.0.0.1:8080/', load: ./load}\n"
	for metric, want := range map[string]bool{`requests=(\d+) requests`: true, `errors=(\d+) failed`: false} {
		d, err := draft(file, "metric="+metric, "minimize=cpu")
		if err != nil || strings.Contains(strings.Join(d.Warnings, " "), "failed requests") != want {
			t.Errorf("with %s: %q (%v)", metric, d.Warnings, err)
		}
	}
}

func TestBoundsThatLetAnythingThrough(t *testing.T) {
	t.Chdir(t.TempDir())
	const server, sized = "command: ./server\nservice: {url: 'http://127.0.0.1:8080/'}\n", "command: ./app\nknobs: {limits.cpus: [1, 2]}\n"
	for file, want := range map[string]string{
		server + "require: p99<=20":    "however slow the server gets",
		server + "require: p99<=20ms":  "",
		server + "require: errors<=1":  "however many requests fail",
		server + "require: errors<=1x": "",
		sized + "require: time<=1.2x":  "",
	} {
		d, err := draft(file)
		if got := strings.Join(d.Warnings, " "); err != nil || !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q (%v), want %q", file, got, err, want)
		}
	}
}
