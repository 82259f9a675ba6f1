package space

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// kubeQuantity is the grammar of Kubernetes's resource.Quantity: a number, and an exponent or a suffix.
var kubeQuantity = regexp.MustCompile(`^\+?(\d+\.?\d*|\.\d+)(?:([eE][+-]?\d\d?)|([numkMGTPE]|[KMGTPE]i))?$`)

// kubeSuffixes holds the factor of each of a quantity's suffixes.
var kubeSuffixes = map[string]string{
	"": "1", "n": "1e-9", "u": "1e-6", "m": "1e-3",
	"k": "1e3", "M": "1e6", "G": "1e9", "T": "1e12", "P": "1e15", "E": "1e18",
	"Ki": "0x1p10", "Mi": "0x1p20", "Gi": "0x1p30", "Ti": "0x1p40", "Pi": "0x1p50", "Ei": "0x1p60",
}

// ParseKubernetes returns a manifest's quantity times scale, rounded up as Kubernetes does. An
// absent one is 0. The API server writes 1.2Gi as 1288490188800m, which is 1288490189 bytes.
func ParseKubernetes(v any, scale int64) (int64, error) {
	if v == nil {
		return 0, nil
	}
	text := strings.TrimSpace(fmt.Sprint(v))
	m := kubeQuantity.FindStringSubmatch(text)
	if m == nil {
		return 0, hint.With(fmt.Errorf("%q is not an amount that Kubernetes accepts", text),
			"write CPUs like 2 or 500m, and memory like 512Mi or 1G")
	}
	exact, _ := new(big.Rat).SetString(m[1] + m[2])
	factor, _ := new(big.Rat).SetString(kubeSuffixes[m[3]])
	exact.Mul(exact, factor).Mul(exact, big.NewRat(scale, 1))
	n := new(big.Int).Quo(exact.Num(), exact.Denom())
	if !exact.IsInt() {
		n.Add(n, big.NewInt(1))
	}
	if !n.IsInt64() {
		return 0, fmt.Errorf("%q is too large", text)
	}
	return n.Int64(), nil
}
