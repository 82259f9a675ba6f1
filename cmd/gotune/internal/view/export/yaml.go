package export

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// quoted returns text as a YAML string. Always quoting keeps "400" and "off" from turning into a number and a
// boolean, and every escape that Go writes for valid text means the same in YAML.
func quoted(text string) string { return strconv.Quote(strings.ToValidUTF8(text, "\ufffd")) }

// literal is [quoted] with $ doubled, so that neither Compose nor the kubelet expands variables in the value.
func literal(value string) string { return quoted(strings.ReplaceAll(value, "$", "$$")) }

func writeCompose(out *bytes.Buffer, d *deployment) error {
	const lifted = "The trials had no %s limit, so this lifts a base file's %s. A limit under deploy.resources.limits stays."
	if d.limits.CPUs == 0 && d.limits.Memory > 0 && !d.advised {
		d.note(lifted, "CPU", "cpus")
	} else if d.limits.CPUs > 0 && d.limits.Memory == 0 {
		d.note(lifted, "memory", "mem_limit")
	}
	d.comment(out)
	if len(d.variables) == 0 && d.limits.CPUs == 0 && d.limits.Memory == 0 {
		out.WriteString("services: {}\n")
		return nil
	}
	fmt.Fprintf(out, "services:\n  %s:\n", quoted(d.name))
	if len(d.variables) > 0 {
		out.WriteString("    environment:\n")
	}
	for _, v := range d.variables {
		fmt.Fprintf(out, "      %s: %s\n", quoted(v.name), literal(v.value))
	}
	switch {
	case d.limits.CPUs == 0 && d.limits.Memory == 0:
	case !d.advised:
		writeComposeLimits(out, d.limits, "no swap, as in the trials")
	case d.lacksLimits: // the other spelling would lift a CPU limit that advice does not know of
		fmt.Fprintf(out, "    mem_limit: %q\n", quantity(d.limits.Memory, "k", "m", "g"))
	default:
		writeComposeLimits(out, trial.Limits{CPUs: d.proved.CPUQuota, Memory: d.limits.Memory}, "no swap")
	}
	return nil
}

// writeComposeLimits writes the limits in both of Compose's spellings, since the base file may have either. Once there
// is a deploy.resources.limits, Compose refuses a cpus or a mem_limit that differs from it, unless that is zero.
func writeComposeLimits(out *bytes.Buffer, l trial.Limits, swapComment string) {
	cpus, memory := fmt.Sprintf("%g", l.CPUs), quantity(l.Memory, "k", "m", "g")
	if l.CPUs > 0 {
		// Docker refuses a quota or a period beside cpus.
		fmt.Fprintf(out, "    cpus: %s\n    cpu_quota: 0\n    cpu_period: 0\n", cpus)
	} else {
		out.WriteString("    cpus: 0\n")
	}
	if l.Memory > 0 {
		fmt.Fprintf(out, "    mem_limit: %q\n    memswap_limit: %[1]q # %[2]s\n", memory, swapComment)
	} else {
		out.WriteString("    mem_limit: 0\n")
	}
	out.WriteString("    deploy:\n      resources:\n        limits:\n")
	if l.CPUs > 0 {
		fmt.Fprintf(out, "          cpus: %q\n", cpus)
	}
	if l.Memory > 0 {
		fmt.Fprintf(out, "          memory: %q\n", memory)
	}
}
