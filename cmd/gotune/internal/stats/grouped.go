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

// Group puts pair i into groups[i]. A group's difference is the mean of its pairs. If robust is set,
// no pair counts as further from that than one robust standard deviation of all the pairs (Huber,
// "Robust estimation of a location parameter", 1964).
func (p Paired) Group(groups []int, robust bool) Grouped {
	members := map[int][]float64{}
	for i, d := range p.differences {
		members[groups[i]] = append(members[groups[i]], d)
	}
	reach := math.Inf(1)
	if deviation := robustDeviation(p.differences); robust && deviation > 0 {
		reach = deviation
	}
	g := Grouped{Paired: Paired{logs: p.logs}}
	for _, group := range slices.Sorted(maps.Keys(members)) {
		values := members[group]
		centre, variance := huber(values, reach)
		if g.differences = append(g.differences, centre); len(values) > 1 {
			g.within = append(g.within, variance)
		}
	}
	return g
}

// huber returns the point about which the values balance if none pulls by more than reach, and its variance.
func huber(values []float64, reach float64) (centre, variance float64) {
	const mostSteps, tolerance = 50, 1e-7
	n := float64(len(values))
	centre = Median(values)
	for range mostSteps {
		var pull, squares, near float64
		for _, v := range values {
			d := min(max(v-centre, -reach), reach)
			if pull, squares = pull+d, squares+d*d; d == v-centre {
				near++
			}
		}
		centre, variance = centre+pull/n, squares*n/(n-1)/math.Pow(max(near, 1), 2)
		if math.Abs(pull/n) < tolerance {
			break
		}
	}
	return centre, variance
}

// normalMAD makes a median absolute deviation a standard one.
const normalMAD = 1.4826

// robustDeviation returns the standard deviation that the values' median absolute deviation stands for.
func robustDeviation(values []float64) float64 {
	median, deviations := Median(values), make([]float64, len(values))
	for i, v := range values {
		deviations[i] = math.Abs(v - median)
	}
	return normalMAD * Median(deviations)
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
