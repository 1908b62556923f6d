package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) mergeCommand() *cobra.Command {
	var request client.MergeRequest
	cmd := replying(a, &cobra.Command{
		Use:   "merge SOURCE",
		Short: "Publish a revision's changes on a branch, all in one commit",
		Long: `Publish a revision's changes on a branch, all in one commit.

If anything conflicts or a check fails, nothing changes, each is listed, and the exit status is 3.`,
		Example: `  tarn merge etl --into main --dry-run
  tarn merge etl --into main -m 'Publish the nightly load' --meta run=4711
  tarn merge etl --into main --only shop.orders shop.items
  tarn merge etl --into main --take shop.orders=source`,
		ValidArgsFunction: a.completeArgs(a.refNames(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) (client.Result, error) {
		request.Source = args[0]
		return awaitMerge(ctx, a, a.api.Merge, &request, &request.ID)
	}, func(result client.Result) { a.out.Result(result, request.DryRun) })
	a.addCheckoutFlag(cmd, &request.Target, "into", "merge into `BRANCH`", client.Branch)
	cmd.Flags().BoolVar(&request.Squash, "squash", false, "make a commit that does not name SOURCE as a parent")
	addOnlyFlag(cmd, &request.Only)
	a.addMergeFlags(cmd, &request.MergeOptions)
	addStrictFlag(cmd, &request.Strict)
	return cmd
}

func (a *app) cherryPickCommand() *cobra.Command {
	var request client.CherryPickRequest
	cmd := replying(a, &cobra.Command{
		Use:   "cherry-pick COMMIT|FROM..TO",
		Short: "Apply what a commit or a range changed to a branch, in one new commit",
		Long: `Apply what a commit or a range changed to a branch, in one new commit.

FROM..TO applies everything after FROM, up to and including TO.

If anything conflicts, nothing changes, every conflict is listed, and the exit status is 3.`,
		Example: `  tarn cherry-pick 3f9c2a71d0be --on main
  tarn cherry-pick etl~2 --on main --dry-run
  tarn cherry-pick etl~3..etl --on main`,
		ValidArgsFunction: a.completeArgs(a.refNames(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) (client.Result, error) {
		request.Commit = args[0]
		return awaitMerge(ctx, a, a.api.CherryPick, &request, &request.ID)
	}, func(result client.Result) { a.out.Result(result, request.DryRun) })
	a.addCheckoutFlag(cmd, &request.Branch, "on", "commit to `BRANCH`", client.Branch)
	a.addMergeFlags(cmd, &request.MergeOptions)
	addStrictFlag(cmd, &request.Strict)
	return cmd
}

// addMergeFlags declares the flags of any command that merges changes into a branch.
func (a *app) addMergeFlags(cmd *cobra.Command, options *client.MergeOptions) {
	a.addNoteFlags(cmd, &options.Note)
	addDryRunFlag(cmd, &options.DryRun)
	addTakeFlag(cmd, &options.Take)
	a.addRowFlags(cmd, &options.Key, &options.Prefer, &options.ConflictRows)
	addExpectedHeadFlag(cmd, &options.ExpectedHead)
}

func addTakeFlag(cmd *cobra.Command, take *map[string]client.Side) {
	cmd.Flags().Var(takeFlag(take), "take",
		"keep one side's version of an entry whole: `NS.T=source|target`; repeatable")
}

func addDryRunFlag(cmd *cobra.Command, dryRun *bool) {
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "report the outcome and change nothing")
}

func addExpectedHeadFlag(cmd *cobra.Command, head *string) {
	cmd.Flags().StringVar(head, "expected-head", "", "fail unless the branch is at `COMMIT`")
}

func addStrictFlag(cmd *cobra.Command, strict *bool) {
	cmd.Flags().BoolVar(strict, "strict", false, "treat any table that both sides changed as a conflict")
}

func (a *app) revertCommand() *cobra.Command {
	var request client.RevertRequest
	cmd := replying(a, &cobra.Command{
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
		ValidArgsFunction: a.completeArgs(a.refNames(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) (client.Result, error) {
		request.Commit = args[0]
		return awaitMerge(ctx, a, a.api.Revert, &request, &request.ID)
	}, func(result client.Result) { a.out.Result(result, request.DryRun) })
	a.addCheckoutFlag(cmd, &request.Branch, "on", "commit to `BRANCH`", client.Branch)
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
		ValidArgsFunction: a.completeArgs(a.tablesAt(&request.From)),
	}, func(ctx context.Context, args []string) error {
		if request.All == (len(args) > 0) {
			return usageError{errors.New("name one table or namespace, or give --all instead")}
		}
		request.Name = optionalArg(args)
		if err := a.orCheckedOut(ctx, &request.Branch); err != nil {
			return err
		}
		result, err := a.api.Restore(ctx, request)
		return show(a, result, err, func(result client.Result) { a.out.Result(result, request.DryRun) })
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
	cmd := replying(a, &cobra.Command{
		Use:   "reset BRANCH",
		Short: "Move a branch to any commit, without making one",
		Long: `Move a branch to any commit, without making one.

The commits that it leaves behind drop out of its log, and 'tarn reflog' still finds them.
On a branch that others read or have branched from, prefer revert or restore.`,
		Example: `  tarn reset etl --to etl~1
  tarn reset etl --to main --expected-head 3f9c2a71d0be`,
		ValidArgsFunction: a.completeArgs(a.refNames(client.Branch)),
	}, func(ctx context.Context, args []string) (client.ResetResult, error) {
		request.Branch = args[0]
		return a.api.Reset(ctx, request)
	}, a.out.Reset)
	a.addRequiredRevisionFlag(cmd, &request.To, "to", "move it to `REV`")
	addExpectedHeadFlag(cmd, &request.ExpectedHead)
	return a.withAuthor(cmd)
}
