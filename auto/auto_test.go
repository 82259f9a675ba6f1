package auto_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gotune/gotune"
	"github.com/gotune/gotune/internal/policy"
)

// TestMain is also a service that has the blank import, and not package profile.
func TestMain(m *testing.M) {
	switch os.Getenv("SERVICE") {
	case "":
		os.Exit(m.Run())
	case "apply":
		_, _ = gotune.Apply()
	}
}

// serve returns what the service writes when it has those variables.
func serve(t *testing.T, env string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self)
	cmd.Env = append(strings.Fields(env), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+t.TempDir())
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", env, err, out)
	}
	return string(out)
}

func TestWhatIsIgnoredIsToldOnce(t *testing.T) {
	for variable, warning := range map[string]string{
		"GOTUNE_PROFILE=p.json":      "not using the profile p.json: the program cannot read profiles",
		"GOTUNE_MEMORY_RESERVE=150m": "ignored GOTUNE_MEMORY_RESERVE",
	} {
		for _, start := range []string{"SERVICE=plain", "SERVICE=apply", "SERVICE=apply GOTUNE_AUTO=off"} {
			if out := serve(t, start+" "+variable); !strings.Contains(out, warning) || strings.Count(out, "\n") != 1 {
				t.Errorf("%s %s: got %q", start, variable, out)
			}
		}
	}
}

func TestAProfileThatGotuneRunHasDealtWithIsNoMistake(t *testing.T) {
	for _, mark := range []string{policy.Mark((&policy.Profile{}).Mark(), policy.Task{}), policy.MarkTold("it is empty")} {
		if out := serve(t, "SERVICE=apply GOTUNE_PROFILE=p.json GOTUNE_SET="+mark); out != "" {
			t.Errorf("%s: got %q", mark, out)
		}
	}
}
