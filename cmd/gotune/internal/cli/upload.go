package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
)

func init() { register(newUpload) }

func newUpload() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upload [ID...]",
		Short: "Send experiments to a server, or what earlier uploads left unsent",
		Long: `Upload sends stored experiments to a 'gotune serve'. With no ID it sends what
'tune --server' could not. Sending anything twice is harmless. The server's token
is read from GOTUNE_TOKEN.` + idHelp,
		Example: `  gotune upload
  gotune upload last --server https://gotune.example.com`,
		ValidArgsFunction: completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withStore(func(s *store.Store) error { return send(cmd, s, chosenServer(cmd), args) })
		},
	}
	addServerFlag(cmd)
	return cmd
}

func send(cmd *cobra.Command, s *store.Store, server string, refs []string) error {
	if server == "" && len(refs) > 0 {
		return hint.Usage(hint.With(errors.New("no server is named"), "add --server URL, or set GOTUNE_SERVER"))
	}
	if server == "" {
		waiting, err := serversWithUnsent(s)
		if err != nil {
			return err
		}
		if len(waiting) > 1 { // the token is meant for only one of them
			return hint.Usage(hint.With(errors.New("experiments are waiting for several servers"), "choose with --server: %s", strings.Join(waiting, ", ")))
		}
		server = strings.Join(waiting, "")
	}
	client, err := dial(cmd, server)
	if err != nil {
		return err
	}
	for _, ref := range refs {
		id, err := s.Find(ref)
		if err == nil {
			err = s.SetUploaded(id, client.Server, 0)
		}
		if err != nil {
			return wrongID(err)
		}
	}
	var sent []string
	if client != nil {
		sent, err = client.SendPending(cmd.Context(), s)
	}
	for _, id := range sent {
		fmt.Fprintf(cmd.OutOrStdout(), "%s/e/%s\n", client.Server, id)
	}
	if err == nil && len(sent) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing is waiting to be sent.")
	}
	return err
}

// serversWithUnsent returns those that lack something.
func serversWithUnsent(s *store.Store) (servers []string, err error) {
	deliveries, err := s.Uploads()
	for _, d := range deliveries {
		if d.Pending && !slices.Contains(servers, d.Server) {
			servers = append(servers, d.Server)
		}
	}
	return servers, err
}
