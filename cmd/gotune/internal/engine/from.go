package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
)

// mostLeads is how many of an earlier experiment's settings a new one tries first. More would leave a search of
// twenty runs little of its own.
const mostLeads = 4

// StartFrom has a new experiment try the best settings of an earlier one first.
func StartFrom(e, earlier *record.Experiment, secrets *redact.Set) {
	isKnob := func(name string) bool {
		_, named := e.Plan.Knobs.Find(name)
		return named || len(e.Plan.Knobs) == 0 && slices.Contains(record.RuntimeKnobs, name)
	}
	var leads []space.Settings
	for _, settings := range earlier.Promising(mostLeads) {
		maps.DeleteFunc(settings, func(name, _ string) bool { return !isKnob(name) })
		if len(settings) > 0 {
			leads = append(leads, settings)
		}
	}
	if len(leads) == 0 {
		e.Warnings = append(e.Warnings,
			fmt.Sprintf("Experiment %s found nothing better than its baseline for these knobs, so the search starts afresh.", earlier.ID))
	}
	e.Plan.Start = append(e.Plan.Start, unmask(leads, e.Plan, secrets.Clone())...)
}

// unmask puts back the values that were stored without their secrets. Each becomes the plan's own value that is masked
// alike. If there is none, that knob is left at its baseline.
func unmask(leads []space.Settings, p record.Plan, secrets *redact.Set) []space.Settings {
	secrets.Learn(p)
	redact.Copy(secrets, p) // which notes what each masked text was
	leads = redact.Unmask(leads, secrets.Originals())
	for _, settings := range leads {
		maps.DeleteFunc(settings, func(_, value string) bool { return strings.Contains(value, redact.Mask) })
	}
	return leads
}
