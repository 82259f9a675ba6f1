package gobin

import (
	"os"
	"runtime"
	"testing"
)

func TestVersions(t *testing.T) {
	for version, want := range map[string][2]bool{ // GOMEMLIMIT, quota
		"go1.9.7": {}, "go1.18.10": {}, "": {}, "devel +abc": {},
		"go1.19": {true}, "1.19.1": {true}, "go1.24.9 X:boringcrypto": {true},
		"go1.25rc1": {true, true}, "devel go1.27-abcdef Mon": {true, true}, "go1.100.0": {true, true},
	} {
		info := Info{GoVersion: version}
		if got := [2]bool{info.HonoursMemoryLimit(), info.ContainerAware("")}; got != want {
			t.Errorf("%q: got %v, want %v", version, got, want)
		}
	}
}

func TestGODEBUG(t *testing.T) {
	const old = "containermaxprocs=0,decoratemappings=0,updatemaxprocs=0"
	for _, test := range []struct {
		built, env string
		aware      bool
		line       string
	}{
		{"", "gctrace=1", true, ""},
		{"", "containermaxprocs=0", false, ""},
		{"", "containermaxprocs=0,containermaxprocs=1", true, ""},
		{"", "xcontainermaxprocs=0", true, ""},
		{"containermaxprocs=0", "", false, ""},
		{old, "", false, "1.24"},
		{old, "containermaxprocs=1", true, "1.24"},
		{old, "containermaxprocs=yes", false, "1.24"},
		{old + ",httpmuxgo121=1,randseednop=0,winsymlink=0", "", false, "1.21"},
	} {
		info := Info{GoVersion: "go1.26.0", DefaultGODEBUG: test.built}
		if info.ContainerAware(test.env) != test.aware || info.GoLine() != test.line {
			t.Errorf("%+v: got %v, %q", test, info.ContainerAware(test.env), info.GoLine())
		}
	}
}

func TestRead(t *testing.T) {
	self, _ := os.Executable()
	if info, err := Read(self); err != nil || info.GoVersion != runtime.Version() || !info.ContainerAware("") {
		t.Errorf("got %+v, %v", info, err)
	}
	if _, err := Read("gobin.go"); err == nil {
		t.Error("a text file was taken for a Go program")
	}
}

func FuzzInfo(f *testing.F) {
	f.Add("go1.25.1", "containermaxprocs=0,panicnil=1")
	f.Fuzz(func(t *testing.T, version, godebug string) {
		info := Info{GoVersion: version, DefaultGODEBUG: godebug}
		if info.ContainerAware(godebug+",containermaxprocs=0") || info.ContainerAware("") && !info.HonoursMemoryLimit() {
			t.Errorf("%+v contradicts itself", info)
		}
	})
}
