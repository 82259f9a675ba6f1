package cli

import (
	"context"
	"maps"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
	"github.com/gotune/gotune/cmd/gotune/internal/record/space"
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

// unmaskedLeads returns the settings that a plan starts from. Where an earlier experiment's value was stored without its
// secret, they have the plan's own value that is masked alike, or else leave that knob at its baseline.
func unmaskedLeads(cmd *cobra.Command, p record.Plan) []space.Settings {
	secrets, leads := secretsOf(cmd).Clone(), p.Start
	p.Start = nil
	secrets.Learn(p)
	redact.Copy(secrets, p)
	leads = redact.Unmask(leads, secrets.Originals())
	for _, settings := range leads {
		maps.DeleteFunc(settings, func(_, value string) bool { return strings.Contains(value, redact.Mask) })
	}
	return leads
}

// newMeter returns a meter on stderr that shows no secret. It calls interrupt if stderr is a broken pipe.
func newMeter(cmd *cobra.Command, interrupt func()) *term.Meter {
	screen := term.Open(cmd.ErrOrStderr())
	screen.Writer = secretsOf(cmd).Writer(interruptingWriter{screen.Writer, interrupt})
	return term.NewMeter(screen)
}
