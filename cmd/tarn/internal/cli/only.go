package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
)

// addOnlyFlag gives a command with one argument the flag --only. Further arguments count as more of its names.
func addOnlyFlag(cmd *cobra.Command, names *[]string) {
	add := func(text string) error {
		more := splitNames(text)
		if slices.Contains(more, "") {
			return errors.New("a name after --only is empty")
		}
		*names = append(*names, more...)
		return nil
	}
	argsBefore := 0
	cmd.Flags().Var(&parsedFlag{parse: func(text string) error {
		if len(*names) == 0 {
			argsBefore = cmd.Flags().NArg()
		}
		return add(text)
	}}, "only", "merge only these tables, views or namespaces: `NS.T|NS...`; repeatable")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(*names) == 0 || len(args) < 2 || argsBefore > 1 {
			return checkArgs(cmd, args)
		}
		if argsBefore == 0 {
			return errors.New("put SOURCE before an --only that has several names")
		}
		for _, text := range args[1:] {
			if err := add(text); err != nil {
				return err
			}
		}
		return checkArgs(cmd, args[:1])
	}
}

// splitNames cuts a text at each comma that is not in a quoted part of a name.
func splitNames(text string) (names []string) {
	var quote rune
	start := 0
	for i, char := range text {
		switch {
		case quote == 0 && (char == '`' || char == '"'):
			quote = char
		case quote != 0 && char == quote:
			quote = 0
		case quote == 0 && char == ',':
			names = append(names, text[start:i])
			start = i + 1
		}
	}
	return append(names, text[start:])
}
