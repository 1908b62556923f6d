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

func (a *app) branchCommand() *cobra.Command {
	var ref client.NewRef
	create := a.createRefCommand(client.Branch, &ref, `tarn branch create etl
  tarn branch create fix/prices --from 'main@{2 hours ago}' --ttl 7d`)
	create.Flags().Var(secondsFlag(&ref.TTLSeconds), "ttl",
		"delete the branch after `DURATION`, such as 12h, 7d or 2w")
	return groupOf("branch", "Create, list, delete and restore branches",
		create, a.listRefsCommand(client.Branch, "branches"),
		a.deleteRefCommand(client.Branch, "etl"), a.restoreBranchCommand())
}

func (a *app) tagCommand() *cobra.Command {
	create := a.createRefCommand(client.Tag, new(client.NewRef), `tarn tag create v1
  tarn tag create close/2026-03 --from main~2 -m 'March close' --meta run=4711`)
	return groupOf("tag", "Create, list and delete tags", create,
		a.listRefsCommand(client.Tag, "tags"), a.deleteRefCommand(client.Tag, "v1"))
}

func (a *app) createRefCommand(kind client.RefKind, ref *client.NewRef, example string) *cobra.Command {
	cmd := simple(a, "create NAME", "Create a "+string(kind)+" of the whole catalog; no data is copied", example,
		func(ctx context.Context, args []string) (client.Ref, error) {
			ref.Name = args[0]
			return a.api.CreateRef(ctx, kind, *ref)
		}, a.out.CreatedRef)
	a.addCheckoutFlag(cmd, &ref.From, "from", "start at `REV`", client.Branch, client.Tag)
	a.addNoteFlags(cmd, &ref.Note)
	return cmd
}

func (a *app) listRefsCommand(kind client.RefKind, plural string) *cobra.Command {
	return a.clientCommand(&cobra.Command{
		Use:     "list",
		Short:   "List the " + plural,
		Example: "  tarn " + string(kind) + " list\n  tarn " + string(kind) + " list --json",
	}, func(ctx context.Context, _ []string) error {
		current, err := a.checkedOut()
		if err != nil {
			return err
		}
		refs, err := collect(a.api.Refs(ctx, kind))
		return show(a, refs, err, func(refs []client.Ref) { a.out.Refs(refs, current) })
	})
}

func (a *app) deleteRefCommand(kind client.RefKind, exampleName string) *cobra.Command {
	cmd := replying(a, &cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete a " + string(kind) + "; its commits and files stay",
		Example:           "  tarn " + string(kind) + " delete " + exampleName,
		ValidArgsFunction: a.completeArgs(a.refNames(kind)),
	}, func(ctx context.Context, args []string) (client.Ref, error) {
		return a.api.DeleteRef(ctx, kind, args[0])
	}, a.out.DeletedRef)
	return a.withAuthor(cmd)
}

func (a *app) refLogCommand() *cobra.Command {
	var query client.RefLogQuery
	var limit int
	cmd := a.clientCommand(&cobra.Command{
		Use:   "reflog [REF]",
		Short: "Show where a branch or tag has stood, newest first, also after it was deleted",
		Long: `Show where a branch or tag has stood, newest first, also after it was deleted.

Without REF it shows when any ref was created, reset or deleted, or expired.`,
		Example: `  tarn reflog main -n 10
  tarn reflog main --skip-commits
  tarn reflog --json`,
		ValidArgsFunction: a.completeArgs(a.refNames(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) error {
		query.Ref = optionalArg(args)
		return stream(a, atMost(limit, a.api.RefLog(ctx, query)), a.out.RefMove)
	})
	cmd.Flags().VarP(limitFlag(&limit), "limit", "n", "show at most `N` moves")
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
		ValidArgsFunction: a.completeArgs(func(ctx context.Context, _ []string) []string {
			names := namesOf(a.deletedBranches(ctx, ""), func(move client.RefMove) string { return move.Name })
			slices.Sort(names)
			return slices.Compact(names)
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
