package space

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// A Unit says what a number measures.
type Unit string

// The units. Sizes are held in bytes, durations in seconds, and shares as fractions of one.
const (
	Number  Unit = ""
	Bytes   Unit = "bytes"
	Seconds Unit = "seconds"
	Share   Unit = "share"
)

// Binary sizes, in bytes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
	TiB = 1 << 40
)

var quantity = regexp.MustCompile(`^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)[ \x{a0}\x{202f}]*(.*)$`)

// sizeSuffixes holds the spellings of Go, Kubernetes and Docker that mean one thing only.
// Docker reads g and k as binary, and Kubernetes has no g; M and G are decimal, as in Kubernetes.
var sizeSuffixes = map[string]float64{
	"": 1, "B": 1, "b": 1,
	"k": 1e3, "K": 1e3, "kB": 1e3, "KB": 1e3, "M": 1e6, "MB": 1e6, "G": 1e9, "GB": 1e9, "T": 1e12, "TB": 1e12,
	"g": GiB,
}

var binaryPrefixes = map[string]float64{"ki": KiB, "mi": MiB, "gi": GiB, "ti": TiB}

// splitQuantity splits a quantity into its finite number and its suffix.
func splitQuantity(text string) (float64, string, error) {
	text = strings.TrimSpace(text)
	// The search reads every candidate's GOGC and GOMAXPROCS at each step, and the expression is
	// slow.
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return float64(n), "", nil
	}
	m := quantity.FindStringSubmatch(text)
	if m == nil {
		return 0, "", fmt.Errorf("%q is not a number", text)
	}
	if len(m[2]) > 1 && m[2][0] == ',' && m[2][1] >= '0' && m[2][1] <= '9' {
		return 0, "", hint.With(fmt.Errorf("%q is %w: the comma may mark thousands or decimals", text, ErrAmbiguous),
			"write the number without a comma, as in 1234 or 1.234")
	}
	v, err := strconv.ParseFloat(m[1], 64)
	if err != nil {
		return 0, "", fmt.Errorf("%q is too large", text)
	}
	return v, m[2], nil
}

// ErrAmbiguous is in the error for a number or a unit that can be read in several ways.
var ErrAmbiguous = errors.New("ambiguous")

// ParseSize reads a size as Go, Kubernetes or Docker write it. A bare number is in bytes.
func ParseSize(text string) (int64, error) {
	v, suffix, err := splitQuantity(text)
	if err != nil {
		return 0, hint.With(err, "write a size like 512MiB or 1.5Gi")
	}
	lower := strings.ToLower(suffix)
	scale, ok := sizeSuffixes[suffix]
	if !ok {
		scale, ok = binaryPrefixes[strings.TrimSuffix(lower, "b")]
	}
	switch {
	case suffix == "m":
		return 0, hint.With(fmt.Errorf("%q is %w: mebibytes to Docker, thousandths of a byte to Kubernetes", text, ErrAmbiguous),
			"write %vMi", v)
	case !ok && (lower == "kb" || lower == "mb" || lower == "gb" || lower == "tb"):
		prefix := strings.ToUpper(lower[:1])
		return 0, hint.With(fmt.Errorf("%q is %w: it may be binary or decimal", text, ErrAmbiguous),
			"write %v%siB or %v%sB", v, prefix, v, prefix)
	case !ok:
		return 0, hint.With(fmt.Errorf("%q has the unknown size unit %q", text, suffix),
			"use B, KiB, MiB, GiB, TiB, or kB, MB, GB, TB")
	case v < 0:
		return 0, fmt.Errorf("the size %q is negative", text)
	case v*scale >= math.MaxInt64:
		return 0, fmt.Errorf("the size %q is too large", text)
	}
	if exact, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), "B"), 10, 64); err == nil {
		return exact, nil // a float64 would drop the last digits of a very large count
	}
	return int64(math.Round(v * scale)), nil
}

// FormatSize writes a size exactly, in the form that GOMEMLIMIT accepts.
func FormatSize(bytes int64) string {
	suffixes := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for len(suffixes) > 1 && bytes != 0 && bytes%1024 == 0 {
		bytes, suffixes = bytes/1024, suffixes[1:]
	}
	return strconv.FormatInt(bytes, 10) + suffixes[0]
}

// ParseCount reads a whole number from 0.
func ParseCount(text string) (int, error) {
	v, unit, err := Number.Parse(text)
	switch {
	case errors.Is(err, ErrAmbiguous) && strings.Contains(text, ","):
		return 0, err
	case err != nil || unit != Number || v != math.Trunc(v) || math.Abs(v) > math.MaxInt32:
		return 0, hint.With(fmt.Errorf("%q is not a whole number", text), "give a count, such as 20")
	case v < 0:
		return 0, hint.With(fmt.Errorf("%s is out of range", text), "give a count of 0 or more")
	}
	return int(v), nil
}

