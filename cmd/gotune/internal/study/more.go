package study

import (
	"fmt"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
)

// More is what a user adds to a stored experiment. A nil field leaves that part of the plan as it is.
type More struct {
	Runs    *Amount[int]
	Confirm *int
	Budget  *Amount[time.Duration]
}

// An Amount is a new total, or if Extra is set, an addition to what has been used.
type Amount[T int | time.Duration] struct {
	Value T
	Extra bool
}

// AmountParser returns a parser for N or +N, where parse reads the N.
func AmountParser[T int | time.Duration](parse func(string) (T, error)) func(string) (*Amount[T], error) {
	return func(text string) (*Amount[T], error) {
		text, extra := strings.CutPrefix(text, "+")
		value, err := parse(text)
		return &Amount[T]{value, extra}, err
	}
}

// Total returns the new total, given how much has been used. For a nil amount that is the old one.
func (a *Amount[T]) Total(used, old T) T {
	switch {
	case a == nil:
		return old
	case a.Extra:
		return used + a.Value
	}
	return a.Value
}

func (a *Amount[T]) String() string {
	if a.Extra {
		return fmt.Sprint("+", a.Value)
	}
	return fmt.Sprint(a.Value)
}

// BudgetError says that e, which is called what, has too little left of a budget for work that takes need.
func BudgetError(what string, e *record.Experiment, budget, need time.Duration) error {
	err := fmt.Errorf("%s %s has used %s of its budget of %s", what, e.ID, e.Took().Round(time.Millisecond), budget)
	return hint.With(err, "add --budget +%s, or --budget 0 for no limit", need.Truncate(time.Second)+time.Second)
}
