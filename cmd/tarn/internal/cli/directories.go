package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

func (a *app) statusCommand() *cobra.Command {
	var branch string
	cmd := a.clientCommand(&cobra.Command{
		Use:     "status",
		Short:   "Show the files of Hive tables that engines have changed and Tarn has not recorded",
		Example: "  tarn status\n  tarn status --on etl --json",
	}, func(ctx context.Context, _ []string) error {
		branch, err := a.orCheckedOut(ctx, branch)
		if err != nil {
			return err
		}
		status, err := a.api.Status(ctx, branch)
		return show(a, status, err, a.out.Status)
	})
	a.addRevisionFlag(cmd, &branch, "on", "look at `BRANCH`", client.Branch)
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
	}, func(ctx context.Context, _ []string) (err error) {
		if request.Branch, err = a.orCheckedOut(ctx, request.Branch); err != nil {
			return err
		}
		status, err := a.api.Record(ctx, request)
		if err := show(a, status, err, a.out.Status); err != nil {
			return err
		}
		for _, directory := range status.Directories {
			if directory.Problem != "" && !a.json {
				return fmt.Errorf("the files of %s were not recorded", directory.Name)
			}
		}
		return nil
	})
	a.addRevisionFlag(cmd, &request.Branch, "on", "commit to `BRANCH`", client.Branch)
	addTablesFlag(cmd, &request.Tables)
	a.addNoteFlags(cmd, &request.Note)
	return cmd
}

func (a *app) syncCommand() *cobra.Command {
	var request client.SyncRequest
	cmd := a.clientCommand(&cobra.Command{
		Use:   "sync",
		Short: "Put the files of Hive tables in place, ahead of the engines that will read them",
		Long: `Put the files of Hive tables in place, ahead of the engines that will read them.

Tarn does so by itself when an engine first asks for a table. On an object store that is
a copy, and the engine is told to try again until it is done.`,
		Example: "  tarn sync --on etl\n  tarn sync --on etl --table logs.clicks --discard",
	}, func(ctx context.Context, _ []string) (err error) {
		if request.Revision, err = a.orCheckedOut(ctx, request.Revision); err != nil {
			return err
		}
		result, err := a.api.Sync(ctx, request)
		return show(a, result, err, a.out.Synced)
	})
	a.addRevisionFlag(cmd, &request.Revision, "on", "prepare `REV`", client.Branch, client.Tag)
	addTablesFlag(cmd, &request.Tables)
	cmd.Flags().BoolVar(&request.Discard, "discard", false, "undo unrecorded changes; new files are set aside, not deleted")
	return cmd
}

func addTablesFlag(cmd *cobra.Command, tables *[]string) {
	cmd.Flags().StringArrayVar(tables, "table", nil, "only `NS.T`; repeatable")
}
