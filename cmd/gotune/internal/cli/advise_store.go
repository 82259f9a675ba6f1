package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
)

// keepAdvice stores r, gives it its ID, and sends it to the server, if there is one. The advice is
// worth printing even if none of that works, so a failure is a warning.
func keepAdvice(cmd *cobra.Command, r *advice.Record, project string, server *upload.Client) {
	err := withStore(func(s *store.Store) error {
		claim, err := s.New()
		if err != nil {
			return err
		}
		e := record.FromAdvice(r)
		e.ID, e.Plan.Project = claim.ID(), project
		e.Host.Name, _ = os.Hostname() // only an upload's page shows it
		if err := cmp.Or(claim.Save(e), claim.Release()); err != nil {
			return err
		}
		if r.ID = e.ID; server == nil {
			return nil
		}
		if err := s.QueueUpload(r.ID, server.Server); err != nil {
			return err
		}
		return hint.With(server.Send(cmd.Context(), s, r.ID), "send it later with 'gotune upload'")
	})
	switch {
	case err != nil && r.ID == "":
		r.Warnings = append(r.Warnings, "The advice is not stored, so it cannot be exported or verified: "+hint.OneLine(err)+".")
	case err != nil:
		printWarnings(cmd, hint.OneLine(err))
	}
}

// addWorkloadFlag has [withExperiment] narrow stored advice to one workload.
func addWorkloadFlag(cmd *cobra.Command) {
	cmd.Flags().String("workload", "", "of advice for a fleet, only the workload `NAME`")
	complete(cmd, "workload")
}
