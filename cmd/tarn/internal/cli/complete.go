package cli

import (
	"context"
	"io"
	"iter"
	"slices"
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

// candidates asks the server what could stand after args, as far as it gets.
type candidates func(ctx context.Context, args []string) []string

// complete offers the candidates that start with what was typed. It leaves out those that a shell would
// interpret, since other people chose them.
func (a *app) complete(ask candidates) cobra.CompletionFunc {
	isSpecial := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("._-/", r)
	}
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if a.connect() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		names := slices.DeleteFunc(ask(ctx, args), func(name string) bool {
			return !strings.HasPrefix(name, typed) || strings.ContainsFunc(name, isSpecial)
		})
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeArgs completes each argument by the candidates at its position.
func (a *app) completeArgs(positions ...candidates) cobra.CompletionFunc {
	return a.complete(func(ctx context.Context, args []string) []string {
		if len(args) >= len(positions) {
			return nil
		}
		return positions[len(args)](ctx, args)
	})
}

func (a *app) refNames(kinds ...client.RefKind) candidates {
	return func(ctx context.Context, _ []string) (names []string) {
		for _, kind := range kinds {
			names = append(names, namesOf(a.api.Refs(ctx, kind), func(ref client.Ref) string { return ref.Name })...)
		}
		return names
	}
}

func (a *app) tablesAt(revision *string) candidates {
	return func(ctx context.Context, _ []string) []string {
		if a.orCheckedOut(ctx, revision) != nil {
			return nil
		}
		return namesOf(a.api.Tables(ctx, *revision, ""), func(entry client.Entry) string { return entry.Name })
	}
}

// tablesAtArgument offers the tables of the last revision on the command line.
func (a *app) tablesAtArgument(ctx context.Context, args []string) []string {
	var revision string
	if len(args) > 0 {
		revision = args[len(args)-1]
	}
	return a.tablesAt(&revision)(ctx, args)
}

func namesOf[T any](items iter.Seq2[T, error], nameOf func(T) string) (names []string) {
	for item, err := range items {
		if err == nil {
			names = append(names, nameOf(item))
		}
	}
	return names
}
