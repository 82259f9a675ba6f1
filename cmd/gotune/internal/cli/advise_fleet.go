package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/advise"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/fleet"
	"github.com/gotune/gotune/cmd/gotune/internal/advise/promapi"
	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
)

// defaultSince takes in a weekly peak.
const defaultSince = 7 * 24 * time.Hour

// fleetFlags holds the flags that are about a Prometheus.
type fleetFlags struct{ address, since, selector string }

func (f *fleetFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.address, "prometheus", "", "advise on every Go workload that the Prometheus at `URL` knows")
	flags.StringVar(&f.since, "since", "", "with --prometheus, look back for `TIME` (default 7d)")
	flags.StringVar(&f.selector, "selector", "", "with --prometheus, only the Go series that match `LABELS`")
	for _, name := range []string{"prometheus", "since", "selector"} {
		complete(cmd, name)
	}
}

// check refuses flags and arguments that are for the other kind of source.
func (f *fleetFlags) check(cmd *cobra.Command, args []string) error {
	if f.address == "" {
		if f.since != "" || f.selector != "" || cmd.Flags().Changed("prometheus") {
			return hint.Usage(hint.With(errors.New("--since and --selector are for a Prometheus, and none is named"), "add --prometheus URL"))
		}
		return nil
	}
	if len(args) > 0 {
		return hint.Usage(hint.With(errors.New("advise reads a Prometheus, or a URL or file, but not both"), "choose workloads with --selector"))
	}
	for _, name := range []string{"for", "cpu-profile", "cpu-used", "rss"} {
		if cmd.Flags().Changed(name) {
			return hint.Usage(hint.With(fmt.Errorf("--%s is for one process, not for a Prometheus", name), "leave it out"))
		}
	}
	return nil
}

// advise fills in r's source and workloads. What the user gives, such as --memory, holds for each
// whose metrics lack it.
func (f *fleetFlags) advise(cmd *cobra.Command, access *accessFlags, givenFlags *givenFlags, r *advice.Record) error {
	since := defaultSince
	if err := parseFlag("since", f.since, fleet.ParseSince, &since); err != nil {
		return hint.Usage(err)
	}
	selector, err := promapi.ParseSelector(f.selector)
	given, badGiven := givenFlags.parse()
	if err := cmp.Or(err, badGiven); err != nil {
		return hint.Usage(err)
	}
	server, err := access.open(cmd, f.address)
	if err != nil {
		return err
	}
	r.Source = advice.Source{Kind: advice.Prometheus, Address: server.Address(), Selector: selector.String(), Since: since.Seconds()}

	ctx, stop := interruptible(cmd)
	defer stop()
	meter := newMeter(cmd, stop)
	defer meter.Clear()
	client := promapi.New(server)
	wait := client.Wait
	var screen sync.Mutex // the fleet is read by several goroutines
	client.Wait = func(ctx context.Context, pause time.Duration, why error) error {
		screen.Lock()
		meter.Step(fmt.Sprintf("Trying again in %v: %v", pause.Round(time.Second), why))
		screen.Unlock()
		return wait(ctx, pause, why)
	}
	found, err := fleet.Read(ctx, client, fleet.Query{
		Selector: selector, Start: r.Created.Add(-since), End: r.Created,
		Progress: func(done, total int) {
			screen.Lock()
			defer screen.Unlock()
			meter.Reading(server.Address(), done, total)
		},
	})
	if ctx.Err() != nil {
		return exitStatus(exitInterrupt)
	} else if err != nil {
		return err
	}
	r.Warnings = append(r.Warnings, found.Warnings...)
	for _, w := range found.Workloads {
		warnings, err := given.fillIn(&w.Observed)
		if err != nil {
			return hint.Usage(fmt.Errorf("%s: %w", w.Name, err))
		}
		for _, text := range warnings {
			if text = "For some workloads, " + text; !slices.Contains(r.Warnings, text) {
				r.Warnings = append(r.Warnings, text)
			}
		}
		r.Workloads = append(r.Workloads, advise.Workload(w.Name, w.Observed, r.Growth))
	}
	return nil
}
