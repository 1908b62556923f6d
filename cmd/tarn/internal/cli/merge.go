package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) mergeCommand() *cobra.Command {
	var request client.MergeRequest
	cmd := a.clientCommand(&cobra.Command{
		Use:   "merge SOURCE",
		Short: "Publish a revision's changes on a branch, all in one commit",
		Long: `Publish a revision's changes on a branch, all in one commit.

If anything conflicts or a check fails, nothing changes, each is listed, and the exit status is 3.`,
		Example: `  tarn merge etl --into main --dry-run
  tarn merge etl --into main -m 'Publish the nightly load' --meta run=4711
  tarn merge etl --into main --take shop.orders=source`,
		ValidArgsFunction: completeArgs(a.completeRefs(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) (err error) {
		request.Source = args[0]
		request.Target, err = a.orCheckedOut(ctx, request.Target)
		if err != nil {
			return err
		}
		result, err := a.api.Merge(ctx, request)
		return a.showResult(result, err, request.DryRun)
	})
	a.addRevisionFlag(cmd, &request.Target, "into", "merge into `BRANCH`", client.Branch)
	cmd.Flags().BoolVar(&request.Squash, "squash", false, "make a commit that does not name SOURCE as a parent")
	a.addMergeFlags(cmd, &request.MergeOptions)
	addStrictFlag(cmd, &request.Strict)
	return cmd
}

func (a *app) cherryPickCommand() *cobra.Command {
	var request client.CherryPickRequest
	cmd := a.clientCommand(&cobra.Command{
		Use:   "cherry-pick COMMIT",
		Short: "Apply what one commit changed to a branch, in a new commit",
		Long: `Apply what one commit changed to a branch, in a new commit.

If anything conflicts, nothing changes, every conflict is listed, and the exit status is 3.`,
		Example: `  tarn cherry-pick 3f9c2a71d0be --on main
  tarn cherry-pick etl~2 --on main --dry-run`,
		ValidArgsFunction: completeArgs(a.completeRefs(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) (err error) {
		request.Commit = args[0]
		request.Branch, err = a.orCheckedOut(ctx, request.Branch)
		if err != nil {
			return err
		}
		result, err := a.api.CherryPick(ctx, request)
		return a.showResult(result, err, request.DryRun)
	})
	a.addRevisionFlag(cmd, &request.Branch, "on", "commit to `BRANCH`", client.Branch)
	a.addMergeFlags(cmd, &request.MergeOptions)
	addStrictFlag(cmd, &request.Strict)
	return cmd
}

func (a *app) showResult(result client.Result, err error, dryRun bool) error {
	return show(a, result, err, func(result client.Result) { a.out.Result(result, dryRun) })
}

// addMergeFlags declares the flags of any command that merges changes into a branch.
func (a *app) addMergeFlags(cmd *cobra.Command, options *client.MergeOptions) {
	a.addNoteFlags(cmd, &options.Note)
	addDryRunFlag(cmd, &options.DryRun)
	cmd.Flags().Var(takeFlag(&options.Take), "take",
		"keep one side's version of an entry whole: `NS.T=source|target`; repeatable")
	addExpectedHeadFlag(cmd, &options.ExpectedHead)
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
