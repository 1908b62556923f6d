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

If anything conflicts, nothing changes, every conflict is listed, and the exit status is 3.`,
		Example: `  tarn merge etl --into main --dry-run
  tarn merge etl --into main -m 'Publish the nightly load' --meta run=4711
  tarn merge etl --into main --take shop.orders=source`,
		ValidArgsFunction: completeArgs(a.completeRefs(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) (err error) {
		request.Source = args[0]
		if request.Target, err = a.orCheckedOut(ctx, request.Target); err != nil {
			return err
		}
		result, err := a.api.Merge(ctx, request)
		return show(a, result, err, func(result client.Result) { a.out.Result(result, request.DryRun) })
	})
	a.addRevisionFlag(cmd, &request.Target, "into", "merge into `BRANCH`", client.Branch)
	cmd.Flags().BoolVar(&request.Squash, "squash", false, "make a commit that does not name SOURCE as a parent")
	a.addMergeFlags(cmd, &request.MergeOptions)
	return cmd
}

// addMergeFlags declares the flags of any command that merges changes into a branch.
func (a *app) addMergeFlags(cmd *cobra.Command, options *client.MergeOptions) {
	a.addNoteFlags(cmd, &options.Note)
	flags := cmd.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "report the outcome and change nothing")
	flags.Var(takeFlag(&options.Take), "take", "keep one side's version of an entry whole: `NS.T=source|target`; repeatable")
	flags.StringVar(&options.ExpectedHead, "expected-head", "", "fail unless the branch is at `COMMIT`")
}
