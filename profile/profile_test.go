package profile_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune"
	"github.com/gotune/gotune/internal/policy"
	"github.com/gotune/gotune/profile"
)

// TestMain is also a service, which does the words in SERVICE and prints its GOGC.
func TestMain(m *testing.M) {
	steps, ok := os.LookupEnv("SERVICE")
	if !ok {
		os.Exit(m.Run())
	}
	undo := func() {}
	for _, step := range strings.Fields(steps) {
		switch step {
		case "apply":
			_, _ = gotune.Apply()
		case "embed":
			undo = profile.Use([]byte(provedHere("300")))
		case "undo":
			undo()
		case "grow":
			heap := make([]byte, 40<<20)
			for start := time.Now(); gotune.Current().ProfileInForce && time.Since(start) < time.Minute; {
				runtime.GC()
			}
			runtime.KeepAlive(heap)
		default:
			undo = profile.Load(step)
		}
	}
	fmt.Print(gotune.Current().GCPercent.Value)
}

func provedHere(percent string) string {
	here, _ := gotune.Read()
	return fmt.Sprintf(`{"gotune_profile": 1, "settings": {"GOGC": %q},
		"conditions": {"go": %q, "cpus": %d, "cpu_quota": %v, "memory_limit": %d, "live_heap": 4194304}}`,
		percent, runtime.Version(), here.CPUs, here.CPUQuota, gotune.Current().Memory)
}

func TestService(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"good": provedHere("400"), "cut": provedHere("400")[:50], "old": strings.Replace(provedHere("400"), runtime.Version(), "go1.21.3", 1),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ env, steps, percent, warning string }{
		{"", "", "100", ""},
		{"GOTUNE_PROFILE=good", "", "400", ""},
		{"GOTUNE_PROFILE=good", "apply embed", "400", ""},
		{"GOTUNE_PROFILE=good GOGC=50", "", "50", ""},
		{"GOTUNE_PROFILE=good GOTUNE_AUTO=off", "", "100", ""},
		{"GOTUNE_PROFILE=good GOTUNE_AUTO=off", "apply", "400", ""},
		{"", "embed", "300", ""},
		{"", "embed good", "400", ""},
		{"", "embed good undo undo", "300", ""},
		{"", "good undo", "100", ""},
		{"", "good grow", "100", ""}, // its warning may come after the program has ended
		{"GOTUNE_PROFILE=old", "apply apply", "100", "not using the profile old: it was proved with go1.21"},
		{"GOTUNE_PROFILE=cut", "", "100", "unexpected end"},
		{"GOTUNE_PROFILE=.", "", "100", "not a regular file"},
		{"GOTUNE_PROFILE=. GOTUNE_SET=" + policy.MarkTold(policy.NotUsing(".", "it is not a regular file")), "apply", "100", ""},
		{"GOTUNE_PROFILE=. GOTUNE_SET=" + policy.MarkTold("something else"), "apply", "100", "not a regular file"},
		{"", "apply missing", "100", "not using the profile missing"},
	} {
		var stderr strings.Builder
		cmd := exec.Command(self)
		cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(strings.Fields(test.env), "SERVICE="+test.steps, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+dir)
		out, err := cmd.Output()
		told, lines := stderr.String(), min(len(test.warning), 1)
		if err != nil || string(out) != test.percent || !strings.Contains(told, test.warning) ||
			strings.Count(told, "\n") != lines && !strings.Contains(test.steps, "grow") {
			t.Errorf("%+v: got %s, %v, with %q", test, out, err, told)
		}
	}
}
