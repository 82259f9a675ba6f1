package export_test

import (
	"bytes"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
	"github.com/gotune/gotune/internal/policy"
	"github.com/gotune/gotune/internal/profilefile"
)

func exportedProfile(t *testing.T, e *record.Experiment) *policy.Profile {
	t.Helper()
	format, err := export.Find("profile")
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if _, err := format.Write(&out, e, export.Options{}); err != nil {
		t.Fatal(err)
	}
	p, err := profilefile.Parse(out.Bytes())
	if err != nil {
		t.Fatalf("%v in\n%s", err, &out)
	}
	return p
}

func TestProfileHoldsTheConditions(t *testing.T) {
	e := sample.Improved()
	e.Host.CPUQuota, e.Host.MemoryLimit = 1, space.GiB
	e.Stage(record.Baseline)[0].Result.GC.Live = 90 * space.MiB
	p := exportedProfile(t, e)
	want := policy.Conditions{Go: "go1.26.8", CPUs: 8, CPUQuota: 1, Memory: 512 * space.MiB, LiveHeap: 90 * space.MiB}
	if p.Settings["GOGC"] != "400" || p.Proved != want {
		t.Errorf("got %+v, want %+v", p, want)
	}
}

func TestProfileOfNoGainChangesNothing(t *testing.T) {
	e := sample.Improved()
	e.Outcome.Verdict = record.NoGain
	if p := exportedProfile(t, e); len(p.Settings) > 0 || p.MostLive() > 0 || p.Mismatch(policy.Conditions{Memory: 1}) != "" {
		t.Errorf("got %+v", p)
	}
}
