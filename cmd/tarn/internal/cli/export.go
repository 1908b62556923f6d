package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
)

const (
	firstPoll = 20 * time.Millisecond
	lastPoll  = time.Second
)

const exportHint = "expected a number from `tarn export list`"

func (a *app) exportCommand() *cobra.Command {
	display := simple(a, "show ID", "Show an export's tables, progress or error", "tarn export show 12",
		withID(exportHint, func(ctx context.Context, id int64, _ []string) (client.Export, error) {
			return a.api.ExportByID(ctx, id)
		}), a.out.Export)
	var unregister bool
	remove := simple(a, "delete ID", "Stop an export, and remove those of its files that no other export needs",
		"tarn export delete 12",
		withID(exportHint, func(ctx context.Context, id int64, _ []string) (client.Export, error) {
			return a.api.DeleteExport(ctx, id, unregister)
		}), func(e client.Export) { a.out.Line("Deleted export %s to %s.", e.ID, e.Destination) })
	remove.Flags().BoolVar(&unregister, "unregister", false,
		"drop the tables that still point to it from Glue or the metastore")
	unfollow := simple(a, "unfollow DESTINATION", "Stop exporting a branch whenever it changes; its exports stay",
		"tarn export unfollow s3://lake/exports",
		func(ctx context.Context, args []string) (client.Follow, error) { return a.api.Unfollow(ctx, args[0]) },
		func(f client.Follow) {
			a.out.Line("%s is no longer exported to %s.", f.Settings.Revision, f.Destination)
		})
	return group("export", "Publish a revision's tables to Athena and other engines that cannot reach Tarn",
		"  tarn export symlink main --to s3://lake/exports --glue-database 'lake_{namespace}' --follow\n"+
			"  tarn export list",
		a.exportSymlinkCommand(), a.exportIcebergCommand(), a.exportListCommand(), display, remove, unfollow)
}

func (a *app) exportSymlinkCommand() *cobra.Command {
	request := &client.ExportRequest{ExportSettings: client.ExportSettings{Kind: client.SymlinkExport}}
	cmd := a.exportAs(request, &cobra.Command{
		Use:   "symlink REV",
		Short: "Write symlink tables, with Athena's DDL, that have exactly the rows of one commit",
		Long: `Write symlink tables, with Athena's DDL, that have exactly the rows of one commit.

The server does the work, with its own access to storage and Glue. If a plain link to a file
would give wrong rows, as after a row-level delete or a rename of a column, nothing is exported.`,
		Example: `  tarn export symlink v1 --to s3://lake/exports --table sales.orders
  tarn export symlink main --to s3://lake/exports --namespace sales --glue-database sales_live --materialize --follow`,
	})
	flags := cmd.Flags()
	flags.StringVar(&request.To, "to", "", "write to a new directory in `URI` (required)")
	_ = cmd.MarkFlagRequired("to") // it was just declared
	flags.BoolVar(&request.Materialize, "materialize", false, "rewrite the files that cannot be linked")
	flags.BoolVar(&request.Unpartitioned, "unpartitioned", false,
		"make tables without partitions, which switch atomically")
	flags.StringVar(&request.HMS, "hms", "", "register the tables in the Hive metastore at `URI`")
	flags.StringVar(&request.Database, "database", "",
		"put them in the database `NAME`, in the DDL and with --hms (default {namespace})")
	cmd.MarkFlagsMutuallyExclusive("glue-database", "hms")
	cmd.MarkFlagsMutuallyExclusive("glue-database", "database")
	return cmd
}

