package load

import (
	"encoding/json"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/gotune/gotune/cmd/gotune/internal/record/work"
)

// NoTally returns the tally of no requests.
func NoTally() *Tally { return newTally() }

type tallyJSON struct {
	Counts       Counts
	Elapsed      time.Duration
	Answers      map[string]int64
	Bytes        int64
	Encoded      bool
	Sizes        work.Sizes
	Causes       map[string]int64
	Latency, Lag *hdrhistogram.Snapshot
}

// MarshalJSON lets a generator in another process hand over all that it measured.
func (t *Tally) MarshalJSON() ([]byte, error) {
	return json.Marshal(tallyJSON{t.Counts, t.Elapsed, t.Answers, t.Bytes, t.Encoded, t.Sizes, t.causes, t.latency.Export(), t.lag.Export()})
}

// UnmarshalJSON is the inverse of [Tally.MarshalJSON].
func (t *Tally) UnmarshalJSON(data []byte) error {
	*t = *newTally()
	j := tallyJSON{Answers: t.Answers, Causes: t.causes, Latency: t.latency.Export(), Lag: t.lag.Export()}
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	t.Counts, t.Elapsed, t.Answers, t.Bytes, t.causes = j.Counts, j.Elapsed, j.Answers, j.Bytes, j.Causes
	t.Encoded, t.Sizes = j.Encoded, j.Sizes
	t.latency, t.lag = hdrhistogram.Import(j.Latency), hdrhistogram.Import(j.Lag)
	return nil
}
