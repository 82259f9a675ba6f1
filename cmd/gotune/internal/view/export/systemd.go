package export

import (
	"bytes"
	"fmt"
	"strings"
)

// systemdFile sorts after other drop-ins, such as the override.conf of 'systemctl edit'.
const systemdFile = "zz-gotune.conf"

// writeSystemd writes a drop-in that is its own environment file. Any EnvironmentFile overrides Environment, whatever
// their order, and only a later EnvironmentFile overrides that; see systemd.exec(5).
//
// Read as a unit, the file has a section X-Variables, which systemd skips. Read as an environment file, it has those
// variables and then GOTUNE_DROP_IN, whose single quotes hide the rest.
func writeSystemd(out *bytes.Buffer, d *deployment) error {
	if len(d.variables) > 0 {
		d.note("Save it as /etc/systemd/system/NAME.service.d/%s. It is also read from there as an environment file, to outrank the unit's own.", systemdFile)
	}
	d.comment(out)
	if len(d.variables) > 0 {
		writeSystemdVariables(out, d.variables)
	} else {
		out.WriteString("[Service]\n")
	}
	if d.limits.CPUs > 0 {
		fmt.Fprintf(out, "CPUQuota=%g%%\n", float64(millis(d.limits.CPUs))/10)
	}
	if d.limits.Memory > 0 {
		fmt.Fprintf(out, "MemoryMax=%s\n", quantity(d.limits.Memory, "K", "M", "G"))
	}
	if d.limits.Memory > 0 && !d.advised {
		out.WriteString("# The trials had no swap, and no lower limit that slowed them.\nMemorySwapMax=0\nMemoryHigh=infinity\n")
	}
	if len(d.variables) > 0 {
		out.WriteString("# GOTUNE_DROP_IN ends here.'\n")
	}
	return d.checkNames("a unit file")
}

func writeSystemdVariables(out *bytes.Buffer, variables []variable) {
	out.WriteString("[X-Variables]\n")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
	for _, v := range variables {
		// An environment file has no escapes for control characters, so such a value is left to Environment.
		if !strings.Contains(v.value, "\n") && visible(v.value) == v.value {
			fmt.Fprintf(out, "%s=\"%s\"\n", v.name, escape.Replace(v.value))
		}
	}
	out.WriteString("GOTUNE_DROP_IN='\n[Service]\nEnvironmentFile=-%E/systemd/*/%n.d/*gotune.conf\nUnsetEnvironment=GOTUNE_DROP_IN\n")
	out.WriteString("# These set the variables if the file is saved elsewhere, and log any that is overridden.\n")
	for _, v := range variables {
		fmt.Fprintf(out, "Environment=%s\n", unitWord(v.name+"="+v.value))
		check := fmt.Sprintf(`[ "$%s" = "$1" ] || echo "<4>gotune: the tuned %[1]s is overridden" >&2`, v.name)
		fmt.Fprintf(out, "ExecStartPre=-/bin/sh -c %s sh %s\n", commandWord(check), commandWord(v.value))
	}
}

// unitWord returns text as one word of a unit file, with no specifier and no single quote in it.
func unitWord(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		switch {
		case c == '%':
			b.WriteString("%%")
		case c == '"':
			b.WriteString(`\"`)
		case c < ' ' || c > '~' || c == '\'' || c == '\\':
			fmt.Fprintf(&b, `\x%02x`, c)
		default:
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

// commandWord is [unitWord] for a command line, where systemd also expands variables.
func commandWord(text string) string { return unitWord(strings.ReplaceAll(text, "$", "$$")) }
