package export

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
)

// writeEnv writes no comments, so that the output also serves as the arguments of env or export.
func writeEnv(out *bytes.Buffer, d *deployment) error {
	for _, v := range d.variables {
		fmt.Fprintf(out, "%s=%s\n", v.name, shell.Quote(v.value))
	}
	return d.checkNames("a shell")
}

func writeDockerfile(out *bytes.Buffer, d *deployment) error {
	if d.limits.CPUs > 0 || d.limits.Memory > 0 {
		line := "docker run"
		if d.limits.CPUs > 0 {
			line += fmt.Sprintf(" --cpus %g", d.limits.CPUs)
		}
		if d.limits.Memory > 0 {
			line += fmt.Sprintf(" --memory %s --memory-swap %[1]s", quantity(d.limits.Memory, "k", "m", "g"))
		}
		if d.advised {
			d.note("An image cannot hold the limit that these count on: %s", line)
		} else {
			d.note("An image cannot hold the limits that these were measured under: %s", line)
		}
	}
	d.comment(out)
	for _, v := range d.variables {
		if strings.Contains(v.value, "\n") || shell.Printable(v.value) != v.value {
			return hint.With(fmt.Errorf("a Dockerfile has no way to write the value of %s, %q", v.name, v.value), "set it when the container starts: export as compose or kubernetes")
		}
		fmt.Fprintf(out, "ENV %s=\"%s\"\n", v.name, strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`).Replace(v.value))
	}
	return d.checkNames("a Dockerfile")
}

// quantity writes a size exactly, with the largest of the suffixes for KiB, MiB and GiB that divides it.
func quantity(bytes int64, suffixes ...string) string {
	suffix := ""
	for ; len(suffixes) > 0 && bytes%1024 == 0; suffixes = suffixes[1:] {
		bytes, suffix = bytes/1024, suffixes[0]
	}
	return fmt.Sprint(bytes, suffix)
}

// millis returns CPUs in thousandths, which is as finely as any of the formats goes.
func millis(cpus float64) int64 { return int64(1000*cpus + 0.5) }
