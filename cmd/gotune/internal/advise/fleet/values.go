package fleet

import (
	"math"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
)

// at returns the value of step i, or NaN if there is none. Every comparison with NaN is false.
func at(values promapi.Values, i int) float64 {
	if i < 0 || i >= len(values) {
		return math.NaN()
	}
	return values[i]
}

// higher returns the higher of two values, or the one that is not NaN.
func higher(a, b float64) float64 {
	if b > a || math.IsNaN(a) {
		return b
	}
	return a
}

// highest returns the highest value, or NaN if there is none.
func highest(values promapi.Values) float64 {
	most := math.NaN()
	for _, v := range values {
		most = higher(most, v)
	}
	return most
}

func sum(values promapi.Values) (total float64) {
	for _, v := range values {
		if !math.IsNaN(v) {
			total += v
		}
	}
	return total
}

// A mean is a weighted mean of the values that are not NaN.
type mean struct{ total, weight float64 }

func (m *mean) add(value, weight float64) {
	if !math.IsNaN(value) && weight > 0 {
		m.total, m.weight = m.total+value*weight, m.weight+weight
	}
}

func (m mean) get() (value float64, known bool) {
	if m.weight == 0 {
		return 0, false
	}
	return m.total / m.weight, true
}

// isNear reports whether two values are within a factor of each other.
func isNear(a, b, factor float64) bool { return a == b || a <= b*factor && b <= a*factor }
