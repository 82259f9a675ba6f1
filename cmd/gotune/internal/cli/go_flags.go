package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gotune/gotune/cmd/gotune/internal/base/shell"
	"github.com/gotune/gotune/cmd/gotune/internal/config"
)

// LiftGoFlags lets a benchmark's flags be written as for go test. It turns -tags x into
// --build-flags '-tags x', and -bench into --bench. If the arguments name a program, it changes
// nothing: such flags are then the program's.
func LiftGoFlags(root *cobra.Command, args []string) []string {
	if len(args) == 0 {
		return args
	}
	cmd, _, err := root.Find(args[:1])
	if err != nil || cmd.Flags().Lookup("build-flags") == nil {
		return args
	}
	flags, rest := []string{args[0]}, []string(nil)
	isBench := false
	for words, n := args[1:], 0; len(words) > 0; words = words[n:] {
		name, _, _ := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
		own, gos := ownFlagWords(cmd, words), config.GoFlagWords(words)
		switch n = max(own, 1); {
		case words[0] == "--" && !isBench:
			return args
		case own > 0:
			isBench = isBench || name == "bench"
			word := words[0]
			if len(name) > 1 {
				word = "--" + strings.TrimLeft(word, "-")
			}
			flags = append(append(flags, word), words[1:n]...)
		case gos > 0:
			n = gos
			flags = append(flags, "--build-flags", shell.Join(words[:n]))
		case strings.HasPrefix(words[0], "-") && words[0] != "--":
			flags = append(flags, words[0])
		default:
			rest = append(rest, words[0])
		}
	}
	if !isBench && len(rest) > 0 && cmd.Name() != "resume" { // whose argument is an ID
		return args
	}
	return slices.Concat(flags, rest)
}

// ownFlagWords returns how many of the words make up the flag of cmd's that they begin with, with one
// dash or two, or 0 if they begin with none.
func ownFlagWords(cmd *cobra.Command, words []string) int {
	name, _, hasValue := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
	flag := cmd.Flags().Lookup(name)
	if len(name) == 1 {
		flag = cmd.Flags().ShorthandLookup(name)
	}
	switch {
	case flag == nil || !strings.HasPrefix(words[0], "-"):
		return 0
	case hasValue || flag.NoOptDefVal != "" || len(words) == 1:
		return 1
	}
	return 2
}
