package version

import (
	"runtime"
	"runtime/debug"
	"testing"
)

// .ci/steps/70-release checks that the go command records what these cases assume.
func TestEachWayOfBuildingIsToldApart(t *testing.T) {
	const hash = "0123456789abcdef0123456789abcdef01234567"
	module := func(version string) *debug.BuildInfo { return &debug.BuildInfo{Main: debug.Module{Version: version}} }
	checkout := func(version, modified string) *debug.BuildInfo {
		build := module(version)
		build.Settings = []debug.BuildSetting{{Key: "vcs.revision", Value: hash}, {Key: "vcs.modified", Value: modified}}
		return build
	}
	replaced := func(by string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: "v1.2.3", Replace: &debug.Module{Version: by}}}
	}
	withLibrary := func(version string) *debug.BuildInfo {
		build := module("v1.2.3")
		build.Deps = []*debug.Module{{Path: "example.com/other", Version: "v0.1.0"}, {Path: libraryModule, Version: version}}
		return build
	}
	for name, c := range map[string]struct {
		build *debug.BuildInfo
		want  string
	}{
		"a release":                  {checkout("v1.2.3", "false"), "v1.2.3 (commit 0123456789ab, "},
		"a changed checkout":         {checkout("v1.2.3+dirty", "true"), "v1.2.3+dirty (commit 0123456789ab, with uncommitted changes, "},
		"a commit with no version":   {checkout("(devel)", "false"), "unknown (commit 0123456789ab, "},
		"an installed tag":           {module("v1.2.3-rc.1"), "v1.2.3-rc.1 ("},
		"an installed commit":        {module("v0.0.0-20260102030405-0123456789ab"), "v0.0.0-20260102030405-0123456789ab (commit 0123456789ab, "},
		"a commit after a tag":       {module("v1.2.4-0.20260102030405-0123456789ab"), "v1.2.4-0.20260102030405-0123456789ab (commit 0123456789ab, "},
		"the same release's library": {withLibrary("v1.2.3"), "v1.2.3 ("},
		"the checkout's library":     {withLibrary("(devel)"), "v1.2.3 ("},
		"another commit's library":   {withLibrary("v1.2.2"), "v1.2.3 (library v1.2.2, "},
		"no checkout":                {module("(devel)"), "unknown (built without version control data, "},
		"no build info":              {nil, "unknown (built without version control data, "},
		"replaced by a folder":       {replaced("(devel)"), "unknown (built without version control data, "},
		"replaced by another build":  {replaced("v1.3.0"), "v1.3.0 ("},
	} {
		want := c.want + runtime.Version() + ", " + runtime.GOOS + "/" + runtime.GOARCH + ")"
		if got := of(c.build).String(); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
