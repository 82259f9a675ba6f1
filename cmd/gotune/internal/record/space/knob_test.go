package space

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/seeded"
)

func TestParseKnob(t *testing.T) {
	for text, want := range map[string]Knob{
		"GOGC=400,50,off":          {Kind: Integer, Values: []string{"400", "50", "off"}},
		"GOMEMLIMIT=512Mi,1G":      {Kind: Size, Values: []string{"512MiB", "1000000000B"}},
		"GOMAXPROCS=1,4096":        {Kind: Integer, Values: []string{"1", "4096"}},
		"BUF=4Ki, 64Ki":            {Kind: Size, Values: []string{"4Ki", "64Ki"}},
		"WAIT=0,5ms,1m":            {Kind: Duration, Values: []string{"0", "5ms", "1m"}},
		"F=0.5,1":                  {Kind: Real, Values: []string{"0.5", "1"}},
		"MODE=fast,2":              {Kind: Word, Values: []string{"fast", "2"}},
		"DIR=../a":                 {Kind: Word, Values: []string{"../a"}},
		`GODEBUG=a=1\,b=2,a=0`:     {Kind: Word, Values: []string{"a=1,b=2", "a=0"}},
		"N=-2..8":                  {Kind: Integer, Low: -2, High: 8},
		"F=0..1.0":                 {Kind: Real, High: 1},
		"BUF=1KiB..1MiB:log":       {Kind: Size, Low: KiB, High: MiB, Log: true},
		"WAIT=1ms..2s:log":         {Kind: Duration, Low: 0.001, High: 2, Log: true},
		"GOMEMLIMIT=64Mi..1Gi:log": {Kind: Size, Low: 64 * MiB, High: GiB, Log: true},
	} {
		want.Name, _, _ = strings.Cut(text, "=")
		if got, err := ParseKnob(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("ParseKnob(%q) = %#v, %v", text, got, err)
		}
	}
}

func TestABadKnobGetsACaretAndAHint(t *testing.T) {
	// The bar marks where the caret belongs.
	for marked, want := range map[string]string{
		"GOGC|": "no values", "|=1,2": "no name", "N=1,|,2": "missing", "N=1,2,|1": "twice", "N=|": "missing",
		"N=8..|2": "not above", "N=|0..8:log": "above zero", "N=1..8:|lin": "not a scale", "N=1,|2..8": "cannot hold a range",
		"N=1..|8Qi": "unknown unit", "N=1s..|8Mi": "not of one kind", "N=1..|": "missing", "N=1..|1e30": "too large",
		"GOGC=100,|200%": "not a usable GOGC", "GOGC=|OFF": "not a usable GOGC", "GOGC=|0..100": "not a usable GOGC", "GOGC=50..|off": "cannot bound",
		"GOMAXPROCS=|1.5": "would ignore", "GOMEMLIMIT=|512m": "ambiguous", "GOMEMLIMIT=|512": "under 1 MiB", "|{N}=1,2": "cannot name",
	} {
		text := strings.Replace(marked, "|", "", 1)
		_, err := ParseKnob(text)
		caret := "\n    " + strings.Repeat(" ", strings.Index(marked, "|")) + "^"
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasSuffix(err.Error(), caret) || len(hint.Steps(err)) == 0 {
			t.Errorf("%s: want %q and a hint, got %v", marked, want, err)
		}
	}
}

func checkRange(t interface{ Fatalf(string, ...any) }, k Knob) {
	previous := k.Low
	for i := range 41 {
		value := k.At(float64(i) / 40)
		n, ok := k.Number(value)
		if _, err := Normalize(k.Name, value); err != nil || !ok || n < previous-1e-9 || n > k.High+1e-9 {
			t.Fatalf("%v gives %q after %v (%v)", k, value, previous, err)
		}
		previous = n
	}
}

func TestARangeGivesRisingValuesWithinItsBounds(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		suffix := rapid.SampledFrom([]string{"", ".25", "KiB", "MB", "ms", "us"}).Draw(t, "suffix")
		low := rapid.IntRange(1, 5000).Draw(t, "low")
		high := low + rapid.IntRange(1, 100000).Draw(t, "width")
		k, err := Range("N", fmt.Sprint(low, suffix), fmt.Sprint(high, suffix), rapid.Bool().Draw(t, "log"))
		if err != nil {
			t.Fatal(err)
		}
		checkRange(t, k)
		if again, err := ParseKnob(k.String()); err != nil || !reflect.DeepEqual(again, k) {
			t.Fatalf("%v is read back as %#v, %v", k, again, err)
		}
	})
}

func TestEveryValueOfASmallRangeIsReached(t *testing.T) {
	for _, text := range []string{"N=1..8", "N=1..8:log", "N=8,1,4"} {
		k, _ := ParseKnob(text)
		var got []string
		for i := range 101 {
			got = append(got, k.At(float64(i)/100))
		}
		if got = slices.Compact(got); !slices.Equal(got, k.Choices(8)) || k.Choices(2) != nil {
			t.Errorf("%s gives %q and lists %q", text, got, k.Choices(8))
		}
	}
}

func TestChangesLeavesOutWhatTheBaselineHas(t *testing.T) {
	s := Space{{Name: GOMEMLIMIT, Kind: Size, Baseline: "1024MiB"}, {Name: GOGC, Kind: Integer}, {Name: "M", Kind: Word, Baseline: "a"}}
	if got := s.Changes(Settings{GOMEMLIMIT: "1GiB", GOGC: "100", "M": "b"}); !maps.Equal(got, Settings{GOGC: "100", "M": "b"}) {
		t.Errorf("changes = %v", got)
	}
	if got := s.Baseline(); !maps.Equal(got, Settings{GOMEMLIMIT: "1024MiB", "M": "a"}) {
		t.Errorf("baseline = %v", got)
	}
}

func TestValidate(t *testing.T) {
	var s Space
	for i := range MaxKnobs {
		s = append(s, Knob{Name: fmt.Sprint("K", i)})
	}
	if s.Validate() != nil || append(s, Knob{Name: "X"}).Validate() == nil || (Space{s[0], s[1], s[0]}).Validate() == nil {
		t.Error("only the space of 32 different knobs is valid")
	}
}

func FuzzParseKnob(f *testing.F) {
	for _, seed := range []string{"GOGC=50,off", "N=1..8:log", `A=x\,y,z`, "T=1ms..1s", "GOMEMLIMIT=1Mi..1G", "F=-1.5..1e3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		k, err := ParseKnob(text)
		switch {
		case err != nil && len(hint.Steps(err)) == 0:
			t.Errorf("%v has no hint", err)
		case err == nil && len(k.Values) == 0:
			checkRange(t, k)
		case err == nil && slices.Contains(k.Values, ""):
			t.Errorf("%q has an empty value", text)
		}
	})
}
