package fleet

import (
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// longestSince is the most time that is read: a day is the longest step of a grid.
const longestSince = 92 * 24 * time.Hour

// ParseSince reads how far to look back, as Prometheus writes a duration or as gotune's other flags do.
func ParseSince(text string) (time.Duration, error) {
	d, err := model.ParseDuration(text)
	since := time.Duration(d)
	if err != nil {
		since, err = space.ParseDuration(text)
	}
	switch {
	case err != nil:
		return 0, hint.With(fmt.Errorf("%q is not a length of time", text), "write it like 7d, 12h or 1d12h")
	case since < time.Second || since > longestSince:
		return 0, hint.With(errors.New("the time must be from a second to 92 days"), "7d takes in a weekly peak")
	}
	return since, nil
}
