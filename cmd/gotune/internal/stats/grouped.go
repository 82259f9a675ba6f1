package stats

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Grouped holds one difference for each group of pairs. The pairs of a group may share an error of
// their own, as those of one code layout do, and the interval then includes that. Student's t over
// the groups stays valid when their sizes or their noise differ, at error rates up to 8% (Ibragimov
// and Müller, "t-statistic based correlation and heterogeneity robust inference", 2010).
type Grouped struct {
	Paired
	// within holds, for each group of several pairs, an estimate of its variance if no error were shared.
	within []float64
}

// Group puts pair i into groups[i]. A group's difference is the mean of its pairs, or if trim is
// set, of their middle half.
func (p Paired) Group(groups []int, trim bool) Grouped {
	members := map[int][]float64{}
	for i, d := range p.differences {
		members[groups[i]] = append(members[groups[i]], d)
	}
	g := Grouped{Paired: Paired{logs: p.logs}}
	for _, group := range slices.Sorted(maps.Keys(members)) {
		values, cut := members[group], 0
		n := len(values)
		if trim {
			slices.Sort(values)
			cut = (n + 1) / 4
		}
		kept := values[cut : n-cut]
		g.differences = append(g.differences, stat.Mean(kept, nil))
		if len(kept) < 2 {
			continue
		}
		// Yuen's variance of a trimmed mean (Biometrika, 1974) comes from the winsorized values.
		for i, v := range values {
			if cut > 0 {
				values[i] = min(max(v, kept[0]), kept[len(kept)-1])
			}
		}
		g.within = append(g.within, stat.Variance(values, nil)*float64(n-1)/float64(len(kept)*(len(kept)-1)))
	}
	return g
}

// Len returns the number of differences.
func (p Paired) Len() int { return len(p.differences) }

// StdErr returns the standard error of the mean difference, from two or more.
func (p Paired) StdErr() float64 { return p.Deviation() / math.Sqrt(float64(p.Len())) }

// TimesFor returns how many times as many pairs, in at most so many groups, would show a difference of
// that size four times in five. It is infinite if the groups differ too much for any number to do so.
func (g Grouped) TimesFor(difference, level float64, groups int) float64 {
	t := distuv.StudentsT{Sigma: 1, Nu: float64(groups - 1)}
	wanted := math.Pow(difference/(t.Quantile(1-level/2)+t.Quantile(0.8)), 2)
	variance, shared := g.StdErr()*g.StdErr(), 0.0
	if len(g.within) == g.Len() {
		// Chance alone often leaves some variance unexplained, so only a clear excess counts.
		if noise := stat.Mean(g.within, nil) / float64(g.Len()); variance > 2*noise {
			shared = variance - noise
		}
	}
	if shared >= wanted {
		return math.Inf(1)
	}
	return (variance - shared) / (wanted - shared)
}

// Disagree reports whether the mean differences of two sets of pairs are shown to lie more than
// slack apart, at the two-sided error rate level. The test is Welch's, with the degrees of freedom of
// the smaller set: his own formula errs too often where that has only two or three pairs.
func Disagree(a, b Paired, slack, level float64) bool {
	if a.Len() < 2 || b.Len() < 2 {
		return false
	}
	gap := math.Abs(stat.Mean(a.differences, nil)-stat.Mean(b.differences, nil)) - slack
	t := distuv.StudentsT{Sigma: 1, Nu: float64(min(a.Len(), b.Len()) - 1)}
	return gap > 0 && t.Survival(gap/math.Hypot(a.StdErr(), b.StdErr())) < level/2
}
