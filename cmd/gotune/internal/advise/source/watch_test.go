package source

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/remote"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/series"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

const began = 1.8e9

// replay gives a watch one reading a second of a process that uses half a core, after change has had its way with each.
func replay(seconds int, change func(second int, values map[advice.Quantity]float64)) (advice.Observed, []string) {
	w := watch{processes: map[string]*watched{}, interval: time.Second}
	for i := range seconds + 1 {
		age := float64(1000 + i)
		values := map[advice.Quantity]float64{
			advice.CPU: age / 2, advice.Cycles: 3 * age, advice.Goal: 8e7, series.Started: began - 1000, series.GOGC: 100,
		}
		change(i, values)
		w.add(began+float64(i), []reading{{values: values}})
	}
	result := w.result()
	return result.Processes[0].Observed, result.Warnings
}

func TestALongWatchKeepsItsPeakInBoundedSpace(t *testing.T) {
	o, _ := replay(5000, func(second int, values map[advice.Quantity]float64) {
		switch second {
		case 1234:
			values[advice.Goal] = 9e8
		case 2000:
			delete(values, advice.CPU) // as after a NaN
		}
	})
	wantMeans(t, o, 0.003, map[advice.Quantity]float64{advice.CPU: 0.5, advice.Cycles: 3, advice.Goal: 8e7})
	if n := len(o.History); o.Metrics[advice.Goal].Peak != 9e8 || n > advice.MaxPoints || n < advice.MaxPoints/2 || o.Uptime != advice.Known(6000) {
		t.Errorf("%d points, a goal of %+v and an uptime of %v", n, o.Metrics[advice.Goal], o.Uptime)
	}
}

func TestAResetCounterBeginsANewRun(t *testing.T) {
	o, warnings := replay(60, func(second int, values map[advice.Quantity]float64) {
		if second >= 40 {
			values[advice.CPU], values[advice.Cycles], values[advice.Goal] = float64(second-40), 0, 4e6
		}
	})
	wantMeans(t, o, 1e-9, map[advice.Quantity]float64{advice.CPU: 0.5, advice.Cycles: 3, advice.Goal: 8e7})
	if o.Seconds != 39 || o.Container.Restarts != advice.Known(1) || len(warnings) != 1 {
		t.Errorf("%v s, %v", o.Seconds, warnings)
	}
}

func TestReplicasBehindOneAddressAreNotMixed(t *testing.T) {
	o, _ := replay(60, func(second int, values map[advice.Quantity]float64) {
		values[series.Started] -= float64(second % 2 * 500)
	})
	if o.Seconds != 0 {
		t.Errorf("%v s were taken for one process's", o.Seconds)
	}
}

func TestWhatSpoilsAWatchIsAGap(t *testing.T) {
	for want, change := range map[string]func(int, map[advice.Quantity]float64){
		"its own GOGC": func(second int, values map[advice.Quantity]float64) { values[series.GOGC] += float64(second) },
		"scrapes":      func(_ int, values map[advice.Quantity]float64) { values[advice.CPU] /= 250 },
	} {
		if o, _ := replay(60, change); len(o.Gaps) != 1 || !strings.Contains(o.Gaps[0].Text, want) {
			t.Errorf("got %+v, want %q", o.Gaps, want)
		}
	}
}

func TestTheFractionIsThatOfTheWatch(t *testing.T) {
	o, _ := replay(60, func(second int, values map[advice.Quantity]float64) { // 1% until the watch, and 20% since
		values[lastCycle] = began + float64(second)
		values[advice.GCFraction] = (10 + 0.2*float64(second)) / float64(1000+second)
	})
	wantMeans(t, o, 1e-6, map[advice.Quantity]float64{advice.GCFraction: 0.2})
}

func serve(t *testing.T, handler http.HandlerFunc) *remote.Server {
	t.Helper()
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	server, err := remote.New(s.URL+"/metrics", remote.Access{})
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func TestBadAnswersNameTheCauseAndTheNextStep(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for want, handler := range map[string]http.HandlerFunc{
		"401": status(401), "404": status(404), "422": status(422), "429": status(429), "503": status(503), "is empty": status(200),
		"a redirect to": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/metrics" {
				t.Error("the redirect was followed")
			}
			http.Redirect(w, r, "/login", http.StatusFound)
		},
		"cut off": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			_, _ = io.WriteString(w, "go_memstats_next_gc_bytes 8e6\n")
		},
		"the answer": func(w http.ResponseWriter, _ *http.Request) { // without end: too large, or on a busy machine too slow
			lines := strings.Repeat("a 1\n", 1<<16)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, lines)
			}
		},
	} {
		_, err := Watch(t.Context(), serve(t, handler), time.Hour, func(Progress) { t.Fatal("the watch went on") })
		if err == nil || !strings.Contains(err.Error(), want) || len(hint.Steps(err)) == 0 {
			t.Errorf("got %v, want %q with a hint", err, want)
		}
	}
}

func TestAWatchOutlivesAFailureAndAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var scrapes atomic.Int32
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		switch scrapes.Add(1) {
		case 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 4:
			interrupt()
		default:
			_, _ = io.WriteString(w, "go_memstats_next_gc_bytes 8e6\n")
		}
	})
	result, err := Watch(ctx, server, 2*time.Minute, func(Progress) {})
	if err != nil || len(result.Processes[0].Observed.History) != 1 {
		t.Fatal(result, err)
	}
	if text := strings.Join(result.Warnings, " "); !strings.Contains(text, "failed: 1") || !strings.Contains(text, "Only the first") {
		t.Error(text)
	}
}
