package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/manifest"
	"github.com/gotune/gotune/cmd/gotune/internal/record/advice"
	"github.com/gotune/gotune/cmd/gotune/internal/view/export"
	"github.com/gotune/gotune/cmd/gotune/internal/view/report"
)

// editAdvised puts advice into the manifests of its workloads.
func (f *intoFlags) editAdvised(cmd *cobra.Command, r *advice.Record, name string) error {
	if len(r.Workloads) == 1 && !isFolder(f.path) {
		a, notes := export.AdviceAnswer(&r.Workloads[0])
		// A workload of a cluster goes by its own name, and never into another's manifest.
		if a.From.Kind == "" || name != "" || a.IsEmpty() || manifest.IsDockerfile(f.path) {
			printNotes(cmd, notes...)
			err := f.editOne(cmd, a, manifest.Choice{Name: name, Earlier: a.From, Program: a.From.Workload})
			if err == nil && !a.IsEmpty() {
				printNotes(cmd, predictionNote)
			}
			return err
		}
	} else if name != "" {
		return hint.Usage(hint.With(errors.New("--name is for one workload and one file"), "add --workload, and name its file with --into"))
	}
	folder, err := manifest.OpenFolder(f.path)
	if err != nil {
		return err
	}
	return f.editFleet(cmd, r, folder)
}

const predictionNote = "These settings are a prediction, not a measurement. After the rollout, 'gotune advise --verify' checks it."

// editFleet edits each workload that is to change and can be edited. It fails if one of them has a
// manifest that cannot be, or if none has a manifest.
func (f *intoFlags) editFleet(cmd *cobra.Command, r *advice.Record, folder *manifest.Folder) error {
	// Workloads that need no change count too: an edit of a manifest that they share would reach them.
	owners := map[manifest.Place][]string{}
	for i, w := range r.Workloads {
		a, _ := export.AdviceAnswer(&r.Workloads[i])
		if place, err := folder.Find(a.From); err == nil {
			owners[place] = append(owners[place], w.Name)
		}
	}
	var done, refused, missing []string
	for i, w := range r.Workloads {
		a, notes := export.AdviceAnswer(&r.Workloads[i])
		if a.IsEmpty() {
			continue
		}
		place, err := folder.Find(a.From)
		if errors.Is(err, manifest.ErrNoManifest) {
			missing = append(missing, w.Name)
			continue
		}
		var more []string
		if names := owners[place]; err == nil && len(names) > 1 {
			err = hint.With(fmt.Errorf("one manifest deploys %s", strings.Join(names, " and ")), "choose whose advice it gets with --workload")
		} else if err == nil {
			more, err = folder.Apply(place, a)
		}
		if err != nil {
			refused = append(refused, w.Name)
			printNotes(cmd, w.Name+": "+err.Error())
			for _, step := range hint.Steps(err) {
				printNotes(cmd, "hint: "+step)
			}
			continue
		}
		done = append(done, w.Name)
		printWarnings(cmd, append(notes, more...)...)
	}
	for i, before := range folder.Files {
		if after := folder.Edited[i]; !after.Equal(before) {
			if err := f.save(cmd, before, after); err != nil {
				return err
			}
		}
	}

	if len(missing) > 0 {
		printNotes(cmd, fmt.Sprintf("%s has no manifest for %s.", shell.Quote(f.path), strings.Join(missing, ", ")))
		for _, err := range folder.Skipped {
			printNotes(cmd, "Not searched: "+err.Error())
		}
	}
	if len(done) > 0 {
		printNotes(cmd, predictionNote)
	}
	switch advised := len(done) + len(refused) + len(missing); {
	case advised == 0:
		printNotes(cmd, "There is nothing to deploy: no workload is advised to change.")
	case len(refused) > 0 || len(done) == 0:
		return hint.With(fmt.Errorf("%d of the %s to change got no edit", advised-len(done), report.Count(advised, "workload")),
			"add --workload NAME and --format kubernetes in place of --into, for a patch")
	default:
		printNotes(cmd, fmt.Sprintf("The advice for %d of %s to change fits these manifests.", len(done), report.Count(advised, "workload")))
	}
	return nil
}
