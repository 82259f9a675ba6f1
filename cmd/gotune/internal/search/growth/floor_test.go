package growth

import (
	"math"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/internal/gcmodel"
)

func TestFloor(t *testing.T) {
	const mib = space.MiB
	none := math.Inf(1)
	for name, c := range map[string]struct {
		live  float64
		tuned gcmodel.Settings
		want  Floor
	}{
		"the tuned goal":            {20 * mib, gcmodel.Settings{Percent: 400, Limit: none}, Floor{100 * mib, 400, false}},
		"the smallest heap":         {1 * mib, gcmodel.Settings{Percent: 1000, Limit: none}, Floor{40 * mib, 1000, false}},
		"a large heap":              {1000 * mib, gcmodel.Settings{Percent: 250, Limit: none}, Floor{3500 * mib, 250, false}},
		"a limit decides":           {20 * mib, gcmodel.Settings{Percent: none, Limit: 112 * mib}, Floor{100 * mib, 2500, false}},
		"too much on another input": {200 * mib, gcmodel.Settings{Percent: 800, Limit: none}, Floor{1800 * mib, 277, true}},
	} {
		if got := NewFloor(gcmodel.Process{Live: c.live}, c.tuned); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
