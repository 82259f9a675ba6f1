package kube

import (
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

func TestTheAgentsTagIsTheVersion(t *testing.T) {
	equal(t, version.Tag("v1.2.3+dirty"), "v1.2.3-dirty")
	for image, want := range map[string]string{
		"host:5000/agent": "host:5000/agent:" + ownTag(), "agent": "agent:" + ownTag(),
		"host:5000/agent:mine": "host:5000/agent:mine", "agent@sha256:00": "agent@sha256:00",
	} {
		p := plan()
		p.Kube.AgentImage = image
		pod, _ := podFor(t, p)
		equal(t, allContainers(pod.at("spec"))[0]["image"], want)
	}
}

func TestAResumeTakesTheAgentOfItsOwnVersion(t *testing.T) {
	for _, c := range []struct{ begunBy, stored, variable, want string }{
		{version.Own().Version, "host:5000/agent:mine", "other", "host:5000/agent:mine"},
		{"v0.0.1", "host:5000/agent:v0.0.1@sha256:00", "", "host:5000/agent"},
		{"v0.0.1", "host/agent:v0.0.1", "other:new", "other:new"},
		{"", "localhost/gotune-agent:v1", "", DefaultAgentImage},
	} {
		t.Setenv(AgentImageVariable, c.variable)
		e := &record.Experiment{Gotune: c.begunBy, Plan: record.Plan{Kube: &record.Kube{AgentImage: c.stored}}}
		equal(t, resumedAgentImage(e), c.want)
	}
}

func TestAnAgentOfAnotherVersionIsRefused(t *testing.T) {
	f := newFake(t)
	f.mutate = func(j *fakeJob) { j.log[0].Hello.Version = "v0.0.1" }
	_, err := f.open(plan()).Probe(t.Context())
	wantError(t, err, "the agent's version is v0.0.1", "make agent-image")
}

func TestAJobOfAnotherVersionIsNotAdopted(t *testing.T) {
	f := newFake(t)
	runBatches(t, f.probed(plan()), batch(1, 1))
	left := f.made[1]
	left.manifest.at("metadata", "labels").without(versionLabel)
	runBatches(t, f.probed(plan()), batch(1, 1))
	if len(f.made) != 4 || f.jobs[left.name] != nil || strings.Contains(strings.Join(f.messages, ""), "Adopted") {
		t.Errorf("%d Jobs were made, and it said %q", len(f.made), f.messages)
	}
}
