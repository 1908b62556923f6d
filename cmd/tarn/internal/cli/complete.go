package cli

import (
	"context"
	"io"
	"iter"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

// completionTimeout keeps a slow or absent server from hanging the shell.
const completionTimeout = 2 * time.Second

// bashWithoutPackage replaces the function that cobra's script falls back on, which itself needs the
// bash-completion package. Containers and macOS have none.
const bashWithoutPackage = `
__tarn_init_completion()
{
    local line=${COMP_LINE:0:COMP_POINT}
    COMPREPLY=()
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("")
    cword=$((${#words[@]} - 1))
    cur=${words[cword]}
}
`

func addCompletionCommand(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"}) // it was just added
	requireSubcommand(completion)
	completion.Example = "  eval \"$(tarn completion bash)\"\n  tarn completion fish | source"
	bash, _, _ := completion.Find([]string{"bash"})
	bash.Long = `Generate the completion script for bash.

To load it in every new shell, add this line to ~/.bashrc:

  eval "$(tarn completion bash)"`
	bash.PostRunE = func(cmd *cobra.Command, _ []string) error {
		_, err := io.WriteString(cmd.OutOrStdout(), bashWithoutPackage)
		return err
	}
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the flag is misspelled in this package
	}
}

// completeArgs completes each argument by the function at its position.
func completeArgs(positions ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(positions) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return positions[len(args)](cmd, args, typed)
	}
}

func (a *app) completeRefs(kinds ...client.RefKind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.suggest(cmd, func(ctx context.Context) (names []string) {
			for _, kind := range kinds {
				names = append(names,
					matching(typed, a.api.Refs(ctx, kind), func(ref client.Ref) string { return ref.Name })...)
			}
			return names
		})
	}
}

func (a *app) completeTablesAtFlag(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeTables(cmd, cmd.Flag("at").Value.String(), typed)
}

// completeTablesAtArgument offers the tables of the last revision on the command line.
func (a *app) completeTablesAtArgument(
	cmd *cobra.Command, args []string, typed string,
) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return a.completeTables(cmd, "", typed)
	}
	return a.completeTables(cmd, args[len(args)-1], typed)
}

func (a *app) completeTables(cmd *cobra.Command, revision, typed string) ([]string, cobra.ShellCompDirective) {
	return a.suggest(cmd, func(ctx context.Context) []string {
		if a.orCheckedOut(ctx, &revision) != nil {
			return nil
		}
		return matching(typed, a.api.Tables(ctx, revision, ""), func(entry client.Entry) string { return entry.Name })
	})
}

func (a *app) suggest(cmd *cobra.Command, ask func(context.Context) []string) ([]string, cobra.ShellCompDirective) {
	if a.connect() != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	return ask(ctx), cobra.ShellCompDirectiveNoFileComp
}

// matching returns the names that start with typed, as far as the listing got. It leaves out those that
// a shell would interpret, since other people chose them.
func matching[T any](typed string, items iter.Seq2[T, error], nameOf func(T) string) (names []string) {
	isSpecial := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("._-/", r)
	}
	for item, err := range items {
		name := nameOf(item)
		if err == nil && strings.HasPrefix(name, typed) && !strings.ContainsFunc(name, isSpecial) {
			names = append(names, name)
		}
	}
	return names
}
