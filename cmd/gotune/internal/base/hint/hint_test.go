package hint

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
)

func TestStepsSurviveWrapping(t *testing.T) {
	err := With(fmt.Errorf("outer: %w", Usage(With(fs.ErrNotExist, "first"))), "then %d", 2)
	if got := Steps(err); !slices.Equal(got, []string{"first", "then 2"}) {
		t.Errorf("steps = %q", got)
	}
	if !IsUsage(err) || !errors.Is(err, fs.ErrNotExist) || err.Error() != "outer: file does not exist" {
		t.Errorf("wrapping changed the error: %v", err)
	}
	if With(nil, "x") != nil || Usage(nil) != nil || IsUsage(fs.ErrNotExist) {
		t.Error("an error came from nowhere")
	}
}

func TestCaretCountsCharacters(t *testing.T) {
	if got, want := At(errors.New("bad"), "größe=x", len("größe=")).Error(), "bad\n    größe=x\n          ^"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{"tmie": "time", "RSS": "rss", "throtled": "throttled", "latency": ""} {
		if got := Nearest(word, []string{"time", "rss", "throttled"}); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestUnknown(t *testing.T) {
	for word, want := range map[string]string{
		"tmie": `there is no metric named "tmie"; did you mean time?`, "latency": `there is no metric named "latency"; use one of time, rss`,
	} {
		if got := OneLine(Unknown("metric", word, []string{"time", "rss"})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
