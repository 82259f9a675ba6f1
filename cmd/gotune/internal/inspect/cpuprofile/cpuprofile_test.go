package cpuprofile_test

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/gotune/gotune/cmd/gotune/internal/inspect/cpuprofile"
)

func TestTheRuntimesWorkCountsForItsCaller(t *testing.T) {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	for _, stack := range [][]string{
		{"runtime.mallocgc", "runtime.growslice", "main.parse", "main.main"},
		{"aeshashbody", "internal/runtime/maps.(*Map).Put", "main.parse"},
		{"sort.Sort", "main.parse"},
		{"runtime.scanobject", "runtime.gcBgMarkWorker"},
	} {
		location := &profile.Location{ID: uint64(len(p.Location) + 1)}
		for _, name := range stack {
			f := &profile.Function{ID: uint64(len(p.Function) + 1), Name: name}
			p.Function, location.Line = append(p.Function, f), append(location.Line, profile.Line{Function: f})
		}
		p.Location = append(p.Location, location)
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: []int64{2}})
	}
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	got, want := cpuprofile.Samples{}, cpuprofile.Samples{"main.parse": 4, "sort.Sort": 2, "runtime.gcBgMarkWorker": 2}
	if err := got.Add(data.Bytes()); err != nil || !maps.Equal(got, want) {
		t.Errorf("%v, %v", got, err)
	}
	if got.Add([]byte("<html>Welcome</html>")) == nil {
		t.Error("a page passes for a profile")
	}
}

func TestGrowthDoesNotDependOnTheLengthOfAProfile(t *testing.T) {
	grown := cpuprofile.Grown(cpuprofile.Samples{"a": 100, "b": 100}, cpuprofile.Samples{"a": 400, "b": 800}, 1.5)
	if len(grown) != 1 || grown[0].Name != "b" || grown[0].Old != 0.5 || math.Abs(grown[0].New-1) > 1e-9 {
		t.Errorf("%+v", grown)
	}
}

func TestNoiseSeldomNamesAFunction(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() cpuprofile.Samples {
		s := cpuprofile.Samples{}
		for range 300 {
			s[strconv.Itoa(int(5*random.ExpFloat64()))]++
		}
		return s
	}
	named := 0
	for range 500 {
		named += min(len(cpuprofile.Grown(draw(), draw(), 1)), 1)
	}
	if named > 25 {
		t.Errorf("%d of 500 lists name one", named)
	}
}
