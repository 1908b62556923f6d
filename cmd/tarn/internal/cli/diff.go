package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) diffCommand() *cobra.Command {
	var (
		query client.DiffQuery
		stat  bool
	)
	revision := a.completeRefs(client.Branch, client.Tag)
	cmd := a.clientCommand(&cobra.Command{
		Use:   "diff FROM TO",
		Short: "Show how tables, views and namespaces differ between two revisions",
		Example: `  tarn diff main etl
  tarn diff main etl --merge-base --stat
  tarn diff 'main@{1 day ago}' main --table shop.orders`,
		ValidArgsFunction: completeArgs(revision, revision),
	}, func(ctx context.Context, args []string) error {
		query.From, query.To = args[0], args[1]
		if stat {
			differences, err := collect(a.api.Diff(ctx, query))
			return show(a, differences, err, a.out.DiffStat)
		}
		return stream(a, a.api.Diff(ctx, query), spaced(a, a.out.Difference))
	})
	flags := cmd.Flags()
	flags.BoolVar(&query.MergeBase, "merge-base", false, "show only what TO did since it parted from FROM")
	flags.StringVar(&query.Table, "table", "", "only the table or view `NS.T`")
	flags.BoolVar(&stat, "stat", false, "show each entry on one line")
	completeFlag(cmd, "table", a.completeTablesAtArgument)
	return cmd
}
