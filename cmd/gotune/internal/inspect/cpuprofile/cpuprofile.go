// Package cpuprofile reads the CPU profiles of two versions of a program, and finds the functions that grew.
package cpuprofile

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

const (
	// mostFunctions keeps the list to what a reader will look into.
	mostFunctions = 5
	// leastDeviations is how far beyond the sampling error a function must have grown. A profile has dozens of
	// functions, so two would let one through by chance in most lists.
	leastDeviations = 3
)

// Samples counts those that were taken in each function.
type Samples map[string]int64

// Add counts the samples of a profile in pprof's format.
func (s Samples) Add(data []byte) error {
	p, err := profile.ParseData(data)
	if err != nil {
		return err
	}
	for _, sample := range p.Sample {
		if len(sample.Value) > 0 {
			s[owner(sample)] += sample.Value[0]
		}
	}
	return nil
}

// owner returns the innermost function of a sample that is not the runtime's, so that allocating or copying counts
// for the code that asked for it. The runtime's own work, such as collecting, goes by its outermost function.
func owner(sample *profile.Sample) string {
	name := "unknown"
	for _, location := range sample.Location {
		for _, line := range location.Line {
			name = line.Function.Name
			if !strings.HasPrefix(name, "runtime.") && !strings.HasPrefix(name, "internal/") && strings.Contains(name, ".") {
				return name
			}
		}
	}
	return name
}

func (s Samples) total() (n float64) {
	for _, count := range s {
		n += float64(count)
	}
	return n
}

// Grown returns the functions that take more time after than before, the most first. ratio is the CPU time of the whole
// program, after over before. It is measured apart, since the machine's speed may differ between two profiles.
//
// A count of n samples has a variance of about n. With totals B and A, a function with b and a samples has grown if
//
//	ratio·a/A − b/B > 3·√(ratio²·a/A² + b/B²)
func Grown(before, after Samples, ratio float64) []record.FunctionTime {
	grown := []record.FunctionTime{}
	if before.total() == 0 || after.total() == 0 {
		return grown
	}
	oldSample, newSample := 1/before.total(), ratio/after.total()
	for name, count := range after {
		f := record.FunctionTime{Name: name, Old: float64(before[name]) * oldSample, New: float64(count) * newSample}
		if f.New-f.Old > leastDeviations*math.Sqrt(f.New*newSample+f.Old*oldSample) {
			grown = append(grown, f)
		}
	}
	slices.SortFunc(grown, func(a, b record.FunctionTime) int {
		return cmp.Or(cmp.Compare(b.New-b.Old, a.New-a.Old), cmp.Compare(a.Name, b.Name))
	})
	return grown[:min(len(grown), mostFunctions)]
}
