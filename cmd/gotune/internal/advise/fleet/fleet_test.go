package fleet

// The queries and the join are tested against real servers, in /test/fleet.

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

func TestGuessedOwners(t *testing.T) {
	for pod, want := range map[string]string{
		"api-7d9f8b6c54-x2x4z": "api", "log-agent-bq7lm": "log-agent", "db-12": "db", "backup-29012340-x2x4z": "backup",
		"redis-cache": "redis-cache", "web-server-bq7lm": "web-server",
	} {
		s := &scrape{place: object{name: pod}}
		if guessOwners([]*scrape{s}); s.owner.name != want {
			t.Errorf("%s belongs to %s, want %s", pod, s.owner.name, want)
		}
	}
}

func TestARelaysPodIsNotThePrograms(t *testing.T) {
	scrapes := []*scrape{
		{labels: promapi.Labels{"instance": "collector", "pod": "collector-0", "exported_instance": "a"}},
		{labels: promapi.Labels{"instance": "collector", "pod": "collector-0", "exported_instance": "b"}},
		{labels: promapi.Labels{"instance": "federation", "pod": "api-0", "exported_instance": "c"}},
		{labels: promapi.Labels{"instance": "federation", "pod": "api-1", "exported_instance": "d"}},
	}
	locate(scrapes)
	for i, want := range []string{"a", "b", "api-0", "api-1"} {
		if s := scrapes[i]; s.place.name != want || s.isPod != (i >= 2) {
			t.Errorf("%v is at %v", s.labels, s.place)
		}
	}
}

func TestQueriesStayShortAndMissNoPod(t *testing.T) {
	var objects []object
	for i := range 1000 {
		objects = append(objects, object{namespace: fmt.Sprint("team-", i/7), name: fmt.Sprint(strings.Repeat("a.b", i%80), "-", i)})
	}
	pods := 0
	for _, s := range (layout{"namespace", "pod"}).selectors(objects) {
		if pods += strings.Count(s[1].Value, "|") + 1; len(s.String()) > 7500 {
			t.Errorf("a selector has %d bytes", len(s.String()))
		}
	}
	if pods != len(objects) {
		t.Errorf("the selectors name %d pods", pods)
	}
}

func TestParseSince(t *testing.T) {
	for text, want := range map[string]time.Duration{"7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "1.5h": 90 * time.Minute, "0s": 0, "1y": 0, "-1d": 0} {
		if got, err := ParseSince(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
}

func TestAbsence(t *testing.T) {
	const hour, week = 3600, 7 * 24 * 3600
	r := reader{Query: Query{End: time.Unix(week, 0)}}
	for name, c := range map[string]struct {
		kind                 string
		first, last, seconds int64
		want                 float64
	}{
		"always running": {"Deployment", 2 * hour, week, week - hour, 0},
		"new":            {"Deployment", week, week, 600, 0},
		"stopped":        {"Deployment", 2 * hour, week / 2, week / 2, 1},
		"now and then":   {"CronJob", 0, week / 2, week / 4, 0.75},
	} {
		o := advice.Observed{
			Labels: map[string]string{advice.KindLabel: c.kind}, Seconds: float64(c.seconds), End: time.Unix(c.last, 0),
			History: []advice.Point{{At: float64(c.first)}},
		}
		if got := r.absence(o); got != c.want {
			t.Errorf("%s: got %g, want %g", name, got, c.want)
		}
	}
}
