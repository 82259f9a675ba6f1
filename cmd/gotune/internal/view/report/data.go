package report

import (
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/stats"
)

// versusData is the JSON form of a comparison's report.
type versusData struct {
	ID       string              `json:"id"`
	Verdict  record.Verdict      `json:"verdict"`
	Ratio    *stats.Interval     `json:"ratio"`
	Cases    []record.CaseResult `json:"cases"`
	Warnings []string            `json:"warnings"`

	State     record.State    `json:"state"`
	Summary   string          `json:"summary"`
	Old       record.Side     `json:"old"`
	New       record.Side     `json:"new"`
	Objective trial.Objective `json:"objective"`
	Metric    string          `json:"metric"`
	Margin    float64         `json:"margin"`
	// Regression says that the gate fails, and SecondsNeeded how much longer an inconclusive comparison would take.
	Regression    bool                   `json:"regression"`
	SecondsNeeded float64                `json:"seconds_needed,omitempty"`
	Method        []string               `json:"method,omitempty"`
	Profiles      []record.ProfileGrowth `json:"profiles,omitempty"`
	Failures      []Failure              `json:"failures,omitempty"`
	Seed          uint64                 `json:"seed"`
	Experiment    *record.Experiment     `json:"experiment,omitempty"`
}

// Data returns the report as the value to write in JSON. If e is not nil, that has the whole experiment too.
func (r *Report) Data(e *record.Experiment) any {
	v := r.Versus
	if v == nil {
		return struct {
			*Report
			Experiment *record.Experiment `json:"experiment,omitempty"`
		}{r, e}
	}
	before, after := v.Old, v.New
	before.Builds, after.Builds = nil, nil // their files are gone by the time that anyone reads this
	return versusData{
		ID: r.ID, Verdict: r.Verdict, Ratio: r.Ratio, Cases: v.Cases, Warnings: r.Warnings,
		State: r.State, Summary: r.Summary, Old: before, New: after, Objective: r.Objective, Metric: v.Metric, Margin: v.Margin,
		Regression: r.State == record.Finished && v.FailsGate(v.Gate), SecondsNeeded: v.Needed.Seconds(), Method: v.Method,
		Profiles: v.Growths, Failures: r.Failures, Seed: r.Seed, Experiment: e,
	}
}
