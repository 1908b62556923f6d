package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) refLogCommand() *cobra.Command {
	var (
		query client.RefLogQuery
		limit int
	)
	cmd := a.clientCommand(&cobra.Command{
		Use:   "reflog [REF]",
		Short: "Show where a branch or tag has stood, newest first, also after it was deleted",
		Long: `Show where a branch or tag has stood, newest first, also after it was deleted.

Without REF it shows when any ref was created, reset or deleted, or expired.`,
		Example: `  tarn reflog main -n 10
  tarn reflog main --skip-commits
  tarn reflog --json`,
		ValidArgsFunction: completeArgs(a.completeRefs(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) error {
		if len(args) > 0 {
			query.Ref = args[0]
		}
		return stream(a, atMost(limit, a.api.RefLog(ctx, query)), a.out.RefMove)
	})
	cmd.Flags().VarP((*limitFlag)(&limit), "limit", "n", "show at most `N` moves")
	cmd.Flags().BoolVar(&query.SkipCommits, "skip-commits", false, "leave out commits and merges")
	return cmd
}

func (a *app) restoreBranchCommand() *cobra.Command {
	var ref client.NewRef
	cmd := a.clientCommand(&cobra.Command{
		Use:   "restore NAME",
		Short: "Bring back a deleted or expired branch where it last stood",
		Long: `Bring back a deleted or expired branch where it last stood, with no time to live.

If several branches have had the name, it is the one deleted last. 'tarn reflog NAME' shows
the others, and 'tarn branch create --from' brings them back.`,
		Example: "  tarn branch restore etl\n  tarn branch restore etl --as etl-old",
		ValidArgsFunction: completeArgs(
			func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return a.suggest(cmd, func(ctx context.Context) []string {
					names := matching(typed, a.deletedBranches(ctx, ""),
						func(move client.RefMove) string { return move.Name })
					slices.Sort(names)
					return slices.Compact(names)
				})
			}),
	}, func(ctx context.Context, args []string) error {
		deletions, err := collect(atMost(1, a.deletedBranches(ctx, args[0])))
		if err != nil {
			return err
		}
		if len(deletions) == 0 {
			return fmt.Errorf("no branch named %q has been deleted: see 'tarn reflog %s'", args[0], args[0])
		}
		ref.Name, ref.From = cmp.Or(ref.Name, deletions[0].Name), deletions[0].From
		ref.CheckFiles = true
		created, err := a.api.CreateRef(ctx, client.Branch, ref)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Type == "already_exists" {
			refusal.Message += ": choose another name with --as"
		} else if ok && strings.Contains(refusal.Message, "files are gone") {
			refusal.Message += fmt.Sprintf(". For its other tables, run 'tarn branch create %s --from %s'",
				ref.Name, ref.From)
		}
		return show(a, created, err, a.out.CreatedRef)
	})
	cmd.Flags().StringVar(&ref.Name, "as", "", "give it the name `NEW`")
	a.addNoteFlags(cmd, &ref.Note)
	return cmd
}

// deletedBranches yields the moves that ended a branch of one name, or of any, newest first.
func (a *app) deletedBranches(ctx context.Context, name string) iter.Seq2[client.RefMove, error] {
	return func(yield func(client.RefMove, error) bool) {
		for move, err := range a.api.RefLog(ctx, client.RefLogQuery{Ref: name, SkipCommits: true}) {
			if (err != nil || move.Kind == client.Branch && move.To == "") && !yield(move, err) {
				return
			}
		}
	}
}
