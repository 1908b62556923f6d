package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) statusCommand() *cobra.Command {
	var branch string
	cmd := simple(a, "status", "Show the files of Hive tables that engines have changed and Tarn has not recorded",
		"tarn status\n  tarn status --on etl --json",
		func(ctx context.Context, _ []string) (client.Status, error) { return a.api.Status(ctx, branch) }, a.out.Status)
	a.addCheckoutFlag(cmd, &branch, "on", "look at `BRANCH`", client.Branch)
	return cmd
}

func (a *app) commitCommand() *cobra.Command {
	var request client.RecordRequest
	cmd := a.clientCommand(&cobra.Command{
		Use:   "commit",
		Short: "Record the files of Hive tables that engines have changed",
		Long: `Record the files of Hive tables that engines have changed, in one commit for each table.

Engines often write these tables without telling the metastore. Tarn also records before
it branches, tags, merges or undoes, so this is for giving a change its own message.`,
		Example: "  tarn commit --on etl -m 'Reload March'\n  tarn commit --table logs.clicks",
	}, func(ctx context.Context, _ []string) error {
		status, err := a.api.Record(ctx, request)
		if err := show(a, status, err, a.out.Status); err != nil {
			return err
		}
		for _, directory := range status.Directories {
			if directory.Problem != "" && a.json {
				return errShown
			}
			if directory.Problem != "" {
				return fmt.Errorf("the files of %s were not recorded", directory.Name)
			}
		}
		return nil
	})
	a.addCheckoutFlag(cmd, &request.Branch, "on", "commit to `BRANCH`", client.Branch)
	addTablesFlag(cmd, &request.Tables)
	cmd.Flags().BoolVar(&request.Force, "force", false, "record even what looks unfinished, wiped or restored")
	a.addNoteFlags(cmd, &request.Note)
	return cmd
}

func (a *app) syncCommand() *cobra.Command {
	var request client.SyncRequest
	cmd := replying(a, &cobra.Command{
		Use:   "sync",
		Short: "Put the files of Hive tables in place, ahead of the engines that will read them",
		Long: `Put the files of Hive tables in place, ahead of the engines that will read them.

Tarn does so by itself when an engine first asks for a table. On an object store that is
a copy, and the engine is told to try again until it is done.`,
		Example: "  tarn sync --on etl\n  tarn sync --on etl --table logs.clicks --discard",
	}, func(ctx context.Context, _ []string) (client.SyncResult, error) {
		return a.api.Sync(ctx, request)
	}, a.out.Synced)
	a.addCheckoutFlag(cmd, &request.Revision, "on", "prepare `REV`", client.Branch, client.Tag)
	addTablesFlag(cmd, &request.Tables)
	cmd.Flags().BoolVar(&request.Discard, "discard", false,
		"undo unrecorded changes; new files are set aside, not deleted")
	addAnySizeFlag(cmd, &request.AnySize)
	return cmd
}

func (a *app) tableAdoptCommand() *cobra.Command {
	var request client.AdoptRequest
	cmd := replying(a, &cobra.Command{
		Use:   "adopt NS.T",
		Short: "Make the files of an imported or external table on main Tarn's own",
		Long: `Make the files of an imported or external table on main Tarn's own.

A Hive or Delta table becomes isolated. Its directory stays main's, where a merge or a revert
then adds and removes files, and other branches get their own. Stop writing the table through
any other catalog first.`,
		Example: "  tarn table adopt logs.clicks",
	}, func(ctx context.Context, args []string) (client.ModeResult, error) {
		request.Table = args[0]
		return a.api.Adopt(ctx, request)
	}, a.out.Adopted)
	addAnySizeFlag(cmd, &request.AnySize)
	a.addNoteFlags(cmd, &request.Note)
	return cmd
}

func (a *app) tableShareCommand() *cobra.Command {
	var request client.ShareRequest
	cmd := simple(a, "share NS.T",
		"Stop versioning the files of a Hive or Delta table on main, so that branches copy nothing",
		"tarn table share logs.clicks",
		func(ctx context.Context, args []string) (client.ModeResult, error) {
			request.Table = args[0]
			return a.api.Share(ctx, request)
		}, a.out.Shared)
	a.addNoteFlags(cmd, &request.Note)
	return cmd
}

func addAnySizeFlag(cmd *cobra.Command, anySize *bool) {
	cmd.Flags().BoolVar(anySize, "any-size", false, "copy the files even past the server's --max-copy-size")
}

func addTablesFlag(cmd *cobra.Command, tables *[]string) {
	cmd.Flags().StringArrayVar(tables, "table", nil, "only `NS.T`; repeatable")
}
