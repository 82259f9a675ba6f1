package cli

import (
	"context"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/view/term"
)

type secretsKey struct{}

// withSecrets returns a context for a command line. It has the set of secrets that all of the command shares, which
// starts from the arguments and from the environment as it is now.
func withSecrets(args []string) context.Context {
	environ := os.Environ()
	return context.WithValue(context.Background(), secretsKey{}, sync.OnceValue(func() *redact.Set {
		secrets := redact.New(environ)
		secrets.Learn(args)
		return secrets
	}))
}

// secretsOf returns the secrets that a command must not show.
func secretsOf(cmd *cobra.Command) *redact.Set {
	return cmd.Root().Context().Value(secretsKey{}).(func() *redact.Set)()
}

// newMeter returns a meter on stderr that shows no secret. It calls interrupt if stderr is a broken pipe.
func newMeter(cmd *cobra.Command, interrupt func()) *term.Meter {
	screen := term.Open(cmd.ErrOrStderr())
	screen.Writer = secretsOf(cmd).Writer(interruptingWriter{screen.Writer, interrupt})
	return term.NewMeter(screen)
}
