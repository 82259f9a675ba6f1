package trial

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// An Objective is the metric to improve.
type Objective struct {
	Metric   string `json:"metric"`
	Maximize bool   `json:"maximize,omitempty"`
}

// A Constraint bounds a metric from above, or from below if AtLeast is set.
type Constraint struct {
	Metric  string  `json:"metric"`
	AtLeast bool    `json:"at_least,omitempty"`
	Bound   float64 `json:"bound"`
	// Relative makes Bound a multiple of the baseline's value.
	Relative bool `json:"relative,omitempty"`
	// Unit is the unit that Bound was written in.
	Unit space.Unit `json:"unit,omitempty"`
	// Default marks the bound on real time that gotune adds to a goal of CPU time or memory.
	Default bool `json:"default,omitempty"`
}

var constraintForm = regexp.MustCompile(`^\s*(.*?)\s*(<=|>=)\s*(.*?)\s*$`)

// ParseConstraint reads NAME<=VALUE or NAME>=VALUE. A VALUE like 1.1x is relative to the baseline.
func ParseConstraint(text string) (Constraint, error) {
	m := constraintForm.FindStringSubmatchIndex(text)
	if m == nil || m[2] == m[3] {
		err := hint.At(errors.New("a constraint needs a metric, <= or >=, and a value"), text,
			strings.IndexAny(text, "<>="))
		return Constraint{}, hint.With(err, "write it in quotes, as in 'rss<=512MiB' or 'cpu<=1.1x'")
	}
	c := Constraint{Metric: text[m[2]:m[3]], AtLeast: text[m[4]] == '>'}
	value := text[m[6]:m[7]]
	var err error
	if factor, relative := strings.CutSuffix(value, "x"); relative {
		c.Relative = true
		if c.Bound, c.Unit, err = space.Number.Parse(factor); err != nil ||
			c.Unit != space.Number || c.Bound <= 0 {
			err = hint.With(fmt.Errorf("%q is not a multiple of the baseline", value), "write it like 1.1x")
		}
	} else {
		c.Bound, c.Unit, err = UnitOf(c.Metric).Parse(value)
	}
	if err != nil {
		return Constraint{}, hint.At(err, text, m[6])
	}
	return c, nil
}

// PerRun reports whether c must hold in every run, and not just on average. Memory kills by its
// peak.
func (c Constraint) PerRun() bool { return c.Metric == RSS && !c.AtLeast }

// Absolute returns c with a relative bound worked out from the baseline's value.
func (c Constraint) Absolute(baseline float64) Constraint {
	if c.Relative {
		c.Bound, c.Relative, c.Unit = c.Bound*baseline, false, UnitOf(c.Metric)
	}
	return c
}

// Holds reports whether value meets c. For a relative constraint, value is a ratio.
func (c Constraint) Holds(value float64) bool {
	if c.AtLeast {
		return value >= c.Bound
	}
	return value <= c.Bound
}

// String writes c for people, in a form that [ParseConstraint] reads to three digits.
func (c Constraint) String() string {
	op, bound := "<=", strings.ReplaceAll(c.Unit.Format(c.Bound), " ", "")
	if c.AtLeast {
		op = ">="
	}
	if c.Unit == space.Number {
		bound = strconv.FormatFloat(c.Bound, 'g', 6, 64)
	}
	if c.Relative {
		bound += "x"
	}
	return c.Metric + op + bound
}
