package space

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gotune/gotune/cmd/gotune/internal/testkit/seeded"
	"github.com/gotune/gotune/internal/policy"
)

func TestSizesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]int64{
		"512Mi": 512 * MiB, "512MiB": 512 * MiB, "512 mib": 512 * MiB, "1.5Gi": 1536 * MiB, "2g": 2 * GiB,
		"1G": 1e9, "512MB": 512e6, "129e6": 129e6, "64k": 64000, "100": 100, " 7B ": 7,
	} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"512m": "ambiguous", "512mb": "ambiguous", "1,024": "ambiguous", "-1Mi": "negative", "9e30": "too large",
		"12 parsecs": "unknown size unit", "": "not a number", "NaN": "not a number", "1e999": "too large",
	} {
		if _, err := ParseSize(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseSize(%q): %v; want %q", text, err, want)
		}
	}
}

func TestGoReadsEverySizeThatWeWrite(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		bytes := rapid.Int64Range(0, 1<<22).Draw(t, "count") << rapid.IntRange(0, 40).Draw(t, "shift")
		text := FormatSize(bytes)
		ours, err := ParseSize(text)
		if theirs, ok := policy.ParseMemoryLimit(text); err != nil || !ok || ours != bytes || theirs != bytes {
			t.Fatalf("%d is written %s, and read as %d (%v), by Go as %d", bytes, text, ours, err, theirs)
		}
	})
}

func TestDurationsRoundTrip(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		d := time.Duration(rapid.Int64Range(0, int64(200*time.Hour)).Draw(t, "nanoseconds"))
		if got, err := ParseDuration(d.String()); got != d || err != nil {
			t.Fatalf("%v is read as %v, %v", d, got, err)
		}
	})
}

func TestCPUs(t *testing.T) {
	for text, want := range map[string]float64{"1.5": 1.5, "500m": 0.5, "2": 2, "0": 0, "-1": 0, "2Gi": 0, "two": 0} {
		if got, err := ParseCPUs(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("ParseCPUs(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestASuffixGivesTheUnit(t *testing.T) {
	for text, want := range map[string]string{
		"1.5e3": "1500 ", "12ms": "0.012 seconds", "1m30s": "90 seconds", "2KiB": "2048 bytes", "5%": "0.05 share", "12k": "12000 ", "-3": "-3 ",
	} {
		if v, unit, err := Number.Parse(text); fmt.Sprint(v, " ", unit) != want || err != nil {
			t.Errorf("Parse(%q) = %v %v, %v; want %s", text, v, unit, err, want)
		}
	}
	for _, text := range []string{"NaN", "+Inf", "1,234", "5m", "3 apples"} {
		if v, _, err := Number.Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", text, v)
		}
	}
}

func TestAlignedValuesShareUnitAndPrecision(t *testing.T) {
	for _, c := range []struct {
		unit   Unit
		values []float64
		want   []string
	}{
		{Seconds, []float64{0.0012, 0.0135}, []string{"1.20 ms", "13.50 ms"}},
		{Seconds, []float64{0.98, 1.2}, []string{"980 ms", "1200 ms"}},
		{Bytes, []float64{0, 44 * MiB}, []string{"0.0 MiB", "44.0 MiB"}},
		{Share, []float64{0.125}, []string{"12.5%"}},
		{Number, []float64{0}, []string{"0"}},
	} {
		if got := c.unit.Align(c.values...); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestFormattedValuesReadBackToThreeDigits(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]Unit{Number, Bytes, Seconds, Share}).Draw(t, "unit")
		v := math.Pow(10, rapid.Float64Range(-8, 5).Draw(t, "power"))
		if unit == Bytes {
			v = math.Round(v * 1e11)
		}
		if got, _, err := unit.Parse(unit.Format(v)); err != nil || math.Abs(got/v-1) > 0.006 {
			t.Fatalf("%v is written %s, and read as %v, %v", v, unit.Format(v), got, err)
		}
	})
}

func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"512Mi", "1m30s", "500m", "1e308Ti", "-0", "5%", "9223372036854775807"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, unit := range []Unit{Number, Bytes, Seconds, Share} {
			if v, _, err := unit.Parse(text); err == nil && (math.IsNaN(v) || math.IsInf(v, 0) || unit == Bytes && v < 0) {
				t.Errorf("%q as %q is %v", text, unit, v)
			}
		}
		if d, err := ParseDuration(text); err == nil && d < 0 {
			t.Errorf("%q is the duration %v", text, d)
		}
		if cpus, err := ParseCPUs(text); err == nil && cpus <= 0 {
			t.Errorf("%q is %v CPUs", text, cpus)
		}
	})
}
