package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const collectionsShown = 20

func (a *app) gcCommand() *cobra.Command {
	request := client.CollectRequest{Background: true}
	var history bool
	cmd := a.clientCommand(&cobra.Command{
		Use:   "gc",
		Short: "Expire old history, and delete the files that nothing retained can reach",
		Long: `Expire old history, and delete the files that nothing retained can reach.
Servers do this daily by themselves, and --history shows whether they wait for a confirmation.
A file is deleted by the first run after it has been garbage for the grace period.
If a run would give up an unusually large share, it stops, and the exit status is 3.`,
		Example: "  tarn gc --dry-run\n  tarn gc\n  tarn gc --history",
	}, func(ctx context.Context, _ []string) error {
		if history {
			return stream(a, atMost(collectionsShown, a.api.Collections(ctx)), a.out.CollectionLine)
		}
		collection, err := a.api.Collect(ctx, request)
		if err == nil {
			collection, err = a.awaitCollection(ctx, collection)
		}
		return show(a, collection, err, a.out.Collection)
	})
	addDryRunFlag(cmd, &request.DryRun)
	flags := cmd.Flags()
	flags.Var(spanFlag(&request.KeepSeconds), "keep",
		"keep `DURATION` of history on the refs that no pattern of 'tarn retention' matches (default 30d)")
	flags.Var(spanFlag(&request.GraceSeconds), "grace",
		"delete only what has been garbage for `DURATION`, which must outlast every write (default 3d)")
	flags.BoolVar(&request.Confirm, "yes", false, "go on where it would stop for a confirmation")
	flags.BoolVar(&request.TakeOver, "take-over", false,
		"declare that other databases which have used the warehouse are gone for good")
	flags.BoolVar(&history, "history", false, "list the last collections instead")
	for _, other := range []string{"dry-run", "keep", "grace", "yes", "take-over"} {
		cmd.MarkFlagsMutuallyExclusive("history", other)
	}
	return a.withAuthor(cmd)
}

// awaitCollection waits for the end of a collection, and prints its progress now and then.
func (a *app) awaitCollection(ctx context.Context, c client.Collection) (_ client.Collection, err error) {
	id, shown := c.ID, time.Now()
	for pause := firstPoll; c.State == client.CollectionRunning; pause = min(2*pause, lastPoll) {
		if time.Since(shown) >= progressInterval {
			shown = time.Now()
			a.errOut.CollectionProgress(c)
		}
		time.Sleep(pause)
		c, err = a.api.Collection(ctx, id)
		if err != nil {
			return c, fmt.Errorf("%w\nIf collection %d is still running, `tarn gc --history` tells how it ends",
				err, id)
		}
	}
	switch c.State {
	case client.CollectionDone:
		return c, nil
	case client.CollectionStopped:
		if !a.json {
			a.out.Garbage(c.Tables, "due")
		}
		return c, &client.Error{Type: "conflict", Message: c.Error}
	}
	return c, fmt.Errorf("collection %d %s while %s: %s", id, c.State, c.Stage,
		cmp.Or(c.Error, "the next one goes on from there"))
}

func (a *app) retentionCommand() *cobra.Command {
	set := simple(a, "set PATTERN DURATION", "Keep so much history of the refs that match; * sets the default",
		"tarn retention set main 180d",
		func(ctx context.Context, args []string) (client.RetentionList, error) {
			seconds, err := parseSeconds(args[1])
			if err != nil {
				return client.RetentionList{}, usageError{fmt.Errorf("invalid DURATION %q: %w", args[1], err)}
			}
			return a.api.Retain(ctx, client.Retention{Refs: args[0], Seconds: seconds})
		}, a.out.Retentions)
	remove := simple(a, "delete PATTERN", "Remove a pattern's retention", "tarn retention delete 'exp/*'",
		func(ctx context.Context, args []string) (client.RetentionList, error) {
			return a.api.Unretain(ctx, args[0])
		}, a.out.Retentions)
	list := simple(a, "list", "List the retentions", "tarn retention list",
		func(ctx context.Context, _ []string) (client.RetentionList, error) { return a.api.Retentions(ctx) },
		a.out.Retentions)
	return groupOf("retention", "Say how much history `tarn gc` keeps", a.withAuthor(set), list, a.withAuthor(remove))
}

func (a *app) eraseCommand() *cobra.Command {
	var request client.EraseRequest
	var filters []string
	cmd := simple(a, "erase NS.T",
		"List what keeps some rows of a table, or all that main no longer has, and with --yes destroy them",
		`tarn erase shop.customers --where "id = 7"`,
		func(ctx context.Context, args []string) (client.Erasure, error) {
			request.Table = args[0]
			if len(filters) > 1 { // the last alone would erase more than both together
				return client.Erasure{}, usageError{errors.New(`give --where once, and join tests with "and" or "or"`)}
			}
			if len(filters) == 1 { // an empty one is refused, and must not erase the whole history
				request.Where = &filters[0]
			}
			return a.api.Erase(ctx, request)
		}, a.out.Erasure)
	cmd.Flags().StringArrayVar(&filters, "where", nil,
		"erase the rows that match `EXPR` from every branch, tag and commit")
	cmd.Flags().BoolVar(&request.Confirm, "yes", false,
		"erase for good: without --where, every version but main's present rows")
	addDryRunFlag(cmd, new(bool)) // that is the default
	cmd.MarkFlagsMutuallyExclusive("dry-run", "yes")
	return a.withAuthor(cmd)
}

func (a *app) verifyCommand() *cobra.Command {
	return a.clientCommand(&cobra.Command{
		Use:               "verify [REV]",
		Short:             "Check the store's hashes, and that the files of every ref, or of REV, exist",
		Example:           "  tarn verify\n  tarn verify main",
		ValidArgsFunction: a.completeArgs(a.refNames(client.Branch, client.Tag)),
	}, func(ctx context.Context, args []string) error {
		verdict, err := a.api.Verify(ctx, optionalArg(args))
		err = show(a, verdict, err, a.out.Verdict)
		if err == nil && verdict.ProblemCount > 0 {
			return errShown
		}
		return err
	})
}
