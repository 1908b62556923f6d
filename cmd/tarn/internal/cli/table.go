package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const defaultHeadRows = 10

func (a *app) tableCommand() *cobra.Command {
	var at string
	list := a.clientCommand(&cobra.Command{
		Use:     "list [NS]",
		Short:   "List the tables and views, or those in and below one namespace",
		Example: "  tarn table list\n  tarn table list shop --at v1",
	}, func(ctx context.Context, args []string) error {
		return stream(a, a.api.Tables(ctx, at, optionalArg(args)), a.out.Entry)
	})

	describe := simple(a, "show NS.T", "Describe a table or view",
		"tarn table show shop.orders\n  tarn table show shop.orders@etl --json",
		func(ctx context.Context, args []string) (client.Table, error) {
			return a.api.Table(ctx, at, args[0])
		}, a.out.Table)

	limit := defaultHeadRows
	head := simple(a, "head NS.T", "Print the first rows of a table",
		"tarn table head shop.orders\n  tarn table head shop.orders --at main~1 -n 50",
		func(ctx context.Context, args []string) (client.Rows, error) {
			return a.api.Rows(ctx, at, args[0], limit)
		}, a.out.Rows)
	head.Flags().VarP(limitFlag(&limit), "limit", "n", "print at most `N` rows")

	var note client.Note
	drop := simple(a, "drop NS.T", "Remove a table or view from one branch; no file is deleted",
		"tarn table drop shop.returns --at etl -m 'No longer loaded'",
		func(ctx context.Context, args []string) (client.Commit, error) {
			return a.api.Drop(ctx, client.DropRequest{Note: note, Branch: at, Table: args[0]})
		}, a.out.CommitLine)
	a.addNoteFlags(drop, &note)

	for _, cmd := range []*cobra.Command{list, describe, head, drop} {
		a.addCheckoutFlag(cmd, &at, "at", "work at `REV`", client.Branch, client.Tag)
	}
	for _, cmd := range []*cobra.Command{describe, head, drop} {
		cmd.ValidArgsFunction = a.completeArgs(a.tablesAt(&at))
	}
	return groupOf("table", "List, describe, read, compact, drop and adopt tables and views",
		list, describe, head, a.tableCompactCommand(), drop, a.tableAdoptCommand(), a.tableShareCommand())
}

func (a *app) tableCompactCommand() *cobra.Command {
	var request client.CompactRequest
	cmd := simple(a, "compact NS.T", "Rewrite a table's small files, deletes and manifests; no row changes",
		"tarn table compact shop.orders --dry-run\n  tarn table compact shop.orders --on etl",
		func(ctx context.Context, args []string) (client.Compaction, error) {
			request.Table = args[0]
			return a.api.Compact(ctx, request)
		}, a.out.Compaction)
	a.addCheckoutFlag(cmd, &request.Branch, "on", "compact it on `BRANCH`", client.Branch)
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say which files would be rewritten, and change nothing")
	cmd.Flags().BoolVar(&request.Force, "force", false,
		"do not wait for a running Spark statement, or for the branch's open merge request")
	cmd.ValidArgsFunction = a.completeArgs(a.tablesAt(&request.Branch))
	return cmd
}
