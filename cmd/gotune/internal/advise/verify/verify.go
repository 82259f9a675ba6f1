// Package verify sets what a workload did after a rollout beside what advice predicted. It is pure.
package verify

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/policy"
)

// Caveat goes with every result.
const Caveat = "Before and after is weaker evidence than pairs: the traffic, the code or the machines may have changed too. 'gotune tune' measures in pairs."

// rssMargin is how far a peak may be over its prediction and still bear it out.
const rssMargin = 1.2

// A Result is the answer of "gotune advise --verify".
type Result struct {
	// ID is that of the advice.
	ID        string   `json:"id"`
	Workloads []Check  `json:"workloads"`
	Warnings  []string `json:"warnings"`
}

// A Check is what became of the advice for one workload.
type Check struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	// Summary gives the reason for the outcome.
	Summary  string    `json:"summary"`
	Settings []Setting `json:"settings"`

	Predicted *advice.Prediction `json:"predicted"`
	// Observed is nil unless the settings may be in force.
	Observed *After `json:"observed"`
	// Findings are the problems that it has now.
	Findings []advice.Finding `json:"findings"`
}

// An Outcome says how advice has fared.
type Outcome string

// The outcomes.
const (
	NotSeen     Outcome = "not-seen"     // the source no longer has the workload
	NotInForce  Outcome = "not-in-force" // a setting is not the advised one
	CannotTell  Outcome = "cannot-tell"  // the data is too little, or the load unlike
	AsPredicted Outcome = "as-predicted"
	Better      Outcome = "better-than-predicted"
	Worse       Outcome = "worse-than-predicted"
)

// A Setting is a variable, or the container's memory, as it was advised and as it is.
type Setting struct {
	Name    string `json:"name"`
	Advised string `json:"advised"`
	// Found is empty, and InForce nil, if the source does not tell.
	Found   string `json:"found"`
	InForce *bool  `json:"in_force"`
}

// MemorySetting is the name of the [Setting] for the container's memory limit.
const MemorySetting = "memory limit"

// After holds the same figures as a prediction, as they turned out.
type After struct {
	// CPU and Cycles are over those from before, at like load. Both are unknown if there was no like load.
	CPU    advice.Value `json:"cpu"`
	Cycles advice.Value `json:"cycles"`
	RSS    advice.Value `json:"rss"`
	// Load is the mean rate of allocation over that from before.
	Load     advice.Value `json:"load"`
	OOMKills advice.Value `json:"oom_kills"`
}

// Workload checks advice against what advise says of the workload now, which is nil if it is gone.
func Workload(advised advice.Workload, now *advice.Workload) Check {
	c := Check{Name: advised.Name, Predicted: advised.Predicted, Settings: []Setting{}, Findings: []advice.Finding{}}
	if now == nil {
		c.Outcome, c.Summary = NotSeen, "The source has no metrics of it now. It may have been renamed or stopped."
		return c
	}
	for _, f := range now.Findings {
		if f.Severity == advice.Problem {
			c.Findings = append(c.Findings, f)
		}
	}
	c.Settings = compareSettings(advised, now.Observed)
	var missing, untold []string
	for _, s := range c.Settings {
		if s.InForce == nil {
			untold = append(untold, s.Name)
		} else if !*s.InForce {
			missing = append(missing, fmt.Sprintf("%s is %s, not %s", s.Name, s.Found, s.Advised))
		}
	}
	if len(missing) > 0 {
		c.Outcome, c.Summary = NotInForce, "The advice is not in force: "+strings.Join(missing, "; ")+"."
		return c
	}
	c.Observed = measure(advised.Observed, now.Observed)
	c.Outcome, c.Summary = judge(advised.Predicted, *c.Observed, now)
	if len(untold) > 0 {
		c.Summary += " The metrics do not tell whether these are in force: " + strings.Join(untold, ", ") + "."
	}
	return c
}

func compareSettings(advised advice.Workload, now advice.Observed) (list []Setting) {
	add := func(name, text string, want float64, found advice.Value, format func(float64) string) {
		s := Setting{Name: name, Advised: text}
		if got, known := found.Get(); known {
			// A size may have been rounded on its way into a manifest.
			isSame := got == want || math.Abs(got/want-1) <= 0.01
			if s.InForce, s.Found = &isSame, "off"; !math.IsInf(got, 1) {
				s.Found = format(got)
			}
		}
		list = append(list, s)
	}
	number := func(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
	size := func(v float64) string { return space.FormatSize(int64(v)) }
	for _, name := range slices.Sorted(maps.Keys(advised.Settings)) {
		text := advised.Settings[name]
		want, err := strconv.ParseFloat(text, 64)
		if name == space.GOMEMLIMIT {
			bytes, _ := policy.ParseMemoryLimit(text)
			want, err = float64(bytes), nil
		}
		if text == "off" || err != nil {
			want = math.Inf(1)
		}
		switch name {
		case space.GOGC:
			add(name, text, want, now.GOGC, number)
		case space.GOMEMLIMIT:
			add(name, text, want, now.GOMEMLIMIT, size)
		case space.GOMAXPROCS:
			add(name, text, want, now.GOMAXPROCS, number)
		}
	}
	if want := float64(advised.Memory); want > 0 {
		add(MemorySetting, size(want), want, now.Container.MemoryLimit, size)
	}
	return list
}

// judge returns the outcome for settings that are not known to differ from the advised ones. Bad
// news counts on any data, and good news only on enough.
func judge(predicted *advice.Prediction, after After, now *advice.Workload) (Outcome, string) {
	if kills := after.OOMKills.Or(0); kills > 0 {
		return Worse, fmt.Sprintf("It has been killed for its memory under these settings (OOM kills: %g).", kills)
	}
	if gaps := now.Observed.Gaps; len(gaps) > 0 {
		return CannotTell, gaps[0].Text + " " + gaps[0].Collect
	}
	if predicted == nil {
		return CannotTell, "The advice predicted nothing to compare with."
	}
	if rss, want := after.RSS.Or(0), predicted.RSS.Or(math.Inf(1)); rss > rssMargin*want {
		return Worse, fmt.Sprintf("Its RSS reached %s, and %s was predicted.", space.Bytes.Format(rss), space.Bytes.Format(want))
	}
	if gaps := now.Gaps; now.Verdict == advice.TooLittle && len(gaps) > 0 {
		return CannotTell, gaps[0].Text + " " + gaps[0].Collect
	}
	cpu, known := after.CPU.Finite()
	switch load, hasLoad := after.Load.Finite(); {
	case !known && hasLoad && !isLike(load, 1):
		return CannotTell, fmt.Sprintf("Its load is %.2g times what it was, so its CPU cannot be compared. Verify again under a like load.", load)
	case !known || predicted.CPU == nil:
		return CannotTell, "There is too little of its CPU time, before or after, to compare. Verify again later, or from a source that has it."
	case cpu > predicted.CPU.High:
		return Worse, "At like load it takes more CPU than was predicted."
	case cpu < predicted.CPU.Low:
		return Better, "At like load it takes less CPU than was predicted."
	}
	return AsPredicted, "At like load its CPU is within the predicted interval."
}
