package kube

import (
	"cmp"
	"os"
	"path"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/version"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

const (
	// DefaultAgentImage is the name that "make agent-image" gives the agent's image, without its tag.
	// It names no registry, so it works only where it is loaded into the nodes.
	DefaultAgentImage = "localhost/gotune-agent"
	// AgentImageVariable replaces [DefaultAgentImage].
	AgentImageVariable = "GOTUNE_AGENT_IMAGE"
)

// ownTag returns this gotune's version as a tag or a label.
func ownTag() string { return version.Tag(version.Own().Version) }

// repository returns an image's name without its tag and its digest.
func repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	host, name := path.Split(image) // a host may have a port
	name, _, _ = strings.Cut(name, ":")
	return host + name
}

// withOwnTag gives an image without a tag or a digest this gotune's version as its tag. A node never
// pulls a tag that it has, so each version needs its own.
func withOwnTag(image string) string {
	if repository(image) != image {
		return image
	}
	return image + ":" + ownTag()
}

// resumedAgentImage returns the agent's image for an experiment that goes on. If another gotune
// began it, the stored tag is that of an agent that would refuse this one.
func resumedAgentImage(e *record.Experiment) string {
	stored := e.Plan.Kube.AgentImage
	own := version.Own().Version
	// Builds that store no version may be those whose agent had the tag v1 or v2.
	oldTag := stored == repository(stored)+":v1" || stored == repository(stored)+":v2"
	if e.Gotune == own || e.Gotune == "" && own == version.Unknown && !oldTag {
		return stored
	}
	return cmp.Or(os.Getenv(AgentImageVariable), repository(stored))
}
