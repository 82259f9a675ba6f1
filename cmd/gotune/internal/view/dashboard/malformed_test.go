package dashboard_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/testkit/sample"
)

// corrupt calls f once for each way to make one value within v wrong. Of a list, it takes the last and the fourth.
func corrupt(v any, path string, set func(any), f func(what string)) {
	wrong := []any{nil}
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			corrupt(v[key], path+"."+key, func(to any) { v[key] = to }, f)
		}
	case []any:
		for i := range v {
			if i == 3 || i == len(v)-1 {
				corrupt(v[i], fmt.Sprintf("%s[%d]", path, i), func(to any) { v[i] = to }, f)
			}
		}
	case float64:
		wrong = []any{0, -1, 9e18}
	case string:
		wrong = []any{""}
	}
	for _, to := range wrong {
		set(to)
		f(fmt.Sprint(path, " = ", to))
	}
	set(v)
}

// An upload is refused, or else every view of it works: none may panic, hang or fail.
func TestAnythingAcceptedCanBeShown(t *testing.T) {
	e := sample.Sized(2, 2)
	e.Runs[4].Settings = e.Outcome.Candidate.With(space.Settings{space.GOMAXPROCS: "1"}) // so that there is a heat map
	for i := range e.Runs {
		if gc := e.Runs[i].Result.GC; gc != nil {
			gc.Path = nil
		}
	}
	e.Outcome.Headroom = &record.Headroom{Live: 1 << 20, Most: 1 << 22, Limit: 1 << 24}
	showAll(t, e)

	sweep := sample.Sized(0, 2)
	sweep.Runs, sweep.Plan.Runs, sweep.Plan.Knobs = sweep.Runs[3:], 2, space.Space{{Name: space.GOGC, Kind: space.Integer, Values: []string{"", "400"}}}
	sweep.Outcome, sweep.Standing = &record.Outcome{Verdict: record.Passed}, record.Standing{}
	sweep.Plan.Sweep = &record.Sweep{
		Cells: []record.Cell{{Settings: space.Settings{}}, {Settings: space.Settings{space.GOGC: "400"}}}, Scale: space.GOGC, Gate: &record.Gate{Margin: 0.05},
	}
	for i := range sweep.Runs {
		sweep.Runs[i].Index, sweep.Runs[i].Stage = i, record.Swept
	}
	showAll(t, sweep)
	showAll(t, sample.Comparison(2))
}

func showAll(t *testing.T, e *record.Experiment) {
	s, accepted := newUserSite(t), 0
	paths := []string{"/e/last", one, one + "/export/kubernetes", one + "/export/csv", one + "/export/benchstat"}
	var part map[string]any
	if err := json.NewDecoder(strings.NewReader(body(t, e))).Decode(&part); err != nil {
		t.Fatal(err)
	}
	corrupt(part["experiment"], "", func(any) {}, func(what string) {
		defer func() {
			if p := recover(); p != nil {
				t.Errorf("%s: panic: %v\n%s", what, p, debug.Stack())
			}
		}()
		data, _ := json.Marshal(part)
		if s.call("PUT "+one, string(data)).Code != http.StatusOK {
			return
		}
		accepted++
		defer func() {
			if err := s.store.Remove(e.ID); err != nil {
				t.Error(err)
			}
		}()
		for _, path := range paths {
			if s.call("GET "+path, "").Code >= 500 {
				t.Errorf("%s: %s", what, s.log)
				s.log.Reset()
			}
		}
	})
	if accepted < 100 {
		t.Errorf("only %d were accepted", accepted)
	}
}
