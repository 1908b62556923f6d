package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"
)

func TestOnlyTakesSeveralNames(t *testing.T) {
	parse := func(line string) (names []string, err error) {
		cmd := &cobra.Command{Use: "merge SOURCE"}
		addOnlyFlag(cmd, &names)
		require.NoError(t, cmd.ParseFlags(strings.Fields(line)))
		err = cmd.ValidateArgs(cmd.Flags().Args())
		return names, err
	}
	names, err := parse("etl --only a.b,a.`c,d` e --only f")
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"a.b", "a.`c,d`", "e", "f"}, names)

	_, err = parse("--only a b etl")
	require.ErrorContains(t, err, "put SOURCE before")
	_, err = parse("etl main --only a")
	require.ErrorContains(t, err, `unexpected argument "main"`)
}
