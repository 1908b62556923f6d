package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const defaultHeadRows = 10

func (a *app) tableCommand() *cobra.Command {
	return groupOf("table", "List, describe, read, drop and adopt tables and views",
		a.tableListCommand(), a.tableShowCommand(), a.tableHeadCommand(), a.tableDropCommand(),
		a.tableAdoptCommand(), a.tableShareCommand())
}

// atCommand is a clientCommand that works at the revision in --at.
func (a *app) atCommand(
	cmd *cobra.Command, run func(ctx context.Context, at string, args []string) error,
) *cobra.Command {
	var at string
	a.addCheckoutFlag(cmd, &at, "at", "work at `REV`", client.Branch, client.Tag)
	return a.clientCommand(cmd, func(ctx context.Context, args []string) error { return run(ctx, at, args) })
}

func (a *app) tableListCommand() *cobra.Command {
	return a.atCommand(&cobra.Command{
		Use:     "list [NS]",
		Short:   "List the tables and views, or those in and below one namespace",
		Example: "  tarn table list\n  tarn table list shop --at v1",
	}, func(ctx context.Context, at string, args []string) error {
		return stream(a, a.api.Tables(ctx, at, optionalArg(args)), a.out.Entry)
	})
}

func (a *app) tableShowCommand() *cobra.Command {
	return a.atCommand(&cobra.Command{
		Use:               "show NS.T",
		Short:             "Describe a table or view",
		Example:           "  tarn table show shop.orders\n  tarn table show shop.orders@etl --json",
		ValidArgsFunction: completeArgs(a.completeTablesAtFlag),
	}, func(ctx context.Context, at string, args []string) error {
		table, err := a.api.Table(ctx, at, args[0])
		return show(a, table, err, a.out.Table)
	})
}

func (a *app) tableHeadCommand() *cobra.Command {
	limit := defaultHeadRows
	cmd := a.atCommand(&cobra.Command{
		Use:               "head NS.T",
		Short:             "Print the first rows of a table",
		Example:           "  tarn table head shop.orders\n  tarn table head shop.orders --at main~1 -n 50",
		ValidArgsFunction: completeArgs(a.completeTablesAtFlag),
	}, func(ctx context.Context, at string, args []string) error {
		rows, err := a.api.Rows(ctx, at, args[0], limit)
		return show(a, rows, err, a.out.Rows)
	})
	cmd.Flags().VarP(limitFlag(&limit), "limit", "n", "print at most `N` rows")
	return cmd
}

func (a *app) tableDropCommand() *cobra.Command {
	var note client.Note
	cmd := a.atCommand(&cobra.Command{
		Use:               "drop NS.T",
		Short:             "Remove a table or view from one branch; no file is deleted",
		Example:           "  tarn table drop shop.returns --at etl -m 'No longer loaded'",
		ValidArgsFunction: completeArgs(a.completeTablesAtFlag),
	}, func(ctx context.Context, at string, args []string) error {
		commit, err := a.api.Drop(ctx, client.DropRequest{Note: note, Branch: at, Table: args[0]})
		return show(a, commit, err, a.out.CommitLine)
	})
	a.addNoteFlags(cmd, &note)
	return cmd
}
