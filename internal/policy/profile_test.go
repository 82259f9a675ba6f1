package policy

import (
	"testing"

	"github.com/gotune/gotune/internal/gcmodel"
)

func TestMostLive(t *testing.T) {
	thrashes := int64(gcmodel.Process{}.MostLive(400 * mebibyte))
	for _, test := range []struct {
		limit      string
		live, want int64
	}{
		{"400MiB", 0, thrashes},
		{"400MiB", 250 * mebibyte, thrashes},
		{"400MiB", 100 * mebibyte, 154 * mebibyte},
		{"400MiB", 320 * mebibyte, 353 * mebibyte}, // it was proved past that point
		{"off", 250 * mebibyte, 379 * mebibyte},
		{"off", 0, 0},
	} {
		p := Profile{Settings: map[string]string{"GOMEMLIMIT": test.limit}, Proved: Conditions{LiveHeap: test.live}}
		if got := p.MostLive(); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
