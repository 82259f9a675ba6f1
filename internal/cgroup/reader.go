// Package cgroup reads the CPU and memory limits of a Linux process, on cgroup v1, v2 and any mix
// of the two:
//
//	limits := cgroup.Read(cgroup.Host(), cgroup.Self)
//
// Use a [Watcher] to read them repeatedly, and a [Gauge] for the memory in use.
//
// It reads through an [fs.FS] that stands for the root directory, so the same code serves the
// running system ([Host]), a copy of its files and a test. Paths in results are absolute within
// that file system.
//
// A missing file means no limit. A file that cannot be read or parsed adds a warning, and the other
// files still count.
//
// Services link this package, so it uses only the standard library, and neither fmt nor regexp.
package cgroup

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// Self stands for the calling process where a process ID is asked for.
const Self = 0

// A reader reads files and collects what was wrong with them.
type reader struct {
	fsys       fs.FS
	warnings   []string
	incomplete bool
	faults     int // how often it has warned, repeats too
}

// read returns a file's text and whether there is any to use.
func (r *reader) read(file string) (string, bool) {
	text, err := readFile(r.fsys, file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		if cause := errors.Unwrap(err); cause != nil {
			err = cause // the outer error only repeats the path
		}
		r.incomplete = r.incomplete || !errors.Is(err, fs.ErrPermission)
		r.warn("cannot read " + file + ": " + err.Error())
	}
	return text, err == nil
}

// value is like read, for a file that holds one value.
func (r *reader) value(file string) (string, bool) {
	text, ok := r.read(file)
	return strings.TrimSpace(text), ok
}

func (r *reader) warn(message string) {
	r.faults++
	if !slices.Contains(r.warnings, message) {
		r.warnings = append(r.warnings, message)
	}
}

// malformed warns that text, found at place, is not the thing that belongs there.
func (r *reader) malformed(place, text, want string) {
	const longest = 60 // bytes shown: enough to know the text again, where a line may have 100 KB
	if len(text) > longest {
		text = text[:longest] + "..."
	}
	r.warn("ignored " + place + ": " + strconv.Quote(text) + " is not " + want)
}

func readFile(fsys fs.FS, file string) (string, error) {
	data, err := fs.ReadFile(fsys, strings.TrimPrefix(file, "/"))
	return string(data), err
}

func procDir(pid int) string {
	if pid == Self {
		return "/proc/self"
	}
	return "/proc/" + strconv.Itoa(pid)
}

// field returns what follows key on the line that starts with it, as in memory.stat or /proc/PID/status.
func field(text, key string) (string, bool) {
	for text != "" {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if rest, ok := strings.CutPrefix(line, key); ok && (rest == "" || rest[0] == ' ' || rest[0] == '\t') {
			return strings.TrimSpace(rest), true
		}
	}
	return "", false
}
