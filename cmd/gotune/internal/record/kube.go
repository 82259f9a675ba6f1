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
	// Programs is where older stored experiments have [Experiment.ImagePrograms]. It is only read.
	Programs map[string]string `json:"programs,omitempty"`
	// Patience is how long a pod may wait for room. Zero means the usual.
	Patience time.Duration `json:"patience,omitempty"`
}

// A Variant is the image for the settings that hold all of When.
type Variant struct {
	When  space.Settings `json:"when"`
	Image string         `json:"image"`
}