func (a *app) exportIcebergCommand() *cobra.Command {
	cmd := a.exportAs(&client.ExportRequest{ExportSettings: client.ExportSettings{Kind: client.IcebergExport}},
		&cobra.Command{
			Use:   "iceberg REV",
			Short: "Register the Iceberg metadata of one commit's tables in Glue",
			Long: `Register the Iceberg metadata of one commit's tables in Glue.

Give Glue's users only the right to read the warehouse: DROP TABLE and VACUUM in Athena
delete an Iceberg table's files, which are Tarn's.`,
			Example: "  tarn export iceberg main --glue-database 'lake_{namespace}' --follow",
		})
	_ = cmd.MarkFlagRequired("glue-database") // exportAs has declared it
	return cmd
}

// exportAs completes the command for one kind of export.
func (a *app) exportAs(request *client.ExportRequest, cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = a.complete(a.refNames(client.Branch, client.Tag))
	cmd = replying(a, cmd, func(ctx context.Context, args []string) (client.Export, error) {
		if !request.Follow && (request.IntervalSeconds != 0 || request.Keep != 0) {
			return client.Export{}, usageError{errors.New("--interval and --keep need --follow")}
		}
		request.Revision, request.Background = args[0], true
		export, err := a.api.Export(ctx, *request)
		if err != nil {
			return export, err
		}
		return a.await(ctx, export)
	}, a.out.Export)
	addTablesFlag(cmd, &request.Tables)
	flags := cmd.Flags()
	flags.StringArrayVar(&request.Namespaces, "namespace", nil, "only the tables in `NS`, at any depth; repeatable")
	flags.StringArrayVar(&request.Exclude, "exclude", nil, "leave out the table or namespace `NAME`; repeatable")
	flags.StringVar(&request.GlueDatabase, "glue-database", "",
		"register the tables in Glue's database `NAME`, in which {namespace} stands for each table's")
	flags.BoolVar(&request.Follow, "follow", false, "have the server export the branch again whenever it changes")
	flags.Var(secondsFlag(&request.IntervalSeconds), "interval",
		"with --follow, wait at least `DURATION` between exports (default 1m)")
	flags.Var(limitFlag(&request.Keep), "keep", "with --follow, keep the last `N` exports (default 3)")
	return a.withAuthor(cmd)
}

// await waits for the end of an export, and prints its progress now and then.
func (a *app) await(ctx context.Context, export client.Export) (_ client.Export, err error) {
	id, shown := export.ID, time.Now()
	for pause := firstPoll; export.State == client.ExportRunning; pause = min(2*pause, lastPoll) {
		if time.Since(shown) >= progressInterval {
			shown = time.Now()
			a.errOut.ExportProgress(*export.Progress)
		}
		time.Sleep(pause)
		export, err = a.api.ExportByID(ctx, id)
		if err != nil {
			return export, fmt.Errorf("%w\nIf export %d is still running, `tarn export show %[2]d` tells how it ends, "+
				"and `tarn export delete %[2]d` stops it", err, id)
		}
	}
	if export.Error != nil {
		return export, export.Error
	}
	return export, nil
}

func (a *app) exportListCommand() *cobra.Command {
	var destination string
	cmd := a.clientCommand(&cobra.Command{
		Use:     "list",
		Short:   "List the exports, newest first, and the branches that are followed",
		Example: "  tarn export list --to s3://lake/exports",
	}, func(ctx context.Context, _ []string) error {
		type listing struct {
			Follows []client.Follow `json:"follows"`
			Exports []client.Export `json:"exports"`
		}
		follows, err := a.api.Follows(ctx)
		all := listing{Follows: follows}
		if err == nil {
			all.Exports, err = collect(a.api.Exports(ctx, destination))
		}
		if destination != "" { // the server spells it in its own way
			all.Follows = slices.DeleteFunc(all.Follows, func(f client.Follow) bool {
				return f.Destination != destination &&
					(len(all.Exports) == 0 || f.Destination != all.Exports[0].Destination)
			})
		}
		return show(a, all, err, func(all listing) { a.out.Exports(all.Follows, all.Exports) })
	})
	cmd.Flags().StringVar(&destination, "to", "", "only the exports to `DESTINATION`")
	return cmd
}