// ParseCPUs reads a positive number of CPUs, such as 1.5 or Kubernetes's 500m.
func ParseCPUs(text string) (float64, error) {
	v, suffix, err := splitQuantity(text)
	if suffix == "m" {
		v, suffix = v/1000, ""
	}
	if err != nil || suffix != "" || v <= 0 {
		return 0, hint.With(fmt.Errorf("%q is not a number of CPUs", text), "write it like 2, 1.5 or 500m")
	}
	return v, nil
}

// ParseSeconds reads a duration such as 250ms or 1m30s. A bare number is in seconds.
func ParseSeconds(text string) (float64, error) {
	v, suffix, err := splitQuantity(text)
	if err != nil {
		return 0, hint.With(err, "write a duration like 250ms, 30s or 5m")
	}
	perSecond := map[string]float64{"": 1, "s": 1, "ms": 1e3, "us": 1e6, "µs": 1e6, "μs": 1e6, "ns": 1e9}
	if n, ok := perSecond[suffix]; ok {
		return v / n, nil
	}
	d, err := time.ParseDuration(strings.ReplaceAll(strings.TrimSpace(text), " ", ""))
	if err != nil {
		return 0, hint.With(fmt.Errorf("%q is not a duration", text),
			"use ns, us, ms, s, m or h, as in 250ms or 1m30s")
	}
	return d.Seconds(), nil
}

// ParseDuration is [ParseSeconds] for a span of real time, which cannot be negative.
func ParseDuration(text string) (time.Duration, error) {
	s, err := ParseSeconds(text)
	if err != nil {
		return 0, err
	}
	if s < 0 || s >= math.MaxInt64/1e9 {
		return 0, hint.With(fmt.Errorf("the duration %q is out of range", text),
			"write a duration like 250ms, 30s or 5m")
	}
	return time.Duration(math.Round(s * 1e9)), nil
}

// Parse reads a finite value of unit u. For [Number], a suffix decides the unit, which is returned.
func (u Unit) Parse(text string) (float64, Unit, error) {
	switch u {
	case Bytes:
		n, err := ParseSize(text)
		return float64(n), u, err
	case Seconds:
		s, err := ParseSeconds(text)
		return s, u, err
	}
	v, suffix, err := splitQuantity(text)
	switch {
	case err != nil || suffix == "":
		return v, u, err
	case suffix == "%":
		return v / 100, Share, nil
	case u == Share:
		return 0, u, hint.With(fmt.Errorf("%q is not a share", text), "write it like 0.01 or 1%%")
	case suffix == "m":
		return 0, u, hint.With(fmt.Errorf("%q is %w: m may mean minutes, thousandths or mebibytes", text, ErrAmbiguous),
			"write %vm0s, %v or %vMiB", v, v/1000, v)
	}
	if s, err := ParseSeconds(text); err == nil {
		return s, Seconds, nil
	}
	if n, err := ParseSize(text); err == nil {
		// 12k or 3M may as well count requests as bytes.
		if len(suffix) == 1 && strings.ContainsAny(suffix, "kKMGT") {
			return v * sizeSuffixes[suffix], Number, nil
		}
		return float64(n), Bytes, nil
	}
	return 0, u, hint.With(fmt.Errorf("%q has the unknown unit %q", text, suffix),
		"use a bare number, a duration like 12ms, a size like 64MiB or a share like 5%%")
}

// Format writes v for people, to three significant digits.
func (u Unit) Format(v float64) string { return u.Align(v)[0] }

// Signed writes a difference with its sign and one decimal. One that rounds to zero has no sign.
func Signed(difference float64) string {
	if math.Abs(difference) < 0.05 {
		return "0.0"
	}
	return fmt.Sprintf("%+.1f", difference)
}

// Align writes values for people in one unit and precision, so that they compare at a glance.
func (u Unit) Align(values ...float64) []string {
	least := math.Inf(1)
	for _, v := range values {
		if v != 0 {
			least = min(least, math.Abs(v))
		}
	}
	scale, suffix := u.scale(least)
	decimals := 0
	if !math.IsInf(least, 1) {
		decimals = min(max(2-int(math.Floor(math.Log10(least/scale*1.0005))), 0), 12)
	}
	if suffix == " B" {
		decimals = 0
	}
	texts := make([]string, len(values))
	for i, v := range values {
		if math.Round(v/scale*math.Pow10(decimals)) == 0 {
			v = 0 // with no minus sign
		}
		texts[i] = strconv.FormatFloat(v/scale, 'f', decimals, 64) + suffix
	}
	return texts
}

// scale returns the largest multiple of u that v is at least one of.
func (u Unit) scale(v float64) (float64, string) {
	type step struct {
		size   float64
		suffix string
	}
	steps := map[Unit][]step{
		Number:  {{1, ""}},
		Share:   {{0.01, "%"}},
		Bytes:   {{TiB, " TiB"}, {GiB, " GiB"}, {MiB, " MiB"}, {KiB, " KiB"}, {1, " B"}},
		Seconds: {{1, " s"}, {1e-3, " ms"}, {1e-6, " µs"}, {1e-9, " ns"}},
	}[u]
	if math.IsInf(v, 1) {
		v = 1
	}
	last := step{1, ""}
	for _, last = range steps {
		if v >= last.size {
			break
		}
	}
	return last.size, last.suffix
}
