package simulate

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// A Surface is a real program, recorded on two cores over a grid of GOGC and GOMAXPROCS.
type Surface struct {
	CapMiB float64 `json:"rss_cap_mib"`
	Cells  []struct {
		GOGC, GOMAXPROCS int
		Seconds          float64
		RSSMiB           float64 `json:"rss_mib"`
		GCTrace          []string
	}
	// Noise holds the log residuals of the recording, in the order that they happened.
	Noise []float64
}

// ReadSurface reads a file that bench/search/record.py wrote.
func ReadSurface(path string) (*Surface, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var s Surface
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &s, nil
}

// Problem replays s, with its noise from the given share of the way through the recording.
func (s *Surface) Problem(start float64) *Problem {
	knobs := space.Space{
		{Name: space.GOGC, Kind: space.Integer, Baseline: "100"}, {Name: space.GOMAXPROCS, Kind: space.Integer, Baseline: "2"},
	}
	p := &Problem{Knobs: knobs, CPUs: 2, Cap: s.CapMiB * space.MiB, Best: math.Inf(1)}
	truths := map[string]Truth{}
	for _, c := range s.Cells {
		settings := space.Settings{}
		for i, n := range []int{c.GOGC, c.GOMAXPROCS} {
			value := strconv.Itoa(n)
			if settings[knobs[i].Name] = value; !slices.Contains(knobs[i].Values, value) {
				knobs[i].Values = append(knobs[i].Values, value)
			}
		}
		truths[settings.Key()] = Truth{c.Seconds, c.RSSMiB * space.MiB, summarize(c.GCTrace)}
		p.note(truths[settings.Key()])
	}
	p.Truth = func(settings space.Settings) Truth { return truths[settings.Key()] }
	p.Noise = func(run int) float64 { return s.Noise[(int(start*float64(len(s.Noise)))+run)%len(s.Noise)] }
	return p
}

// note takes one setting into the best and the worst.
func (p *Problem) note(t Truth) {
	if p.Worst = max(p.Worst, t.Seconds); t.RSS <= p.Cap {
		p.Best = min(p.Best, t.Seconds)
	}
}
