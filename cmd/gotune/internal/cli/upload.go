package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/store"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
)

func init() { register(newUpload) }

func newUpload() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:   "upload [ID...]",
		Short: "Send experiments to a server, or what earlier uploads left unsent",
		Long: `Upload sends stored experiments to a 'gotune serve'. With no ID it sends what
'tune --server' could not. Sending anything twice is harmless. The server's token
is read from GOTUNE_TOKEN.

After a mistyped --server, give the ID and the right address. Once the experiment
has arrived there, it no longer waits for the wrong one.` + idHelp,
		Example: `  gotune upload
  gotune upload last --server https://gotune.example.com
  gotune upload --forget --server https://gone.example.com`,
		ValidArgsFunction: completeID,
		RunE: func(cmd *cobra.Command, args []string) error {
			server := chosenServer(cmd)
			if server == "" && (forget || len(args) > 0) {
				return hint.Usage(hint.With(errors.New("no server is named"), "add --server URL, or set GOTUNE_SERVER"))
			}
			return withStore(func(s *store.Store) error {
				ids, err := findAll(s, args)
				switch {
				case err != nil:
					return err
				case forget:
					return forgetUploads(cmd, s, server, ids)
				case server == "":
					return sendPending(cmd, s)
				}
				return send(cmd, s, server, ids)
			})
		},
	}
	addServerFlag(cmd)
	cmd.Flags().BoolVar(&forget, "forget", false, "send nothing, and stop waiting for that server")
	return cmd
}

// findAll returns the whole IDs that refs stand for.
func findAll(s *store.Store, refs []string) (ids []string, err error) {
	for _, ref := range refs {
		id, err := s.Find(ref)
		if err != nil {
			return nil, wrongID(err)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// sendPending sends what is waiting, if that is all for one server. The token is meant for only one.
func sendPending(cmd *cobra.Command, s *store.Store) error {
	pending, err := pendingUploads(s)
	if err != nil {
		return err
	}
	servers, ids := waiting(pending)
	switch len(servers) {
	case 0:
		fmt.Fprintln(cmd.ErrOrStderr(), nothingWaits)
		return nil
	case 1:
		err = hint.With(send(cmd, s, servers[0], nil), "if the address is wrong: gotune upload %s --server URL", strings.Join(ids, " "))
		return hint.With(err, "to give it up: gotune upload --forget --server %s", shell.Quote(servers[0]))
	}
	err = hint.With(errors.New("experiments are waiting for several servers"), "choose with --server: %s", strings.Join(servers, ", "))
	return hint.Usage(hint.With(err, "to give one up: gotune upload --forget --server URL"))
}

// send sends the experiments with these IDs, and whatever else waits for the server.
func send(cmd *cobra.Command, s *store.Store, server string, ids []string) error {
	before, err := pendingUploads(s)
	if err != nil {
		return err
	}
	client, err := dial(cmd, server)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := s.QueueUpload(id, client.Server); err != nil {
			return err
		}
	}
	sent, err := client.SendPending(cmd.Context(), s)
	for _, id := range sent {
		fmt.Fprintf(cmd.OutOrStdout(), "%s/e/%s\n", client.Server, id)
	}
	if err != nil {
		return err
	}

	after, err := pendingUploads(s)
	if err != nil {
		return err
	}
	for _, u := range before {
		if u.Server != client.Server && slices.Contains(sent, u.ID) && !slices.Contains(after, u) {
			fmt.Fprintf(cmd.ErrOrStderr(), "Experiment %s no longer waits for %s.\n", u.ID, shell.Printable(u.Server))
		}
	}
	elsewhere := slices.DeleteFunc(after, func(u store.Upload) bool { return u.Server == client.Server })
	switch {
	case len(elsewhere) > 0 && len(sent) == 0:
		return waitingElsewhere(elsewhere, client.Server)
	case len(elsewhere) > 0 && len(ids) == 0:
		printWarnings(cmd, hint.OneLine(waitingElsewhere(elsewhere, client.Server)))
	case len(sent) == 0:
		fmt.Fprintln(cmd.ErrOrStderr(), nothingWaits)
	}
	return nil
}

const nothingWaits = "Nothing is waiting to be sent."

func pendingUploads(s *store.Store) ([]store.Upload, error) {
	all, err := s.Uploads()
	return slices.DeleteFunc(all, func(u store.Upload) bool { return !u.Pending }), err
}

// waiting returns the servers and the experiments of some uploads, each once.
func waiting(uploads []store.Upload) (servers, ids []string) {
	for _, u := range uploads {
		if !slices.Contains(servers, u.Server) {
			servers = append(servers, u.Server)
		}
		if !slices.Contains(ids, u.ID) {
			ids = append(ids, u.ID)
		}
	}
	return servers, ids
}

// waitingElsewhere says what waits for other servers than the chosen one, and how to send it. It is
// not sent unasked, because it may not be for that server's readers.
func waitingElsewhere(pending []store.Upload, chosen string) error {
	servers, ids := waiting(pending)
	err := fmt.Errorf("not sent, because it waits for %s: %s", strings.Join(servers, " or "), strings.Join(ids, ", "))
	err = hint.With(err, "to send it to this server: gotune upload %s --server %s", strings.Join(ids, " "), shell.Quote(chosen))
	for _, server := range servers {
		err = hint.With(err, "to send it where it waits: gotune upload --server %s, or add --forget to give that up", shell.Quote(server))
	}
	return err
}

// forgetUploads stops the experiments with these IDs, or with none all of them, from waiting for server.
func forgetUploads(cmd *cobra.Command, s *store.Store, server string, ids []string) error {
	pending, err := pendingUploads(s)
	if err != nil {
		return err
	}
	// A store may hold an address that is not valid, so that is an error only if nothing has it.
	canonical, invalid := upload.Canonical(server)
	pending = slices.DeleteFunc(pending, func(u store.Upload) bool {
		return u.Server != server && u.Server != canonical || len(ids) > 0 && !slices.Contains(ids, u.ID)
	})
	if len(pending) == 0 && invalid != nil {
		return hint.Usage(invalid)
	}
	if len(pending) == 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "Nothing is waiting for %s.\n", shell.Printable(canonical))
	}
	for _, u := range pending {
		if err := s.ForgetUpload(u.ID, u.Server); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Experiment %s no longer waits for %s.\n", u.ID, shell.Printable(u.Server))
	}
	return nil
}
