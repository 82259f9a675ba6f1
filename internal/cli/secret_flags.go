package cli

import (
	"github.com/spf13/cobra"

	"github.com/gotune/gotune/internal/config"
	"github.com/gotune/gotune/internal/hint"
	"github.com/gotune/gotune/internal/record"
)

// secretOptions are those whose values may hold what is never stored.
var secretOptions = config.Only(config.Options, "url", "ready", "header", "body", "load")

// addSecretFlags lets a command that goes on with a stored service be told its secrets again.
func addSecretFlags(cmd *cobra.Command) {
	for _, o := range secretOptions {
		o.About = "a service's `" + o.Name + "` again, if it held a secret"
		addOption(cmd, o)
	}
}

// restoreSecrets gives a stored plan its secrets back, from its file and the flags.
func restoreSecrets(cmd *cobra.Command, p *record.Plan) error {
	s := p.Target.Service
	if s == nil {
		return nil
	}
	if _, err := s.Reveal(); err == nil {
		return nil
	}
	d, err := config.New(record.Plan{}, true)
	if err != nil {
		return err
	}
	var unread error
	if p.File != "" {
		unread = d.Read(p.File) // the flags may yet make up for it
	}
	if err := setOptions(cmd, d, secretOptions); err != nil {
		return hint.Usage(err)
	}
	if err = d.Restore(s); err != nil && unread != nil {
		err = hint.With(err, "it could not be read from the file again: %v", unread)
	}
	return hint.Usage(hint.With(err, "give it again as you did at first, with --header, --url, --ready, --body or --load"))
}
