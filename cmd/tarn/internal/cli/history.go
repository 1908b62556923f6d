package cli

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const maxLogPage = 100

func (a *app) logCommand() *cobra.Command {
	var query client.LogQuery
	var limit int
	var oneline bool
	cmd := a.clientCommand(&cobra.Command{
		Use:   "log [REV]",
		Short: "Show the commits that lead to a revision, newest first",
		Long: `Show the commits that lead to a revision, newest first. A merge appears as one commit.

REV defaults to the checked-out branch.`,
		Example: `  tarn log --oneline -n 10
  tarn log etl --table shop.orders --since '2 days ago'
  tarn log --meta run=4711 --json`,
		ValidArgsFunction: a.completeArgs(a.refNames(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) error {
		query.Revision = optionalArg(args)
		if err := a.orCheckedOut(ctx, &query.Revision); err != nil {
			return err
		}
		query.PageSize = min(limit, maxLogPage)
		commits := atMost(limit, a.api.Log(ctx, query))
		printCommit, found := spaced(a, a.out.Commit), false
		if oneline {
			printCommit = a.out.CommitLine
		}
		err := stream(a, commits, func(commit client.Commit) { found = true; printCommit(commit) })
		if err == nil && !found && !a.json { // silence would hide a misspelled table
			a.errOut.Line("No commit matches.")
		}
		return err
	})
	flags := cmd.Flags()
	flags.StringVar(&query.Table, "table", "", "only commits that changed the table or view `NS.T`")
	flags.StringVar(&query.Since, "since", "", "only commits since `TIME`, such as 2026-03-01 or '2 hours ago'")
	flags.StringVar(&query.Until, "until", "", "only commits until `TIME`")
	flags.StringVar(&query.Author, "author", "", "only commits by `NAME`")
	flags.Var(metaFlag(&query.Meta), "meta", "only commits that record `KEY=VALUE`; repeatable")
	flags.VarP(limitFlag(&limit), "limit", "n", "show at most `N` commits")
	flags.BoolVar(&oneline, "oneline", false, "show each commit on one line")
	completeFlag(cmd, "table", a.complete(a.tablesAtArgument))
	return cmd
}

// atMost ends items after limit of them, or never if that is zero.
func atMost[T any](limit int, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		seen := 0
		for item, err := range items {
			seen++
			if !yield(item, err) || seen == limit {
				return
			}
		}
	}
}

// spaced puts an empty line between the items that it prints.
func spaced[T any](a *app, printItem func(T)) func(T) {
	first := true
	return func(item T) {
		if !first {
			a.out.Line("")
		}
		first = false
		printItem(item)
	}
}

func (a *app) diffCommand() *cobra.Command {
	var query client.DiffQuery
	var stat bool
	var rows rowDiffFlags
	revision := a.refNames(client.Branch, client.Tag)
	cmd := a.clientCommand(&cobra.Command{
		Use:   "diff FROM TO",
		Short: "Show how tables, views and namespaces differ between two revisions",
		Example: `  tarn diff main etl
  tarn diff main etl --merge-base --stat
  tarn diff 'main@{1 day ago}' main --table shop.orders
  tarn diff main etl --table shop.orders --rows --key id --where 'id < 100'`,
		ValidArgsFunction: a.completeArgs(revision, revision),
	}, func(ctx context.Context, args []string) error {
		query.From, query.To = args[0], args[1]
		if err := rows.check(query.Table, stat); err != nil {
			return err
		}
		if rows.isRows {
			return a.diffRows(ctx, query, rows.query)
		}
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
	rows.addTo(cmd)
	completeFlag(cmd, "table", a.complete(a.tablesAtArgument))
	return cmd
}
