package metric

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A History keeps a run from taking the number that an earlier run left in a file. The rule is
// that a run must write a metric's result file, if it has one. A result file is
//
//   - the metric's File, or
//   - a file that the metric's Command names, if an earlier run wrote it, or if it already
//     holds what the command prints after the first run.
//
// So nothing is assumed of what a command does, and one that measures for itself is never refused
// for naming a script or an input. No file is changed or deleted: the user may have named the
// wrong one. The zero value is ready for use, and a History is safe for concurrent use.
type History struct {
	// written has a key for the path of each file that a run has written.
	written sync.Map
	// passed has a key for each command that has passed the check.
	passed sync.Map
}

// checkFresh fails if r's run wrote none of r's files, and one of them is a result file.
func (h *History) checkFresh(r *Reading) error {
	fresh := false
	for _, file := range r.files {
		if file.written() {
			h.written.Store(file.path, true)
			fresh = true
		}
	}
	_, passedBefore := h.passed.Load(r.Command)
	for _, file := range r.files {
		if fresh || file.before == nil || statFile(file.path) == nil {
			continue
		}
		_, writtenEarlier := h.written.Load(file.path)
		if r.File != "" || writtenEarlier || !passedBefore && holds(file.path, r.Printed.Bytes()) {
			return fmt.Errorf("this run did not write %s, which is left from an earlier one", file.path)
		}
	}
	if len(r.Printed.Bytes()) > 0 { // after a run that failed, the command is not run
		h.passed.Store(r.Command, true)
	}
	return nil
}

// holds reports whether a file has the printed text in it. A very short text may be in any script
// by chance, so it counts only as a whole line.
func holds(path string, printed []byte) bool {
	const distinctive = 4
	content, _ := readText(path) // a file that cannot be read holds nothing
	text, _ := decode(printed)
	text = strings.TrimSpace(text)
	if len(text) >= distinctive {
		return strings.Contains(content, text)
	}
	return text != "" && strings.Contains("\n"+content+"\n", "\n"+text+"\n")
}

// namedPaths returns every word of a command as a path from dir. The words of a script that it
// names count too.
func namedPaths(command, dir string) (paths []string) {
	const maxScript = 4 << 10
	for _, word := range shell.Words(command) {
		path := trial.InDir(dir, word)
		paths = append(paths, path)
		if statFile(path) == nil || isKernelFile(path) {
			continue // reading a pipe or a device would take its data
		}
		script, _ := textfile.Read(path, maxScript) // anything else has no words
		for _, word := range shell.Words(script) {
			paths = append(paths, trial.InDir(dir, word))
		}
	}
	return paths
}

// A snapshot is a path, and what was there before a run.
type snapshot struct {
	path string
	// before is nil unless that was a regular file.
	before os.FileInfo
}

func newSnapshot(path string) snapshot {
	info := statFile(path)
	if info == nil || isKernelFile(path) {
		return snapshot{path: path}
	}
	// A write shows only if the file system's clock has ticked since the last one. Some clocks
	// count in whole seconds.
	tick := 20 * time.Millisecond
	if info.ModTime().Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	time.Sleep(min(time.Until(info.ModTime().Add(tick)), tick))
	return snapshot{path, info}
}

// written reports whether the file was made or changed since the snapshot. A file of the kernel's
// always counts as changed.
func (s snapshot) written() bool {
	now := statFile(s.path)
	if now == nil || s.before == nil {
		return now != nil
	}
	return !os.SameFile(s.before, now) || !now.ModTime().Equal(s.before.ModTime()) ||
		now.Size() != s.before.Size()
}

// statFile returns nil unless path is a regular file.
func statFile(path string) os.FileInfo {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return info
}

func isKernelFile(path string) bool {
	return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/")
}
