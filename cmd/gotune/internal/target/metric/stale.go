package metric

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/textfile"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// A snapshot is a file as it was before a run. Comparing with it tells this run's metric from an earlier one's,
// and leaves the file alone: deleting it would lose data if the user had named the wrong one.
type snapshot struct {
	path    string
	info    os.FileInfo // nil unless it was a file on a disk
	content []byte
}

func newSnapshot(path string) snapshot {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || isKernelFile(path) {
		return snapshot{path: path}
	}
	// A write shows only if the file system's clock has ticked since the last. Some count in whole seconds.
	tick := 20 * time.Millisecond
	if info.ModTime().Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	time.Sleep(min(time.Until(info.ModTime().Add(tick)), tick))
	content, _ := textfile.Bytes(path, maxReport) // what cannot be read now is not taken for a log
	return snapshot{path, info, content}
}

func isKernelFile(path string) bool {
	return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/")
}

func (s snapshot) stale() bool {
	now, err := os.Stat(s.path)
	return s.info != nil && err == nil && os.SameFile(s.info, now) && now.ModTime().Equal(s.info.ModTime()) && now.Size() == s.info.Size()
}

// added returns the file, or only its new lines if the run appended to it.
func (s snapshot) added() ([]byte, error) {
	data, err := textfile.Bytes(s.path, maxReport)
	if rest, appended := bytes.CutPrefix(data, s.content); appended && len(rest) > 0 && bytes.HasSuffix(s.content, []byte("\n")) {
		return rest, nil
	}
	return data, err
}

// checkFresh fails if the run wrote to none of the files that a metric comes from.
func checkFresh(sources []snapshot) error {
	if len(sources) == 0 || slices.ContainsFunc(sources, func(s snapshot) bool { return !s.stale() }) {
		return nil
	}
	return fmt.Errorf("this run did not write %s, which is left from an earlier one", sources[len(sources)-1].path)
}

// readers are the programs that print nothing but what they are given.
var readers = strings.Fields("cat head tail awk gawk sed grep egrep cut tr sort uniq wc jq bc echo printf xargs")

// filesRead returns the files that a command only passes on, as in cat /tmp/result, also by way of a short script
// of the same kind. If it runs anything else, it may measure for itself, and the answer is none.
func filesRead(command, dir string) (paths []string) {
	const shortScript = 4 << 10
	if words := strings.Fields(command); len(words) == 1 || len(words) == 2 && slices.Contains([]string{"sh", "bash"}, words[0]) {
		if script, err := textfile.Read(trial.InDir(dir, words[len(words)-1]), shortScript); err == nil {
			command = script
		}
	}
	for _, words := range simpleCommands(command) {
		if !slices.Contains(readers, filepath.Base(words[0])) && words[0] != "set" {
			return nil
		}
		for _, word := range words[1:] {
			path := trial.InDir(dir, os.ExpandEnv(word))
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// simpleCommands cuts shell text into commands and words, well enough to see which files it names.
func simpleCommands(text string) (commands [][]string) {
	var words []string
	var word strings.Builder
	var quote rune
	for _, c := range text + "\n" {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(c)
		case c == '#' && word.Len() == 0:
			quote = '\n'
		case c == '\'' || c == '"':
			quote = c
		case !strings.ContainsRune(" \t<>|;&\n", c):
			word.WriteRune(c)
		}
		if quote == '\n' {
			word.Reset()
		}
		if quote == 0 && word.Len() > 0 && strings.ContainsRune(" \t<>|;&\n", c) {
			words = append(words, word.String())
			word.Reset()
		}
		if quote == 0 && len(words) > 0 && strings.ContainsRune("|;&\n", c) {
			commands, words = append(commands, words), nil
		}
	}
	return commands
}
