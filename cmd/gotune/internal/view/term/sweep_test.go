package term

import (
	"reflect"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/study/sweep"
)

func TestAWideTableComesInParts(t *testing.T) {
	wide := sweep.Table{Keys: 2, Rows: [][]string{{"A", "BB", "first", "second", "third"}, {"10", "x", "1", "2", "3"}}}
	for width, want := range map[int][][]string{
		0:  {{"  A    BB   first   second   third", "  10   x        1        2       3"}},
		30: {{"  A    BB   first   second", "  10   x        1        2"}, {"  A    BB   third", "  10   x        3"}},
	} {
		if got := (Screen{Width: width}).splitToFit(wide); !reflect.DeepEqual(got, want) {
			t.Errorf("in %d columns: got %q, want %q", width, got, want)
		}
	}
}
