package fleet

// The queries and the join are tested against real servers, in /test/fleet.

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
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
