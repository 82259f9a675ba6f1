package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/store/upload"
)

// addServerFlag is for a command that takes no plan.
func addServerFlag(cmd *cobra.Command) { addOption(cmd, config.Select(config.Options, "server")[0]) }

// chosenServer returns the flag's server, or else the environment's. An empty flag switches that off.
func chosenServer(cmd *cobra.Command) string {
	if flag := cmd.Flags().Lookup("server"); flag.Changed {
		return flag.Value.String()
	}
	return os.Getenv(config.ServerVariable)
}

// dial returns a client for server, or nil for none. Either way it takes the token out of the environment, which
// the program under test inherits.
func dial(cmd *cobra.Command, server string) (*upload.Client, error) {
	token := os.Getenv(upload.TokenVariable)
	if err := os.Unsetenv(upload.TokenVariable); err != nil || server == "" {
		return nil, err
	}
	client, err := upload.NewClient(server, token)
	if err == nil && client.SendsTokenInClear() {
		printWarnings(cmd, "the token goes to "+client.Server+" unencrypted; serve it with --tls-cert and --tls-key, and use https.")
	}
	return client, hint.Usage(err)
}
