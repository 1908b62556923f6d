package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) revertCommand() *cobra.Command {
	var request client.RevertRequest
	cmd := a.clientCommand(&cobra.Command{
		Use:   "revert COMMIT|FROM..TO",
		Short: "Undo a commit, a merge or a range in a new commit, keeping what came later",
		Long: `Undo a commit, a merge or a range in a new commit, keeping what came later.

FROM..TO undoes everything after FROM, up to and including TO. In --take, source is the
version from before the commits and target is the present one.

If a later change stands in the way, nothing changes and the exit status is 3. Each
conflict then names the 'tarn restore' that works, and what that would set aside.`,
		Example: `  tarn revert main --on main
  tarn revert 3f9c2a71d0be --on main --dry-run
  tarn revert main~3..main --on main -m 'Undo the bad load'`,
		ValidArgsFunction: completeArgs(a.completeRefs(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) (err error) {
		request.Commit = args[0]
		request.Branch, err = a.orCheckedOut(ctx, request.Branch)
		if err != nil {
			return err
		}
		result, err := a.api.Revert(ctx, request)
		return a.showResult(result, err, request.DryRun)
	})
	a.addRevisionFlag(cmd, &request.Branch, "on", "commit to `BRANCH`", client.Branch)
	a.addMergeFlags(cmd, &request.MergeOptions)
	addOverrideFlag(cmd, &request.OverrideChecks)
	return cmd
}

func (a *app) restoreCommand() *cobra.Command {
	var request client.RestoreRequest
	cmd := a.clientCommand(&cobra.Command{
		Use:   "restore [NS.T|NS]",
		Short: "Put a table, a namespace or everything back as it was, in a new commit",
		Long: `Put a table, a view, a namespace or everything back as it was, in a new commit.

It never conflicts. Later changes to what it restores are set aside, and stay in the
history: reverting the restore brings them back.`,
		Example: `  tarn restore shop.orders --from main~1 --on main
  tarn restore shop --from 'main@{2 hours ago}' --on main --dry-run
  tarn restore --all --from v1 --on main`,
		ValidArgsFunction: completeArgs(
			func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return a.completeTables(cmd, request.From, typed)
			}),
	}, func(ctx context.Context, args []string) (err error) {
		if request.All == (len(args) > 0) {
			return usageError{errors.New("name one table or namespace, or give --all instead")}
		}
		if !request.All {
			request.Name = args[0]
		}
		request.Branch, err = a.orCheckedOut(ctx, request.Branch)
		if err != nil {
			return err
		}
		result, err := a.api.Restore(ctx, request)
		return a.showResult(result, err, request.DryRun)
	})
	cmd.Flags().BoolVar(&request.All, "all", false, "restore the whole catalog")
	a.addRequiredRevisionFlag(cmd, &request.From, "from", "restore what `REV` holds")
	a.addRevisionFlag(cmd, &request.Branch, "on", "commit to `BRANCH`", client.Branch)
	a.addNoteFlags(cmd, &request.Note)
	addDryRunFlag(cmd, &request.DryRun)
	addOverrideFlag(cmd, &request.OverrideChecks)
	addExpectedHeadFlag(cmd, &request.ExpectedHead)
	return cmd
}

func (a *app) resetCommand() *cobra.Command {
	var request client.ResetRequest
	cmd := a.clientCommand(&cobra.Command{
		Use:   "reset BRANCH",
		Short: "Move a branch to any commit, without making one",
		Long: `Move a branch to any commit, without making one.

The commits that it leaves behind drop out of its log, and 'tarn reflog' still finds them.
On a branch that others read or have branched from, prefer revert or restore.`,
		Example: `  tarn reset etl --to etl~1
  tarn reset etl --to main --expected-head 3f9c2a71d0be`,
		ValidArgsFunction: completeArgs(a.completeRefs(client.Branch)),
	}, func(ctx context.Context, args []string) error {
		request.Branch = args[0]
		result, err := a.api.Reset(ctx, request)
		return show(a, result, err, a.out.Reset)
	})
	a.addRequiredRevisionFlag(cmd, &request.To, "to", "move it to `REV`")
	a.addAuthorFlag(cmd)
	addExpectedHeadFlag(cmd, &request.ExpectedHead)
	return cmd
}
