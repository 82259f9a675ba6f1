// Package gobin reads a Go binary to tell what its runtime will do with the settings it is given.
//
// [Read] returns the build information, which says whether the runtime knows GOMEMLIMIT and CPU
// quotas. [ReadLinked] goes further for an ELF binary: it finds the libraries and the calls that
// change those settings from inside. [Scan] answers the two such questions that an experiment has.
package gobin

import (
	"debug/buildinfo"
	"io"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
)

// Info is what a binary's build information says.
type Info struct {
	GoVersion string // the toolchain, such as go1.26.8
	Path      string // the main package

	// DefaultGODEBUG holds the settings in which the binary keeps an older Go's behaviour, because
	// of its main module's go line or a godebug directive.
	DefaultGODEBUG string
}

// Read reads the binary at path. It fails for a file that is not a Go program, or was built before
// Go 1.13.
func Read(path string) (Info, error) {
	build, err := buildinfo.ReadFile(path)
	if err != nil {
		return Info{}, err
	}
	return fromBuild(build), nil
}

// Parse is [Read] for a binary that is already open.
func Parse(binary io.ReaderAt) (Info, error) {
	build, err := buildinfo.Read(binary)
	if err != nil {
		return Info{}, err
	}
	return fromBuild(build), nil
}

func fromBuild(build *debug.BuildInfo) Info {
	info := Info{GoVersion: build.GoVersion, Path: build.Path}
	for _, setting := range build.Settings {
		if setting.Key == "DefaultGODEBUG" {
			info.DefaultGODEBUG = setting.Value
		}
	}
	return info
}

var release = regexp.MustCompile(`(?:^|go)1\.(\d+)`)

// atLeast reports whether a version is Go 1.minor or later. It takes go1.26.8, 1.26, go1.25rc1,
// "go1.26.0 X:nogreenteagc" and "devel go1.27-abcdef". One that it cannot read counts as old, which
// is the safe side.
func atLeast(version string, minor int) bool {
	m := release.FindStringSubmatch(version)
	if m == nil {
		return false
	}
	n, _ := strconv.Atoi(m[1])
	return n >= minor
}

// KnownVersion reports whether the binary says which release of Go built it.
func (i Info) KnownVersion() bool { return atLeast(i.GoVersion, 0) }

// HonoursMemoryLimit reports whether a Go version reads GOMEMLIMIT, which came with Go 1.19.
func HonoursMemoryLimit(version string) bool { return atLeast(version, 19) }

// HonoursMemoryLimit reports whether the binary reads GOMEMLIMIT.
func (i Info) HonoursMemoryLimit() bool { return HonoursMemoryLimit(i.GoVersion) }

// KnowsQuota reports whether the binary's runtime is able to take GOMAXPROCS from a quota, which
// came with Go 1.25.
func (i Info) KnowsQuota() bool { return atLeast(i.GoVersion, 25) }

// KnowsMountRoots reports whether the binary's runtime finds its cgroup in a mount of a part of the
// tree, which came with Go 1.26.
func (i Info) KnowsMountRoots() bool { return atLeast(i.GoVersion, 26) }

// ContainerAware reports whether the binary takes its default GOMAXPROCS from its cgroup's quota,
// when it is started with that value of GODEBUG.
func (i Info) ContainerAware(godebug string) bool {
	return i.KnowsQuota() && switchedOn(i.DefaultGODEBUG+","+godebug, "containermaxprocs")
}

// switchedOn reads a runtime setting that is on by default. The last value that is a number wins.
func switchedOn(godebug, name string) bool {
	on := true
	for setting := range strings.SplitSeq(godebug, ",") {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			if n, err := strconv.ParseInt(value, 10, 32); err == nil {
				on = n > 0
			}
		}
	}
	return on
}

// changes lists, oldest first, a setting whose default changed in each release. They are ones that
// security updates did not bring to older releases, and that people seldom set by hand.
var changes = []struct{ setting, goLine string }{
	{"panicnil=1", "1.20"},
	{"httpmuxgo121=1", "1.21"},
	{"winsymlink=0", "1.22"},
	{"randseednop=0", "1.23"},
	{"decoratemappings=0", "1.24"},
	{"cryptocustomrand=1", "1.25"},
}

// GoLine returns the main module's go line, such as 1.22, if it is older than the toolchain, and
// otherwise "". A binary does not record the line, so it is inferred from DefaultGODEBUG. 1.20 also
// stands for every earlier version.
func (i Info) GoLine() string {
	for _, change := range changes {
		if strings.Contains(","+i.DefaultGODEBUG+",", ","+change.setting+",") {
			return change.goLine
		}
	}
	return ""
}
