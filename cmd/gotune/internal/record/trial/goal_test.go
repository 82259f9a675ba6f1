package trial

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

func TestParseConstraint(t *testing.T) {
	for text, want := range map[string]Constraint{
		"rss<=512Mi":       {Metric: RSS, Bound: 512 * space.MiB, Unit: space.Bytes},
		" time <= 1.5 ":    {Metric: Time, Bound: 1.5, Unit: space.Seconds},
		"time<=2m":         {Metric: Time, Bound: 120, Unit: space.Seconds},
		"wait<=20ms":       {Metric: "wait", Bound: 0.02, Unit: space.Seconds},
		"rows [1/s]>=1e3":  {Metric: "rows [1/s]", AtLeast: true, Bound: 1000},
		"cpu<=1.1x":        {Metric: CPU, Bound: 1.1, Relative: true},
		"throttled<=12.5%": {Metric: Throttled, Bound: 0.125, Unit: space.Share},
	} {
		got, err := ParseConstraint(text)
		if again, _ := ParseConstraint(got.String()); err != nil || got != want || again != want {
			t.Errorf("ParseConstraint(%q) = %#v, %v; written as %s", text, got, err, got)
		}
	}
	for text, want := range map[string]string{
		"rss<5": "needs a metric", "<=5": "needs a metric", "rss": "needs a metric", "rss<=": "not a number",
		"rss<=512m": "ambiguous", "rss<=5s": "unknown size unit", "time<=5MiB": "not a duration", "cpu<=0x": "not a multiple",
	} {
		if _, err := ParseConstraint(text); err == nil || !strings.Contains(err.Error(), want) || len(hint.Steps(err)) == 0 {
			t.Errorf("ParseConstraint(%q): %v; want %q and a hint", text, err, want)
		}
	}
}

func TestARelativeBoundFollowsTheBaseline(t *testing.T) {
	c := Constraint{Metric: Time, Bound: 1.5, Relative: true}.Absolute(2)
	if !c.Holds(3) || c.Holds(3.01) || c.PerRun() || !(Constraint{Metric: RSS}).PerRun() {
		t.Errorf("%+v", c)
	}
}

func FuzzParseConstraint(f *testing.F) {
	for _, seed := range []string{"rss<=1Gi", "a b>=1.1x", "x<=1e308k", "p<=>=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := ParseConstraint(text); err == nil && (c.Metric == "" || math.IsInf(c.Bound, 0) || !c.Holds(c.Bound)) {
			t.Errorf("%q gives %+v", text, c)
		}
	})
}

func FuzzMetricPattern(f *testing.F) {
	for _, seed := range []string{`t=took (\S+)`, "t=no group", "t=(", "=(1)", "a=b=(c)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := ParseMetric(text)
		if err == nil && (m.Name == "" || m.Pattern != "" && regexp.MustCompile(m.Pattern).NumSubexp() == 0) {
			t.Errorf("%q gives %+v", text, m)
		}
	})
}
