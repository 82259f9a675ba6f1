package docs

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

var actionlint = flag.String("actionlint", "", "check the manual's workflow with this program; .ci/steps/42-workflow installs it")

func (b block) isWorkflow() bool {
	return b.language == "yaml" && strings.Contains(b.text, "\njobs:\n")
}

// workflow returns the GitHub workflow that the manual has for pull requests.
func workflow(t *testing.T) string {
	for _, p := range manual(t) {
		if i := slices.IndexFunc(p.blocks, block.isWorkflow); i >= 0 && filepath.Base(p.path) == "compare.md" {
			return p.blocks[i].text + "\n"
		}
	}
	t.Fatal("compare.md has no workflow")
	return ""
}

func TestActionlintAcceptsTheWorkflow(t *testing.T) {
	if *actionlint == "" {
		t.Skip("it needs -actionlint")
	}
	cmd := exec.Command(*actionlint, "-")
	cmd.Stdin = strings.NewReader(workflow(t))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// pullRequest makes a repository whose branch topic has made a benchmark allocate twice where it did once. Since it
// left main, that has come to allocate four times, so only against the merge base is topic worse.
const pullRequest = `
	git init -q -b main origin; cd origin
	printf 'module m\ngo 1.22\n' >go.mod
	allocate() {
		printf 'package m\nimport "testing"\nvar sink []byte\nfunc BenchmarkWork(b *testing.B) { for range %s * b.N { sink = make([]byte, 64) } }\n' $1 >m_test.go
		git add -A; git commit -qm "Allocate $1"
	}
	allocate 1; git checkout -qb topic; allocate 2; git checkout -q main; allocate 4`

// runWorkflow runs the workflow's steps as a runner would, for a pull request with a regression.
func (s *stock) runWorkflow(t *testing.T) {
	var file struct {
		Jobs map[string]struct {
			Steps []struct {
				Uses, Run, If string
				With          map[string]any
				Env           map[string]string
			}
		}
	}
	check(t, yaml.Unmarshal([]byte(workflow(t)), &file))
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	env := slices.Concat(s.env, gitIdentity, []string{
		"PATH=" + at("bin") + ":" + os.Getenv("PATH"), "GOTUNE_HOME=" + at("store"), "RUNNER_TEMP=" + dir,
		"GITHUB_BASE_REF=main", "GITHUB_STEP_SUMMARY=" + at("summary"),
	})
	run := func(folder, script string, more ...string) (int, string) {
		cmd := exec.Command("bash", "-eo", "pipefail", "-c", script)
		cmd.Dir, cmd.Env = at(folder), append(slices.Clone(env), more...)
		out, _ := cmd.CombinedOutput() // the status tells
		return cmd.ProcessState.ExitCode(), string(out)
	}
	check(t, os.Mkdir(at("bin"), 0o777))
	// This gotune is the real one, made brief and given a metric that no noise moves.
	gotune := `[ "$1" != compare ] || set -- "$@" --layouts 1 --runs 6 --benchtime 1ms --minimize allocs/op; exec '` + filepath.Join(s.dir, "gotune") + `' "$@"`
	check(t, os.WriteFile(at("bin/gotune"), []byte("#!/bin/sh\n"+gotune), 0o777))
	check(t, os.WriteFile(at("bin/gh"), []byte("#!/bin/sh\n"+`for last; do :; done; { echo "$1 $2 $3"; cat "$last"; } >"$RUNNER_TEMP/comment"`), 0o777))
	if status, out := run(".", pullRequest); status != 0 {
		t.Fatal(out)
	}

	var statuses []int
	var log string
	for _, step := range file.Jobs["compare"].Steps {
		folder, script, variables := "work", step.Run, []string(nil)
		failed := slices.ContainsFunc(statuses, func(status int) bool { return status != 0 })
		switch {
		case failed && !strings.Contains(step.If, "!cancelled()"):
			continue
		case strings.HasPrefix(step.Uses, "actions/checkout@") && step.With["fetch-depth"] == uint64(0):
			folder, script = ".", "git clone -q origin work; git -C work checkout -q --detach origin/topic; git -C work branch -qD main"
		case strings.HasPrefix(step.Uses, "actions/setup-go@"):
			continue
		case strings.HasPrefix(script, "go install "):
			inStep("70-release")(t, script)
			continue
		case step.Uses != "":
			t.Fatalf("the test has no stand-in for %s with %v", step.Uses, step.With)
		}
		for name := range step.Env {
			variables = append(variables, name+"=7")
		}
		status, out := run(folder, script, variables...)
		statuses, log = append(statuses, status), log+out
	}
	summary, _ := os.ReadFile(at("summary"))
	comment, _ := os.ReadFile(at("comment"))
	if !slices.Equal(statuses, []int{0, 3, 0, 0}) || !strings.HasPrefix(string(summary), "**Slower: allocs/op of BenchmarkWork changes by +100%") ||
		string(comment) != "pr comment 7\n"+string(summary) {
		t.Errorf("the steps ended with %v:\n%s\nThe summary:\n%s\nThe comment:\n%s", statuses, log, summary, comment)
	}
}
