package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

// idHelp ends the help of each command that takes an ID.
const idHelp = "\n\nAn ID can be cut short, and 'last' is the newest experiment."

// oneID checks the arguments of a command that takes one experiment.
func oneID(cmd *cobra.Command, args []string) error {
	switch len(args) {
	case 0:
		return hint.With(errors.New("no experiment is named"), "give an ID from 'gotune list', or use '%s last'", cmd.CommandPath())
	case 1:
		return nil
	}
	return fmt.Errorf("%s takes one experiment, not %s", cmd.Name(), shell.Line(nil, args))
}

// load returns a stored experiment. A wrong ID is the user's mistake.
func load(s *store.Store, ref string) (*record.Experiment, error) {
	e, err := s.Load(ref)
	return e, wrongID(err)
}

func wrongID(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return hint.Usage(err)
	}
	return err
}

// withExperiment runs f on a stored experiment, or on the part of stored advice that --workload names.
func withExperiment(cmd *cobra.Command, ref string, f func(*record.Experiment) error) error {
	return withStore(func(s *store.Store) error {
		e, err := load(s, ref)
		if err != nil {
			return err
		}
		workload, _ := cmd.Flags().GetString("workload") // empty for a command without the flag
		if e, err = e.OnlyWorkload(workload); err != nil {
			return err
		}
		return f(e)
	})
}

// completeID offers the stored experiments.
func completeID(_ *cobra.Command, _ []string, prefix string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	_ = withStore(func(s *store.Store) error { // a shell has nowhere to show an error
		entries, err := s.List()
		for _, e := range append([]record.Entry{{ID: store.Last, Title: "the newest"}}, entries...) {
			if strings.HasPrefix(e.ID, prefix) {
				ids = append(ids, cobra.CompletionWithDesc(e.ID, shell.Printable(strings.Join(strings.Fields(e.Title), " "))))
			}
		}
		return err
	})
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// withStore runs f on the user's store.
func withStore(f func(*store.Store) error) error {
	home, err := store.Home()
	if err != nil {
		return err
	}
	s, err := store.Open(home)
	if err != nil {
		return err
	}
	err = f(s)
	return cmp.Or(err, s.Close())
}
