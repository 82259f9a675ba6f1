package chart_test

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/seeded"
	"github.com/gotune/gotune/cmd/gotune/internal/view/chart"
)

func TestTicks(t *testing.T) {
	for want, axis := range map[string]chart.Axis{
		"200 ms,300 ms,400 ms,500 ms": chart.Numeric("", space.Seconds, []float64{0.19, 0.52}),
		"64 MiB,256 MiB,1 GiB,4 GiB":  chart.Numeric("", space.Bytes, []float64{24 * space.MiB, 4 * space.GiB}),
		"0%,20%,40%,60%":              chart.Numeric("", space.Share, []float64{0, 0.7}),
		"-30%,-20%,-10%,0%":           chart.Change("", []float64{0.68, 0.75}),
		"1,2,3":                       chart.Count("", 3),
		"a,a very long l…":            chart.Categories("", []string{"a", "a very long label indeed"}),
	} {
		var labels []string
		for _, tick := range axis.Ticks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, ","); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnyValuesHaveAPlace(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(0, 1e4), rapid.SampledFrom([]float64{0, math.NaN(), math.Inf(1), math.Inf(-1)}))
	seeded.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(number, 0, 5).Draw(t, "values")
		unit := rapid.SampledFrom([]space.Unit{space.Number, space.Seconds, space.Bytes, space.Share}).Draw(t, "unit")
		for _, axis := range []chart.Axis{chart.Numeric("", unit, values), chart.Change("", values)} {
			for _, a := range values {
				for _, b := range values {
					if x, y := axis.Position(a), axis.Position(b); !(x >= 0 && x <= 100) || a < b && x > y {
						t.Fatalf("%v lies at %v, and %v at %v", a, x, b, y)
					}
				}
			}
			if len(axis.Ticks) == 0 || len(axis.Ticks) > 8 {
				t.Fatalf("ticks: %v", axis.Ticks)
			}
		}
	})
}

type drawing struct {
	Label   string   `xml:"aria-label,attr"`
	Texts   []string `xml:"text"`
	Circles []struct {
		Tooltip string `xml:"data-tip,attr"`
		X       string `xml:"cx,attr"`
		Y       string `xml:"cy,attr"`
	} `xml:"circle"`
}

func draw(t *testing.T, p chart.Plot) (d drawing) {
	t.Helper()
	if err := xml.Unmarshal([]byte(p.SVG()), &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestTextStaysText(t *testing.T) {
	for _, text := range sample.Texts() {
		axis := chart.Categories("", []string{text, "b"})
		d := draw(t, chart.Plot{Title: text, X: axis, Y: axis, Rules: []chart.Rule{{Label: text}, {Label: text, Vertical: true}}, Points: []chart.Point{{Tooltip: text, Style: chart.Style(text)}}})
		if want := shell.Printable(text); d.Label != want || d.Circles[0].Tooltip != want || !slices.Contains(d.Texts, want) {
			t.Errorf("%q became %+v", text, d)
		}
		if dot := d.Circles[0]; dot.X != "25%" || dot.Y != "75%" {
			t.Errorf("the first of two is at %s, %s", dot.X, dot.Y)
		}
	}
}

func TestCrowdKeepsWhatStandsOut(t *testing.T) {
	p := chart.Plot{X: chart.Count("", 10), Y: chart.Count("", 10)}
	p.Points = append([]chart.Point{{X: 1, Y: 1, Style: chart.Candidate, Tooltip: "candidate"}}, slices.Repeat([]chart.Point{{X: 1, Y: 1}}, 5000)...)
	p.Points = append(p.Points, chart.Point{X: 9, Y: 9, Tooltip: "outlier"})
	if dots := draw(t, p).Circles; len(dots) != 3 || dots[1].Tooltip != "outlier" || dots[2].Tooltip != "candidate" {
		t.Errorf("%d dots: %.3v", len(dots), dots[:min(len(dots), 5)])
	}
}
