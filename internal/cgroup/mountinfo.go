package cgroup

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// A mount is one line of mountinfo; see proc_pid_mountinfo(5).
type mount struct {
	id, parent  string
	version     int    // 0 for a file system that holds no cgroups
	root        string // the cgroup at the top of the mount, which starts with /.. outside the reader's namespace
	point       string
	controllers []string // on v1; among other options
	readOnly    bool
}

// mounts returns the cgroup mounts of a mountinfo file that no other one covers.
func (r *reader) mounts(file string) []mount {
	text, _ := r.read(file)
	var mounts []mount
	for number := 1; text != ""; number++ {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if strings.TrimSpace(line) == "" {
			continue
		}
		m, ok := parseMount(line)
		if !ok {
			r.malformed(file+":"+strconv.Itoa(number), line, "a mount")
		}
		if m.version == 0 {
			continue
		}
		switch i := slices.IndexFunc(mounts, func(other mount) bool { return other.point == m.point }); {
		case i < 0:
			mounts = append(mounts, m)
		case mounts[i].parent != m.id: // of two at one place the later is on top, unless the earlier stands on it
			mounts[i] = m
		}
	}
	return mounts
}

// parseMount reads
//
//	ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE SUPER-OPTIONS
//
// The source may be empty or a dash, and some file systems and sandboxes leave spaces unescaped. So the line is split
// at single spaces, and fields are found from landmarks rather than by counting.
func parseMount(line string) (mount, bool) {
	const firstOptions = 5
	fields := strings.Split(line, " ")
	if len(fields) <= firstOptions {
		return mount{}, false
	}
	options := firstOptions + max(0, slices.IndexFunc(fields[firstOptions:len(fields)-1], isMountOptions))
	dash := slices.Index(fields[options:], "-")
	if dash < 0 {
		options, dash = firstOptions, slices.Index(fields[firstOptions:], "-")
	}
	tail := fields[options+dash+1:]
	if dash < 1 || len(tail) < 3 {
		return mount{}, false
	}
	m := mount{id: fields[0], parent: fields[1], readOnly: strings.HasPrefix(fields[options], "ro")}
	switch tail[0] {
	case "cgroup":
		m.version, m.controllers = 1, strings.Split(strings.TrimSpace(strings.Join(tail[2:], ",")), ",")
	case "cgroup2":
		m.version = 2
	default:
		return m, true
	}
	root, point, ok := strings.Cut(strings.Join(fields[3:options], " "), " /")
	if !ok {
		return mount{}, false
	}
	m.root, m.point = unescape(root), path.Clean("/"+unescape(point))
	return m, true
}

func isMountOptions(field string) bool {
	first, _, _ := strings.Cut(field, ",")
	return first == "rw" || first == "ro"
}

// unescape undoes the kernel's octal escapes, such as \040 for a space. Any other backslash stays.
func unescape(text string) string {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && i+4 <= len(text) {
			if n, err := strconv.ParseUint(text[i+1:i+4], 8, 8); err == nil {
				c, i = byte(n), i+3
			}
		}
		b.WriteByte(c)
	}
	return b.String()
}

// dir returns the directory where m shows a cgroup, if it does. Neither path is cleaned first: /../a is a cgroup
// outside the namespace, and cleaning would turn it into a stranger inside.
func (m mount) dir(cgroup string) (string, bool) {
	rest, ok := strings.CutPrefix(cgroup, strings.TrimSuffix(m.root, "/"))
	if !ok || rest != "" && rest[0] != '/' || strings.Contains(rest+"/", "/../") {
		return "", false
	}
	return path.Join(m.point, rest), true
}
