package chart

import (
	"math"
	"time"
)

// Time returns an axis between two times in Unix seconds, with ticks at round times in UTC.
func Time(first, last float64) Axis {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	a := Axis{Title: "UTC", low: first, high: max(last, first+1)}
	step := math.Ceil((a.high-a.low)/8/day) * day
	for _, round := range []float64{12 * hour, 6 * hour, 3 * hour, hour, 30 * minute, 10 * minute, 2 * minute, minute, 20, 10, 5, 1} {
		if (a.high-a.low)/round <= 8 {
			step = round
		}
	}
	for at := math.Ceil(a.low/step) * step; at <= a.high && len(a.Ticks) < 9; at += step {
		layout := "15:04"
		if math.Mod(at, day) == 0 {
			layout = "2 Jan"
		} else if step < minute {
			layout = "15:04:05"
		}
		a.Ticks = append(a.Ticks, Tick{At: a.Position(at), Label: time.Unix(int64(at), 0).UTC().Format(layout)})
	}
	return a.withoutOverlap()
}
