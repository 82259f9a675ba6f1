package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gotune/gotune/cmd/gotune/internal/base/hint"
)

// complete offers a flag these values, and no file names.
func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// parseFlag reads a flag's text into a value, unless it is empty.
func parseFlag[T any](name, text string, parse func(string) (T, error), into *T) error {
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		return fmt.Errorf("--%s: %w", name, err)
	}
	*into = value
	return nil
}

func explainUnknownFlag(cmd *cobra.Command, err error) error {
	if strings.HasPrefix(err.Error(), "unknown") {
		return hint.With(err, "see '%s --help'; if the flag is your program's, put -- before the program", cmd.CommandPath())
	}
	return err
}

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print the result as one JSON document")
}

// valuesOf returns a flag's value, or each of them if it can be repeated.
func valuesOf(f *pflag.Flag) []string {
	if list, ok := f.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{f.Value.String()}
}
