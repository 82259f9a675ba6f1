package gcmodel

import (
	"encoding/csv"
	"os"
	"strconv"
	"strings"
	"testing"
)

// A recorded run is a row that "go run ./bench/gcmodel -record" wrote.
type recorded struct {
	name, shape   string
	process       Process
	settings      Settings
	peak, between float64 // the RSS, and the bytes allocated from one cycle to the next
}

func recordedRuns(t *testing.T) []recorded {
	t.Helper()
	f, err := os.Open("testdata/runs.csv")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("got %d rows, %v", len(rows), err)
	}
	var runs []recorded
	for _, row := range rows[1:] {
		size := func(i int) float64 {
			n, err := strconv.ParseFloat(row[i], 64)
			if err != nil {
				t.Fatal(err)
			}
			return n * mib
		}
		runs = append(runs, recorded{
			name: strings.Join(row[:4], " "), shape: row[1], settings: Settings{size(2) / mib, size(3)},
			process: Process{Live: size(4), Roots: size(5), Globals: size(6), Stacks: size(7), Floating: size(8), Outside: size(9)},
			peak:    size(10), between: size(11),
		})
	}
	return runs
}

func TestPeakAgainstRecordedRuns(t *testing.T) {
	for _, r := range recordedRuns(t) {
		least, most := 0.9*r.peak, 1.25*r.peak
		if r.process.Thrashes(r.settings) {
			most = 1.3 * r.peak // the limiter's worst is allowed for, and is seldom reached under a limit
		}
		// The worst of many cycles decides the peak, and one that the kernel holds up can be far above Floating.
		switch r.shape {
		case "small":
			least = 0.4 * r.peak
		case "busy", "serial":
			least = 0.8 * r.peak
		}
		if got := r.process.Peak(r.settings); got < least || got > most {
			t.Errorf("%s: predicted %.1f MiB, measured %.1f", r.name, got/mib, r.peak/mib)
		}
	}
}

func TestWorkAgainstRecordedRuns(t *testing.T) {
	for _, r := range recordedRuns(t) {
		p := r.process
		if p.Thrashes(r.settings) || r.settings.Percent <= 10 { // the CPU limiter spares the collector much of it
			continue
		}
		if ratio := p.Work(r.settings) / (CycleWork(p.Live, p.Roots) / r.between); ratio < 0.6 || ratio > 1.4 {
			t.Errorf("%s: predicted %.2f times the measured work", r.name, ratio)
		}
	}
}

// A limit is said to thrash if, and only if, cycles came at least four times as often as at GOGC=100.
func TestThrashingAgainstRecordedRuns(t *testing.T) {
	runs := recordedRuns(t)
	usual := map[Process]float64{}
	for _, r := range runs {
		if r.settings == Defaults() {
			usual[r.process] = r.between
		}
	}
	for _, r := range runs {
		often := usual[r.process] / r.between
		if r.settings.Limit < off && r.process.Thrashes(r.settings) != (often >= 4) {
			t.Errorf("%s: cycles came %.1f times as often", r.name, often)
		}
	}
}
