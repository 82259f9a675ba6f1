package sweep

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
	"github.com/gotune/gotune/internal/policy"
)

const (
	// leastPoints leaves two beyond the law's three coefficients, to show whether it fits.
	leastPoints = 5
	// mostMisfit is how far a point may lie from the curve, beyond its own noise, for the law to describe it.
	mostMisfit = 0.1
)

// A Scaling is how throughput follows one knob while the others stand still.
type Scaling struct {
	Knob string `json:"knob"`
	// Others holds the values of the other knobs that vary.
	Others space.Settings `json:"others"`
	// Points are the cells that count, by their index, and At their values of the knob.
	Points []int     `json:"cells"`
	At     []float64 `json:"at"`
	// Law is nil where it would mean nothing.
	Law *stats.Law `json:"law"`
	// Knee is where throughput peaks, with its 95% interval. It is nil unless that was shown to be within the points.
	Knee *stats.Interval `json:"knee"`
	// Finding says what the law shows, or why there is none.
	Finding string `json:"finding"`
}

// isSpeed reports whether the objective is a time or a rate, which more processors can improve in proportion.
func isSpeed(e *record.Experiment) bool {
	switch o := e.Plan.Objective; {
	case o.Maximize:
		return e.Unit(o.Metric) != space.Share
	case e.Plan.Target.Service != nil:
		return o.Metric == trial.Time
	default:
		return o.Metric != trial.CPU && (e.Unit(o.Metric) == space.Seconds || e.Unit(o.Metric) == space.Number && e.Plan.Target.Defines(o.Metric))
	}
}

func countsProcessors(name string) bool { return name == space.GOMAXPROCS || name == trial.CPULimit }

// workers returns how much a cell can do at once, or 0 if the sweep does not vary that.
func workers(e *record.Experiment, settings space.Settings) float64 {
	name := e.Plan.Sweep.Scale
	if countsProcessors(name) {
		return Processors(e, settings)
	}
	k, _ := e.Plan.Knobs.Find(name)
	n, _ := k.Number(settings[name])
	return n
}

// scale returns a scaling for each combination of the other knobs.
func (a *Analysis) scale(e *record.Experiment) (all []Scaling) {
	k, found := e.Plan.Knobs.Find(e.Plan.Sweep.Scale)
	if !found || !isSpeed(e) {
		return nil
	}
	groups := map[string][]int{}
	for i, c := range a.Cells {
		others := with(Varying(e.Plan.Knobs, c.Settings), k.Name, "")
		if groups[others.Key()] == nil {
			all = append(all, Scaling{Knob: k.Name, Others: others, Points: []int{}, At: []float64{}})
		}
		groups[others.Key()] = append(groups[others.Key()], i)
	}
	for i := range all {
		a.fit(e, k, &all[i], groups[all[i].Others.Key()])
	}
	return all
}

func (a *Analysis) fit(e *record.Experiment, k space.Knob, s *Scaling, cells []int) {
	value := func(i int) float64 { n, _ := k.Number(a.Cells[i].Settings[k.Name]); return n }
	slices.SortStableFunc(cells, func(i, j int) int { return cmp.Compare(value(i), value(j)) })
	// Threads beyond the processors tell how the kernel shares them out, not how the program scales.
	cpus, beyond := math.Inf(1), 0
	for _, i := range cells {
		c := a.Cells[i]
		if countsProcessors(k.Name) {
			cpus = Processors(e, c.Settings.With(space.Settings{k.Name: "1000000"}))
		}
		switch n := value(i); {
		case n > math.Ceil(cpus):
			beyond++
		case n >= 1 && c.Status == trial.OK && !slices.Contains(s.At, n) && stats.AllPositive(record.Values(c.Good, e.Plan.Objective.Metric)):
			s.Points, s.At = append(s.Points, i), append(s.At, n)
		}
	}
	rounds := a.throughputs(e, s.Points)
	switch {
	case len(s.Points) < leastPoints && math.Ceil(cpus) < leastPoints && (beyond > 0 || k.Name == space.GOMAXPROCS):
		s.Finding = fmt.Sprintf("The Universal Scalability Law is not fitted: it needs %d values of %s that each have a processor to run on, and the CPUs here come to %.3g.", leastPoints, k.Name, cpus)
	case len(s.Points) < leastPoints:
		s.Finding = fmt.Sprintf("The Universal Scalability Law is not fitted: it needs %d usable values of %s, from 1 up, and there are %d.", leastPoints, k.Name, len(s.Points))
	case len(rounds) < leastRounds:
		s.Finding = fmt.Sprintf("The Universal Scalability Law is not fitted: it needs %d whole rounds.", leastRounds)
	default:
		s.describe(rounds)
	}
	if s.Law == nil {
		return
	}
	if beyond > 0 {
		s.Finding += fmt.Sprintf(" Values beyond the %.3g CPUs are left out.", cpus)
	}
	quota, _ := e.Limits()
	if own := policy.Tightest(float64(e.Host.CPUs), quota); !countsProcessors(k.Name) && slices.Max(s.At) > own {
		s.Finding += fmt.Sprintf(" The CPUs here come to %.3g, so if the work is computing, the curve is as much the machine's as the program's.", own)
	}
}

