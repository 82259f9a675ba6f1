// Package agent is gotune inside a pod. [Install] brings the binary into a volume, [Run] runs an
// [Order] with the local runner, and [ServeLoad] loads a service from a container of its own.
//
// The agent reports in its container's log, a line for each [Event]. The program's own output never
// gets there: the runner reads it through pipes. A line goes out before each trial too, so the log
// tells which one was running when the kernel killed the whole container.
package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
)

// Protocol changes whenever an agent would misread an order, or gotune its events. It stops the
// agents that are older than [CheckVersions], and builds that have no version.
const Protocol = 3

// OrderVariable holds a container's order, as JSON.
const OrderVariable = "GOTUNE_ORDER"

// An Order is the work of one container.
type Order struct {
	Protocol int `json:"protocol"`
	// Version is that of the gotune that gave the order.
	Version string `json:"version"`
	// Target is that of every trial that names no command of its own.
	Target trial.Target `json:"target"`
	// Each is set for the probe of an experiment with several inputs, which gets them all ready.
	Each *record.Each `json:"each,omitempty"`
	// Baseline, Limits and Timeout are for getting the target ready.
	Baseline space.Settings `json:"baseline,omitempty"`
	Limits   trial.Limits   `json:"limits,omitzero"`
	Timeout  time.Duration  `json:"timeout,omitempty"`
	// Unset names variables to take out of the environment, and Variables those whose values the
	// hello is to tell.
	Unset     []string     `json:"unset,omitempty"`
	Variables []string     `json:"variables,omitempty"`
	Trials    []trial.Spec `json:"trials,omitempty"`
	// Warmups is how often the first trial is run unreported before it counts.
	Warmups int `json:"warmups,omitempty"`
	// Socket is where a service's loader listens.
	Socket string `json:"socket,omitempty"`
	// Gaps are the texts whose secrets are masked, and Secrets is a file that says what each stands
	// for.
	Gaps    []string `json:"gaps,omitempty"`
	Secrets string   `json:"secrets,omitempty"`
}

// An Event is one thing that the agent has to report. One of its fields is set.
type Event struct {
	// Limits comes first, and again before each result, since a running pod can be resized.
	Limits *Limits `json:"limits,omitempty"`
	Hello  *Hello  `json:"hello,omitempty"`
	// Began comes before each trial, and Result after it.
	Began   time.Time     `json:"began,omitzero"`
	Result  *trial.Result `json:"result,omitempty"`
	Failure *Failure      `json:"failure,omitempty"`
}

// Limits are what the container's cgroup holds it to. Zero means that it shows no limit.
type Limits struct {
	Quota  float64 `json:"quota,omitempty"` // in CPUs
	Memory int64   `json:"memory,omitempty"`
	// QuotaUnsure says that there may be a quota that cannot be read.
	QuotaUnsure bool `json:"quota_unsure,omitempty"`
	// CPUs counts those that the container may run on.
	CPUs int `json:"cpus"`
}

// A Hello says that the target is ready to run, and what the container is like.
type Hello struct {
	Version   string         `json:"version"` // the agent's
	Host      record.Host    `json:"host"`
	Program   trial.Program  `json:"program"`
	Variables space.Settings `json:"variables,omitempty"`
	// Rate and Saturation are a service's.
	Rate       float64  `json:"rate,omitempty"`
	Saturation float64  `json:"saturation,omitempty"`
	Warnings   []string `json:"warnings,omitempty"`
	// Inputs has an entry for each one in the order.
	Inputs []Input `json:"inputs,omitempty"`
}

// An Input is what was found out about one of several.
type Input struct {
	Size       float64 `json:"size,omitempty"`
	Rate       float64 `json:"rate,omitempty"`
	Saturation float64 `json:"saturation,omitempty"`
}

// A Failure is an error of the agent's, with its hints.
type Failure struct {
	Text  string   `json:"text"`
	Steps []string `json:"steps,omitempty"`
	Usage bool     `json:"usage,omitempty"`
	// Passing says that another pod may well succeed.
	Passing bool `json:"passing,omitempty"`
}

// marker begins an event's line. Others can write to the log too: the runtime, if GODEBUG tells it
// to.
const marker = "gotune-agent: "

// Write writes e on a line of its own.
func (e Event) Write(w io.Writer) error {
	text, err := json.Marshal(e)
	if err == nil {
		_, err = fmt.Fprintf(w, "\n%s%s\n", marker, text)
	}
	return err
}

// ReadLog returns the events in a container's log, and its other lines. A kill may have cut the
// last event short.
func ReadLog(log []byte) (events []Event, other []string) {
	for line := range bytes.Lines(log) {
		var e Event
		if text, marked := bytes.CutPrefix(line, []byte(marker)); marked && json.Valid(text) {
			if err := decodeAll(text, &e); err != nil {
				e = Event{Failure: &Failure{Text: "gotune cannot read its agent's report: " + err.Error(), Steps: []string{rebuildHint}}}
			}
			events = append(events, e)
		} else if line = bytes.TrimSpace(line); !marked && len(line) > 0 {
			other = append(other, string(line))
		}
	}
	return events, other
}
