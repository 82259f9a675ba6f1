package revision

import (
	"context"
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// A whole path to the user's source would have both sides built from it. In a variable it is pointed to the side's copy.
// In a build line it is refused. What git ignores, such as a tool or a cache, is not source.

// pathEnds are the characters at which a path may end within a text. It may also hold them.
const pathEnds = " \t\n:,;=&|()<>'\""

// beforePath matches a text after which a slash begins a path: not the end of a word, unless that is a flag like -I.
var beforePath = regexp.MustCompile(`(^|[\s:,;=&|(<>'"@]|://|(^|[\s,='"])-[A-Za-z]+)$`)

// replacePaths returns text with each whole path to the source below root replaced. replace gets the path as it is
// written, and the way to it from root.
func replacePaths(ctx context.Context, root, text string, replace func(written, rest string) string) string {
	const longestFlag = 32
	var out strings.Builder
	for i := 0; i < len(text); {
		if text[i] == '/' && !strings.HasPrefix(text[i:], "//") && beforePath.MatchString(text[max(i-longestFlag, 0):i]) {
			written, place := leadingPath(text[i:])
			if rest, inside := within(root, place); inside && !staysShared(ctx, root, place) {
				out.WriteString(replace(written, rest))
				i += len(written)
				continue
			}
		}
		out.WriteByte(text[i])
		i++
	}
	return out.String()
}

// leadingPath returns the path that a text begins with: the longest that exists, and the rest of that word. It also
// returns where that leads, without links.
func leadingPath(text string) (written, place string) {
	found, resolved := 0, "/"
	for end := 1; end <= len(text); end++ {
		if end < len(text) && !strings.ContainsRune("/"+pathEnds, rune(text[end])) {
			continue
		}
		if target, err := filepath.EvalSymlinks(text[:end]); err == nil {
			found, resolved = end, target
		} else if end < len(text) && text[end] == '/' {
			break
		}
	}
	end := found + strings.IndexAny(text[found:]+" ", pathEnds)
	return text[:end], filepath.Join(resolved, text[found:end])
}

// staysShared reports whether git ignores a place, or would if it were made as a folder.
func staysShared(ctx context.Context, root, place string) bool {
	return isIgnored(ctx, root, place) || !exists(place) && isIgnored(ctx, root, place+"/")
}

// sharedVariables name caches, which stay where they are even if git does not ignore them.
var sharedVariables = []string{"HOME", "XDG_CACHE_HOME", "GOCACHE", "GOMODCACHE", "GOTUNE_HOME"}

// movedVariable returns a variable's value with the source below root moved to dest.
func movedVariable(ctx context.Context, name, root, dest string) string {
	value := os.Getenv(name)
	if slices.Contains(sharedVariables, name) || name == "GOPATH" && os.Getenv("GO111MODULE") != "off" {
		return value
	}
	return replacePaths(ctx, root, value, func(written, rest string) string {
		moved := filepath.Join(dest, rest)
		if strings.HasSuffix(written, "/") {
			moved += "/"
		}
		if name == "PATH" { // the folder may also hold tools that git ignores
			return moved + string(filepath.ListSeparator) + written
		}
		return moved
	})
}

// CheckRelative refuses a build that names the source by its whole path, as ~/src/app does, or -I$PWD/include if the
// user's own shell has filled that in.
func CheckRelative(ctx context.Context, p record.Plan) (err error) {
	c, line := p.Comparison, p.Target.Build
	if c.Root == "" {
		return nil
	}
	if b := p.Target.Benchmark; b != nil {
		line += " " + b.BuildFlags + " " + shell.Join(c.Packages)
	}
	line = os.Expand(homeFolder.ReplaceAllString(line, "$1$$HOME/"), func(name string) string {
		if name == "PWD" || name == "PATH" || os.Getenv(name) == "" { // the line itself may set it
			return "."
		}
		return movedVariable(ctx, name, c.Root, ".")
	})
	line = strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(line)
	replacePaths(ctx, c.Root, line, func(written, _ string) string {
		// What does not exist is for the build to write, unless it is a pattern.
		if err == nil && (exists(written) || strings.Contains(written, "...") || strings.ContainsAny(written, "*?[")) {
			err = hint.With(errors.New("the build names "+written+", so both sides would be built from your working tree"),
				"write the path from the present folder, like ./cmd/app, or leave $PWD to the build line, in single quotes: "+
					"each side is built in its copy of that folder")
		}
		return written
	})
	return err
}

var homeFolder = regexp.MustCompile(`(^|[\s=:])~/`)

// CheckBuilt refuses a program that was compiled from a tracked file of the user's, and not from its copy. A path in a
// Makefile can cause that, or a module outside the repository whose replacement leads back into it. Only an ELF file
// that was built without -trimpath tells.
func (t *Tree) CheckBuilt(ctx context.Context, program string) error {
	f, err := elf.Open(program)
	if err != nil {
		return nil
	}
	defer f.Close()
	table := f.Section(".gopclntab") // it holds the names of the source files, each ended by a zero byte
	if table == nil {
		return nil
	}
	data, err := table.Data()
	if err != nil {
		return err
	}
	var tracked []string
	for name := range strings.SplitSeq(string(data), "\x00") {
		rest, inside := strings.CutPrefix(name, t.source.Root+"/")
		if inside && tracked == nil {
			tracked, err = repository{dir: t.source.Root}.list(ctx, "ls-files", "-z", "--", "*.go")
		}
		if _, found := slices.BinarySearch(tracked, rest); inside && found {
			return hint.Usage(hint.With(errors.New("the build compiles "+name+", so both sides would be built from your working tree"),
				"have it name the source from the present folder; for a module elsewhere that depends on this one, list both in a go.work"))
		}
	}
	return err
}