// throughputs returns those of the cells in each round that has them all.
func (a *Analysis) throughputs(e *record.Experiment, cells []int) (rounds [][]float64) {
	byRound := map[int][]float64{}
	for _, i := range cells {
		for _, r := range a.Cells[i].Good {
			v := r.Result.Metrics[e.Plan.Objective.Metric]
			if !e.Plan.Objective.Maximize {
				v = 1 / v
			}
			if byRound[r.Pair] = append(byRound[r.Pair], v); len(byRound[r.Pair]) == len(cells) && i == cells[len(cells)-1] {
				rounds = append(rounds, byRound[r.Pair])
			}
		}
	}
	return rounds
}

// column returns one point's values, without those of one round.
func column(rounds [][]float64, point, without int) (values []float64) {
	for r, round := range rounds {
		if r != without {
			values = append(values, round[point])
		}
	}
	return values
}

// describe fits the law to the points, and names a knee only where the rounds agree that throughput falls again.
func (s *Scaling) describe(rounds [][]float64) {
	fit := func(without int) stats.Law {
		centres := make([]float64, len(s.At))
		for i := range centres {
			centres[i] = stats.GeoMean(column(rounds, i, without))
		}
		return stats.FitLaw(s.At, centres)
	}
	law, first, last := fit(-1), s.At[0], s.At[len(s.At)-1]
	for i, n := range s.At {
		measured := stats.GeoMeanInterval(column(rounds, i, -1), errorRate)
		if x := law.At(n); !(x >= measured.Low/(1+mostMisfit) && x <= measured.High*(1+mostMisfit)) {
			s.Finding = fmt.Sprintf("The Universal Scalability Law does not describe these points: at %s=%g its best fit is %.0f%% off. No knee is named.",
				s.Knob, n, 100*math.Abs(x/measured.Estimate-1))
			return
		}
	}
	s.Law = &law
	s.Finding = fmt.Sprintf("The Universal Scalability Law fits, with contention %.3g and coherence %.3g. ", law.Contention, law.Coherence)

	// One over the peak stays finite where the peak does not.
	inverse := stats.Jackknife(len(rounds), errorRate, func(without int) float64 { return 1 / fit(without).Peak() })
	peak, top := law.Peak(), 0
	for i, n := range s.At {
		if law.At(n) > law.At(s.At[top]) {
			top = i
		}
	}
	// A curve that only levels off also fits best with a peak, so the fall must be there in the runs themselves.
	fall := stats.Pair(column(rounds, top, -1), column(rounds, len(s.At)-1, -1)).Ratio(errorRate)
	gain := law.At(min(max(peak, first), last)) / law.At(first)
	switch {
	case peak < last && fall.High < 1 && peak <= first:
		s.Knee = &stats.Interval{Estimate: first, Low: first, High: max(first, min(1/max(inverse.Low, 0), last))}
		s.Finding += fmt.Sprintf("The knee is at %s=%g or below: more only loses throughput.", s.Knob, first)
	case peak < last && fall.High < 1:
		s.Knee = &stats.Interval{Estimate: peak, Low: max(1/inverse.High, first), High: min(1/max(inverse.Low, 0), last)}
		s.Finding += fmt.Sprintf("The knee is at %s=%.1f (95%% interval %.1f to %.1f): throughput peaks there at %.1f times that of %g, and falls beyond.",
			s.Knob, peak, s.Knee.Low, s.Knee.High, gain, first)
	case peak < last:
		s.Finding += fmt.Sprintf("Throughput levels off from about %s=%.0f, at %.1f times that of %g; no fall beyond it was shown.", s.Knob, max(peak, first), gain, first)
	default:
		s.Finding += fmt.Sprintf("No knee shows up to %s=%g, where throughput is %.1f times that of %g.", s.Knob, last, gain, first)
	}
}

var parallelName = regexp.MustCompile(`(?i)workers|threads|procs|jobs|concurrency|parallel`)

// scaleKnob returns the knob that most likely says how much runs in parallel, or "" if none does.
func scaleKnob(knobs space.Space) string {
	var names []string
	for _, k := range knobs {
		if len(k.Values) > 1 && (k.Name == trial.CPULimit || k.Kind == space.Integer && parallelName.MatchString(k.Name)) {
			names = append(names, k.Name)
		}
	}
	switch {
	case slices.Contains(names, space.GOMAXPROCS):
		return space.GOMAXPROCS
	case len(names) == 0:
		return ""
	}
	return names[0]
}
