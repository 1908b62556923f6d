package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const requestHint = "it is the number that 'tarn request list' shows"

func (a *app) requestCommand() *cobra.Command {
	display := simple(a, "show ID", "Show a request and its statuses", "tarn request show 7",
		withID(requestHint, func(ctx context.Context, id int64, _ []string) (client.Review, error) {
			return a.api.Review(ctx, id)
		}), a.out.Review)
	var options client.ReviewMerge
	merge := simple(a, "merge ID", "Merge a request whose statuses are green", "tarn request merge 7",
		withID(requestHint, func(ctx context.Context, id int64, _ []string) (client.Result, error) {
			return a.api.MergeReviewWith(ctx, id, options)
		}), func(result client.Result) { a.out.Result(result, false) })
	addTakeFlag(merge, &options.Take)
	a.addRowFlags(merge, &options.Key, &options.Prefer, &options.ConflictRows)
	closing := simple(a, "close ID", "End a request without merging", "tarn request close 7",
		withID(requestHint, func(ctx context.Context, id int64, _ []string) (client.Review, error) {
			return a.api.CloseReview(ctx, id)
		}), a.out.Review)
	return groupOf("request", "Open merge requests, which wait for outside systems to report",
		a.requestOpenCommand(), a.requestListCommand(), display, a.requestStatusCommand(),
		a.withAuthor(merge), a.withAuthor(closing))
}

func (a *app) requestOpenCommand() *cobra.Command {
	var request client.NewReview
	cmd := simple(a, "open SOURCE", "Ask to merge a branch once its statuses are green",
		"tarn request open etl --into main --require dbt-tests --auto",
		func(ctx context.Context, args []string) (client.Review, error) {
			request.Source = args[0]
			return a.api.OpenReview(ctx, request)
		}, a.out.Review)
	a.addCheckoutFlag(cmd, &request.Target, "into", "merge into `BRANCH`", client.Branch)
	cmd.Flags().StringVarP(&request.Message, "message", "m", "", "the merge's message, `TEXT`")
	cmd.Flags().StringArrayVar(&request.Require, "require", nil, "wait for the status `NAME` too; repeatable")
	cmd.Flags().BoolVar(&request.Auto, "auto", false, "let it merge itself when all is green")
	cmd.Flags().BoolVar(&request.Squash, "squash", false, "make a commit that does not name SOURCE as a parent")
	return a.withAuthor(cmd)
}

func (a *app) requestListCommand() *cobra.Command {
	var all bool
	cmd := a.clientCommand(&cobra.Command{
		Use: "list", Short: "List the open requests, newest first", Example: "  tarn request list --all",
	}, func(ctx context.Context, _ []string) error {
		state := "open"
		if all {
			state = ""
		}
		return stream(a, a.api.Reviews(ctx, state), a.out.ReviewLine)
	})
	cmd.Flags().BoolVar(&all, "all", false, "list the merged and closed ones too")
	return cmd
}

func (a *app) requestStatusCommand() *cobra.Command {
	var report client.StatusReport
	cmd := simple(a, "status ID NAME STATE", "Report pending, success or failure of the commit that you tested",
		"tarn request status 7 dbt-tests success --commit 3f9c2a71d0be",
		withID(requestHint, func(ctx context.Context, id int64, args []string) (client.Review, error) {
			report.Name, report.State = args[0], args[1]
			return a.api.ReportStatus(ctx, id, report)
		}), a.out.Review)
	cmd.Flags().StringVar(&report.Commit, "commit", "", "the id of the `COMMIT` that was tested (required)")
	_ = cmd.MarkFlagRequired("commit") // it was just declared
	cmd.Flags().StringVar(&report.Description, "description", "", "a line of `TEXT` on the outcome")
	cmd.Flags().StringVar(&report.URL, "url", "", "the `URL` of the details")
	return a.withAuthor(cmd)
}
