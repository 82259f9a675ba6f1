package term

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/trial"
	"github.com/gotune/gotune/cmd/gotune/internal/study"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

const barWidth = 16

// logInterval is the least time between two lines on the runs of a comparison, which may make thousands.
const logInterval = 5 * time.Second

// A Meter shows an experiment's progress: as one line that is redrawn in a terminal, and as a line for
// each run elsewhere. It draws only between runs, so it takes no CPU from one.
type Meter struct {
	screen Screen
	now    study.Progress
	drawn  bool
	// experiment is known from the first finished run on.
	experiment *record.Experiment
	// logged is when the last run began that has a line in the log of a comparison.
	logged time.Time
}

// NewMeter returns a Meter that writes to s.
func NewMeter(s Screen) *Meter { return &Meter{screen: s} }

// Step says what is being done before the first run.
func (m *Meter) Step(text string) {
	if m.screen.Width == 0 {
		fmt.Fprintln(m.screen, shell.Printable(text))
		return
	}
	m.draw(text)
}

// Say prints a message or a warning that stays on the screen.
func (m *Meter) Say(message study.Message) {
	m.Clear()
	if message.Warning {
		fmt.Fprintln(m.screen, m.screen.paint(yellow, m.screen.wrap("warning: "+message.Text)))
	} else {
		fmt.Fprintln(m.screen, m.screen.paint("", m.screen.wrap(message.Text)))
	}
}

// Progress shows the state before a run.
func (m *Meter) Progress(p study.Progress) {
	m.now = p
	if m.screen.Width > 0 {
		filled := barWidth * p.Done / max(p.Most, 1)
		m.draw(fmt.Sprintf("%s%s %s%s", strings.Repeat("█", filled), strings.Repeat("░", barWidth-filled), m.place(), m.outlook()))
	}
}

// RunFinished shows a finished run of e. A terminal keeps only the failures.
func (m *Meter) RunFinished(e *record.Experiment, r record.Run) {
	m.experiment = e
	var line string
	switch {
	case m.screen.Width > 0 && !r.Result.Status.Failed():
		return
	case r.Result.Status != trial.OK:
		line = report.FailureText(r.Result)
	default:
		line = figures(e, r.Result) + m.outlook()
	}
	name := report.Describe(m.now.Next) + report.On(e, r)
	if e.Plan.Study() == record.CompareStudy {
		if r.Succeeded() && r.Started.Sub(m.logged) < logInterval {
			return
		}
		name, m.logged = report.RunNames(e)(r), r.Started
	}
	m.Clear()
	fmt.Fprintln(m.screen, shell.Printable(fmt.Sprintf("%s %s: %s", m.place(), name, line)))
}

// figures returns the objective, the metrics that are bounded, and the RSS. Errors show only where there are some.
func figures(e *record.Experiment, r trial.Result) string {
	var parts []string
	for _, name := range append(e.Plan.Metrics(), trial.RSS) {
		value := r.Metrics[name]
		if part := name + " " + e.Unit(name).Format(value); !slices.Contains(parts, part) && (name != trial.Errors || value > 0 || len(parts) == 0) {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

func (m *Meter) place() string { return fmt.Sprintf("%s %d/%d", m.now.Stage, m.now.Done+1, m.now.Most) }

// outlook returns the time that is left and the best settings so far.
func (m *Meter) outlook() string {
	text := ""
	if left := m.now.Left; left > 0 {
		text = fmt.Sprintf(" | up to %s left", max(left.Round(time.Second), time.Second))
	}
	if best := m.now.Leader; best != nil {
		text += " | best: " + report.Describe(best.Settings)
		if len(best.Settings) > 0 && m.now.Compared && m.experiment != nil {
			if change, known := report.Expected(m.experiment, best); known {
				text += " (" + change.String() + "?)"
			}
		}
	}
	return text
}

// draw replaces the status line. A line that wrapped could not be erased, so it is cut short.
func (m *Meter) draw(text string) {
	fmt.Fprint(m.screen, "\r\x1b[K"+shell.Shorten(oneLine(text), max(m.screen.Width-1, 1)))
	m.drawn = true
}

// Clear erases the status line.
func (m *Meter) Clear() {
	if m.drawn {
		fmt.Fprint(m.screen, "\r\x1b[K")
		m.drawn = false
	}
}
