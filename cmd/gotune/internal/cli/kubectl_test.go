package cli_test

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// The scripts' kubectl comes first on their PATH, so they reach no cluster.
func init() { programs["kubectl"] = fakeKubectl }

// fakeKubectl keeps its Jobs in $WORK/cluster, and its calls in $WORK/calls. It runs a Job's trial containers as it
// creates it, with the real agent, and with their image's name in $IMAGE.
func fakeKubectl() {
	dir := filepath.Join(os.Getenv("WORK"), "cluster")
	orDie(os.MkdirAll(dir, 0o700))
	calls, err := os.OpenFile(filepath.Join(dir, "../calls"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	orDie(err)
	fmt.Fprintln(calls, strings.Join(os.Args[1:], " "))
	words := slices.DeleteFunc(os.Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "--") })
	switch {
	case words[0] == "config":
		fmt.Println(`{"contexts": [{"name": "fake"}]}`)
	case words[0] == "create":
		var list struct{ Items []fakeJob }
		orDie(json.NewDecoder(os.Stdin).Decode(&list))
		for _, job := range list.Items {
			fmt.Fprintln(calls, "agent", job.Spec.Template.Spec.InitContainers[0].Image)
			job.run(dir)
		}
	case words[0] == "delete" && strings.Contains(words[2], "="):
		orDie(os.RemoveAll(dir))
	case words[0] == "delete":
		for _, name := range words[2:] {
			orDie(os.Remove(filepath.Join(dir, name+".json")))
		}
	case words[1] == "jobs,pods":
		var items []string
		names, _ := filepath.Glob(filepath.Join(dir, "*.json"))
		for _, name := range names {
			text, err := os.ReadFile(name)
			orDie(err)
			items = append(items, string(text))
		}
		fmt.Printf(`{"items": [%s]}`, strings.Join(items, ","))
	default:
		_, path, _ := strings.Cut(words[1], "/pods/")
		text, err := os.ReadFile(filepath.Join(dir, strings.Replace(path, "/log?container=", ".", 1)))
		orDie(err)
		os.Stdout.Write(text)
	}
}

type fakeContainer struct {
	Name, Image string
	Env         []struct{ Name, Value string }
	Resources   any
}

type fakeJob struct {
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		Template struct {
			Spec struct{ InitContainers, Containers []fakeContainer }
		}
	}
}

func (j fakeJob) run(dir string) {
	type object = map[string]any
	name, pod := j.Metadata.Name, j.Spec.Template.Spec
	var statuses []object
	for _, c := range slices.Concat(pod.InitContainers[1:], pod.Containers) {
		agent := exec.Command("gotune", "agent", "run", "--root", dir) // which shows no cgroup
		agent.Env = []string{"PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"), "IMAGE=" + c.Image}
		for _, v := range c.Env {
			agent.Env = append(agent.Env, v.Name+"="+v.Value)
		}
		said, _ := agent.CombinedOutput() // its status goes into the pod's
		orDie(os.WriteFile(filepath.Join(dir, name+"."+c.Name), said, 0o600))
		statuses = append(statuses, object{"name": c.Name, "state": object{"terminated": object{"exitCode": agent.ProcessState.ExitCode()}}})
	}
	both, err := json.Marshal([]object{
		{"kind": "Job", "metadata": object{"name": name, "uid": name, "labels": j.Metadata.Labels}},
		{
			"kind": "Pod", "metadata": object{"name": name, "ownerReferences": []object{{"uid": name}}},
			"spec":   object{"nodeName": "node-1", "initContainers": pod.InitContainers, "containers": pod.Containers},
			"status": object{"phase": "Succeeded", "containerStatuses": statuses},
		},
	})
	orDie(err)
	orDie(os.WriteFile(filepath.Join(dir, name+".json"), both[1:len(both)-1], 0o600))
	fmt.Println("job.batch/" + name)
}

func orDie(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
