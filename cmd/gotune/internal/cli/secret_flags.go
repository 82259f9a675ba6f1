package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
	"github.com/gotune/gotune/cmd/gotune/internal/record"
	"github.com/gotune/gotune/cmd/gotune/internal/record/redact"
)

// secretOptions are those whose values may hold what is never stored.
var secretOptions = config.Select(config.Options, "build", "build-flags", "prepare", "cleanup", "check", "knob", "baseline", "url", "ready", "header", "body", "load")

// secretFields says what each field of a plan is called, and which flag gives it. The others come from a file.
var secretFields = map[string]struct{ what, flag string }{
	"Build": {"the build line", "build"}, "Prepare": {"the prepare line", "prepare"}, "Cleanup": {"the cleanup line", "cleanup"},
	"Check": {"the check line", "check"}, "URL": {"the URL", "url"}, "Ready": {"the URL that tells readiness", "ready"},
	"Headers": {"a header", "header"}, "Body": {"the body", "body"}, "Load": {"the load command", "load"},
	"BuildFlags": {"a build flag", "build-flags"}, "Setup": {what: "the setup line"}, "Teardown": {what: "the teardown line"}, "Command": {what: "a metric's command"},
	"Set": {what: "a knob's apply line"}, "Get": {what: "a knob's read line"},
}

// addSecretFlags lets a command that goes on with a stored experiment be told its secrets again.
func addSecretFlags(cmd *cobra.Command) {
	for _, o := range secretOptions {
		o.Usage = "the `VALUE` that this flag had, again, if it held a secret"
		addOption(cmd, o)
	}
}

// restoreSecrets fills the gaps of a stored experiment from the flags, the command, its file and the environment.
func restoreSecrets(cmd *cobra.Command, e *record.Experiment, gaps redact.Withheld, command []string) error {
	if stored := e.Plan.Target.Command; len(command) > 0 && !gaps.Matches(stored, command) {
		return hint.Usage(hint.With(errors.New("the command after -- is not the experiment's with its secrets put in"),
			"it was stored as: %s", shell.Line(nil, secretsOf(cmd).Experiment(e).Plan.Target.Command)))
	}
	if len(gaps) == 0 {
		return nil
	}
	d, err := config.ForSecrets(e.Plan)
	if err != nil {
		return err
	}
	var unread error
	if e.Plan.File != "" {
		unread = d.Read(e.Plan.File) // the flags may yet make up for it
	}
	if err := cmp.Or(setOptions(cmd, d, secretOptions), d.SetCommand(command, true)); err != nil {
		return hint.Usage(err)
	}
	lacks := secretsOf(cmd).Restore(e, gaps, d.SecretSources(e.Plan))
	if len(lacks) == 0 {
		return nil
	}
	err = askFor(e, lacks)
	if unread != nil {
		err = hint.With(err, "the experiment's file could not be read again: %v", unread)
	}
	return hint.Usage(err)
}

// askFor returns the error that says what an experiment lacks, and how to give it.
func askFor(e *record.Experiment, lacks []redact.Missing) error {
	var whats, flags, command, steps []string
	for _, lack := range lacks {
		field, text := secretFields[lack.Field], lack.Texts[0]
		switch {
		case lack.Field == "Build" && e.Plan.Target.Benchmark != nil && e.Plan.Study() != record.CompareStudy:
			continue // it is made from the build flags
		case lack.Command:
			field.what, command = "the command", append([]string{"--"}, lack.Texts...)
		case lack.Knob != "":
			field.what = "a value of " + lack.Knob
			flags = append(flags, "--knob", lack.Knob+"="+text)
		case field.flag != "":
			flags = append(flags, "--"+field.flag, text)
		default:
			field.what = cmp.Or(field.what, "the "+strings.ToLower(lack.Field))
			steps = append(steps, fmt.Sprintf("put %s back in %s, with its secret: %s", field.what, cmp.Or(e.Plan.File, "the experiment's file"), text))
		}
		if step := "or set " + phrase(lack.Variables...) + ", as when the experiment began"; len(lack.Variables) > 0 && !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
		if !slices.Contains(whats, field.what) {
			whats = append(whats, field.what)
		}
	}
	err := fmt.Errorf("%s may hold a secret, and so was not stored", whats[0])
	if len(whats) > 1 {
		err = fmt.Errorf("%w; nor was %s", err, strings.Join(whats[1:], ", or "))
	}
	if again := slices.Concat(flags, command); len(again) > 0 {
		err = hint.With(err, "give it again as you did at first, with the secret in place of each %s: gotune resume %s %s", redact.Mask, e.ID, shell.Line(nil, again))
	}
	for _, step := range steps {
		err = hint.With(err, "%s", step)
	}
	return err
}
