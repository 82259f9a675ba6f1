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

func TestAProfileThatNothingReadsIsToldOnce(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	applied := policy.Mark((&policy.Profile{}).Mark(), policy.Task{})
	for env, want := range map[string]int{
		"SERVICE=plain":                                                         0,
		"SERVICE=plain GOTUNE_PROFILE=p.json":                                   1,
		"SERVICE=apply GOTUNE_PROFILE=p.json":                                   1,
		"SERVICE=apply GOTUNE_PROFILE=p.json GOTUNE_AUTO=off":                   1,
		"SERVICE=plain GOTUNE_PROFILE=p.json GOTUNE_SET=" + applied:             0,
		"SERVICE=plain GOTUNE_PROFILE=p.json GOTUNE_SET=" + policy.MarkTold(""): 0,
	} {
		cmd := exec.Command(self)
		cmd.Env = append(strings.Fields(env), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR="+t.TempDir())
		out, err := cmd.CombinedOutput()
		const warning = "not using the profile p.json: the program cannot read profiles"
		if err != nil || strings.Count(string(out), warning) != want || strings.Count(string(out), "\n") != want {
			t.Errorf("%s: got %q, %v", env, out, err)
		}
	}
}
