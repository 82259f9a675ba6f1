package record

import (
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// Kube makes a plan run its trials as Kubernetes Jobs.
type Kube struct {
	// Image holds the program. In it, {NAME} stands for the value of that knob.
	Image string `json:"image,omitempty"`
	// Variants replace Image for the settings that they match. The first to match counts.
	Variants   []Variant `json:"variants,omitempty"`
	AgentImage string    `json:"agent_image"`
	// Parallel is the most pods at a time.
	Parallel int `json:"parallel"`
	// Kubeconfig, Context and Namespace say where the Jobs go. Empty leaves the choice to kubectl.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	Context    string `json:"context,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
	// Template is the absolute path of a pod template, and TemplateHash its SHA-256 in hex. It may hold secrets,
	// so its text is not kept.
	Template     string `json:"template,omitempty"`
	TemplateHash string `json:"template_hash,omitempty"`
	// Programs holds, for a sweep, the SHA-256 of the program in each image that has run.
	Programs map[string]string `json:"programs,omitempty"`
	// Patience is how long a pod may wait for room. Zero means the usual.
	Patience time.Duration `json:"patience,omitempty"`
}

// A Variant is the image for the settings that hold all of When.
type Variant struct {
	When  space.Settings `json:"when"`
	Image string         `json:"image"`
}

// A Flight is a batch of runs that has been asked for, and has not been recorded.
type Flight struct {
	Number int `json:"number"`
	// Runs have no results yet.
	Runs []Run `json:"runs"`
	// Node, if set, is the one that the runs before these had.
	Node string `json:"node,omitempty"`
	// ConfirmFrom is what the experiment's was. Pairs that were begun for one test do not count toward the next.
	ConfirmFrom int `json:"confirm_from,omitempty"`
}
