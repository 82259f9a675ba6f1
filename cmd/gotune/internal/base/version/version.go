// Package version says which gotune is running. Call [Own], and print the result or store its
// Version.
//
// It reports only what the go command recorded in the binary. Nothing is set by hand or by the
// linker, so no build can claim a version that it does not have.
package version

import (
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
)

// Unknown is the version of a build that had neither a module version nor a checkout to go by.
const Unknown = "unknown"

const libraryModule = "github.com/gotune/gotune"

// Info describes a build of gotune.
type Info struct {
	// Version is a tag or a pseudo-version, with +dirty if Modified, or else [Unknown].
	Version string `json:"version"`
	// Commit is as much of the commit's hash as is known. A tag that "go install" fetched comes with none.
	Commit string `json:"commit"`
	// Modified says that the checkout differed from the commit.
	Modified bool `json:"modified"`
	// Library is the version of gotune's library in the binary, if "go install" took it from another commit.
	Library string `json:"library,omitempty"`
	Go      string `json:"go"`
	OS      string `json:"os"`
	Arch    string `json:"arch"`
}

// Own describes the running binary.
func Own() Info {
	build, _ := debug.ReadBuildInfo()
	return of(build)
}

// Tag returns a version as the tag of an image, which cannot hold a plus sign.
func Tag(version string) string { return strings.ReplaceAll(version, "+", "-") }

// Of returns the version of another gotune binary.
func Of(build *debug.BuildInfo) string { return of(build).Version }

// pseudo matches the end of a pseudo-version: the commit's time, and the start of its hash.
var pseudo = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})(\+dirty)?$`)

func of(build *debug.BuildInfo) Info {
	info := Info{Version: Unknown, Go: runtime.Version(), OS: runtime.GOOS, Arch: runtime.GOARCH}
	if build == nil {
		return info
	}
	module := &build.Main
	if module.Replace != nil { // built as another module's tool, from something else than the version that it requires
		module = module.Replace
	}
	if strings.HasPrefix(module.Version, "v") {
		info.Version = module.Version
	}
	if m := pseudo.FindStringSubmatch(info.Version); m != nil {
		info.Commit = m[1]
	}
	for _, dep := range build.Deps {
		// In a checkout the library is the one beside the command, and has no version of its own.
		fetched := dep.Replace == nil && strings.HasPrefix(dep.Version, "v")
		if dep.Path == libraryModule && fetched && dep.Version != info.Version {
			info.Library = dep.Version
		}
	}
	for _, s := range build.Settings {
		switch s.Key {
		case "vcs.revision":
			info.Commit = s.Value
		case "vcs.modified":
			info.Modified = s.Value == "true"
		}
	}
	return info
}

// String returns the version, and then the rest in brackets.
func (i Info) String() string {
	var notes []string
	if i.Commit != "" {
		notes = append(notes, "commit "+i.Commit[:min(12, len(i.Commit))])
	} else if i.Version == Unknown {
		notes = append(notes, "built without version control data")
	}
	if i.Modified {
		notes = append(notes, "with uncommitted changes")
	}
	if i.Library != "" {
		notes = append(notes, "library "+i.Library)
	}
	return i.Version + " (" + strings.Join(append(notes, i.Go, i.OS+"/"+i.Arch), ", ") + ")"
}
