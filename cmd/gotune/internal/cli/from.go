package cli

import (
	"fmt"
	"slices"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

// leads is how many of an earlier experiment's settings a new one tries first. More would leave a search of
// twenty runs little of its own.
const leads = 4

// startFrom has the job try the best settings of its earlier experiment first.
func (j *job) startFrom(s *store.Store) error {
	earlier, err := load(s, j.from)
	if err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	j.from = earlier.ID // "last" will soon mean another
	tuned := func(name string) bool {
		_, named := j.plan.Knobs.Find(name)
		return named || len(j.plan.Knobs) == 0 && slices.Contains(record.RuntimeKnobs, name)
	}
	found := false
	for _, settings := range earlier.Promising(leads) {
		for name := range settings {
			if !tuned(name) {
				delete(settings, name)
			}
		}
		if len(settings) > 0 {
			j.plan.Start, found = append(j.plan.Start, settings), true
		}
	}
	if !found {
		j.warnings = append(j.warnings, fmt.Sprintf("Experiment %s found nothing better than its baseline for these knobs, so the search starts afresh.", earlier.ID))
	}
	return nil
}
