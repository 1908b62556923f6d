package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const defaultShownRows = 100

// rowDiffFlags are those that make diff compare rows.
type rowDiffFlags struct {
	cmd    *cobra.Command
	isRows bool
	query  client.RowDiffQuery
}

func (f *rowDiffFlags) addTo(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.BoolVar(&f.isRows, "rows", false, "show the rows of --table that differ")
	flags.StringVar(&f.query.Key, "key", "", "with --rows, pair rows by the columns `COL,...`")
	flags.StringVar(&f.query.Where, "where", "", "with --rows, only rows that match `EXPR` before or after")
	flags.IntVarP(&f.query.Limit, "limit", "n", defaultShownRows, "with --rows, show at most `N`; 0 only counts")
}

// check refuses flags that would have no effect.
func (f *rowDiffFlags) check(table string, stat bool) error {
	for _, name := range []string{"key", "where", "limit"} {
		if !f.isRows && f.cmd.Flags().Changed(name) {
			return usageError{fmt.Errorf("--%s needs --rows", name)}
		}
	}
	switch {
	case f.isRows && table == "":
		return usageError{errors.New("--rows needs --table NS.T")}
	case f.isRows && stat:
		return usageError{errors.New("--rows does not go with --stat: to count rows, give --limit 0")}
	}
	return nil
}

func (a *app) diffRows(ctx context.Context, sides client.DiffQuery, query client.RowDiffQuery) error {
	query.From, query.To, query.Table, query.MergeBase = sides.From, sides.To, sides.Table, sides.MergeBase
	diff, err := a.api.DiffRows(ctx, query)
	return show(a, diff, err, a.out.RowDiff)
}

func (a *app) blameCommand() *cobra.Command {
	query := client.BlameQuery{Limit: defaultShownRows}
	cmd := a.clientCommand(&cobra.Command{
		Use:   "blame NS.T",
		Short: "Show which commit gave each of some rows its values",
		Long: `Show which commit gave each of some rows its values.

A compaction is never to blame, and a row that a merge brought is followed into the merged branch.`,
		Example: `  tarn blame shop.orders --where 'id = 7'
  tarn blame shop.orders --where "status = 'lost' and id > 100" --at etl --json`,
		ValidArgsFunction: a.completeArgs(a.tablesAt(&query.Revision)),
	}, func(ctx context.Context, args []string) error {
		query.Table = args[0]
		blame, err := a.api.Blame(ctx, query)
		if a.json {
			a.errOut.Unblamed(blame) // the array has no place for the total
		}
		return show(a, blame.Rows, err, func([]client.BlamedRow) { a.out.Blame(blame) })
	})
	cmd.Flags().StringVar(&query.Where, "where", "", "the rows that match `EXPR` (required)")
	_ = cmd.MarkFlagRequired("where") // it was just declared
	cmd.Flags().VarP(limitFlag(&query.Limit), "limit", "n", "show at most `N` rows")
	a.addCheckoutFlag(cmd, &query.Revision, "at", "take the rows at `REV`", client.Branch, client.Tag)
	return cmd
}
