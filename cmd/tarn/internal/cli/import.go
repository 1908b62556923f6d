package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/api/client"
	"github.com/tarn-catalog/tarn/cmd/tarn/internal/importer"
)

var progressInterval = 2 * time.Second

const importHelp = `

No file is copied, so the server must be allowed to read the tables where they are. Running it
again picks up what changed in the source, and never overwrites a change made in Tarn. What
cannot be imported is listed with its reason, and the exit status is still 0.`

func (a *app) importCommand() *cobra.Command {
	return group("import", "Adopt another catalog's tables without copying data",
		"  tarn import rest https://catalog.example.com --on main --dry-run\n"+
			"  tarn import hms thrift://metastore.example.com:9083 --namespace sales",
		a.importRESTCommand(), a.importHMSCommand(), a.importGlueCommand())
}

// importFrom completes the command for one kind of source. An error from open is wrong usage.
func (a *app) importFrom(
	cmd *cobra.Command, open func(ctx context.Context, args []string) (importer.Source, error),
) *cobra.Command {
	var request client.ImportRequest
	cmd.Long, cmd.ValidArgsFunction = cmd.Short+"."+importHelp+cmd.Long, cobra.NoFileCompletions
	cmd = a.clientCommand(cmd, func(ctx context.Context, args []string) error {
		source, err := open(ctx, args)
		if err != nil {
			return usageError{err}
		}
		if err := a.orCheckedOut(ctx, &request.Branch); err != nil {
			return err
		}
		// A misspelt branch should not wait for the end of a long walk.
		if _, err := a.api.Resolve(ctx, request.Branch); err != nil {
			return err
		}
		request.Entries, err = source.Walk(ctx, request.Namespaces, a.progress())
		if err != nil {
			return fmt.Errorf("nothing was imported from %s: %w", source.Name(), err)
		}
		request.Source = source.Name()
		a.errOut.Line("Waiting for the server to check the tables")
		result, err := a.api.Import(ctx, request)
		if err == nil {
			defer a.errOut.Line("Warning: %s", result.Warning)
		}
		return show(a, result, err, func(result client.ImportResult) { a.out.Import(result, request.DryRun) })
	})
	a.addRevisionFlag(cmd, &request.Branch, "on", "import into `BRANCH`", client.Branch)
	a.addNoteFlags(cmd, &request.Note)
	cmd.Flags().StringArrayVar((*[]string)(&request.Namespaces), "namespace", nil,
		"import only namespaces that match `PATTERN`, with those nested in them; repeatable")
	addDryRunFlag(cmd, &request.DryRun)
	return cmd
}

func (a *app) importRESTCommand() *cobra.Command {
	var config importer.RESTConfig
	cmd := a.importFrom(&cobra.Command{
		Use:   "rest URI",
		Short: "Adopt an Iceberg REST catalog's namespaces, tables and views in one commit",
		Example: `  tarn import rest https://catalog.example.com --on main --dry-run
  tarn import rest https://catalog.example.com --warehouse prod --namespace sales --namespace 'raw_*'`,
	}, func(ctx context.Context, args []string) (importer.Source, error) {
		config.URI = args[0]
		if config.Token == "" && config.Credential == "" {
			config.Token, config.Credential = os.Getenv("TARN_SOURCE_TOKEN"), os.Getenv("TARN_SOURCE_CREDENTIAL")
		}
		config.Token, config.Credential = strings.TrimSpace(config.Token), strings.TrimSpace(config.Credential)
		config.OAuthURL = cmp.Or(config.OAuthURL, os.Getenv("TARN_SOURCE_OAUTH_URL"))
		return importer.NewREST(ctx, config)
	})
	flags := cmd.Flags()
	flags.StringVar(&config.Warehouse, "warehouse", "", "ask the source for its warehouse `NAME`")
	flags.StringVar(&config.Token, "source-token", "", "send the source `TOKEN` as a bearer token (TARN_SOURCE_TOKEN)")
	flags.StringVar(&config.Credential, "source-credential", "",
		"get a token for the source as the OAuth client `ID:SECRET` (TARN_SOURCE_CREDENTIAL)")
	flags.StringVar(&config.OAuthURL, "source-oauth-url", "",
		"get that token from `URL` (TARN_SOURCE_OAUTH_URL, default URI/v1/oauth/tokens)")
	flags.StringVar(&config.Scope, "source-scope", "catalog", "ask for that token with `SCOPE`")
	return cmd
}

func (a *app) importHMSCommand() *cobra.Command {
	return a.importFrom(&cobra.Command{
		Use:   "hms URI",
		Short: "Adopt a Hive metastore's databases, tables, views, partitions and functions in one commit",
		Long:  "\n\nColumn statistics are not imported. HDFS and Kerberos are not supported.",
		Example: `  tarn import hms thrift://metastore.example.com:9083 --on main --dry-run
  tarn import hms thrift://metastore.example.com:9083 --namespace sales --namespace 'raw_*'`,
	}, func(_ context.Context, args []string) (importer.Source, error) { return importer.NewHMS(args[0]) })
}

func (a *app) importGlueCommand() *cobra.Command {
	var catalogID string
	cmd := a.importFrom(&cobra.Command{
		Use:   "glue",
		Short: "Adopt an AWS Glue catalog's databases, tables, views and partitions in one commit",
		Long: "\n\nThe region and credentials come from the standard AWS_* variables and files. " +
			"Column statistics\nand functions are not imported.",
		Example: `  tarn import glue --on main --dry-run
  tarn import glue --catalog-id 123456789012 --namespace sales`,
	}, func(ctx context.Context, _ []string) (importer.Source, error) {
		return importer.NewGlue(ctx, catalogID)
	})
	cmd.Flags().StringVar(&catalogID, "catalog-id", "",
		"read the catalog with `ID` (default that of the caller's account)")
	return cmd
}

// progress prints the end of each stage, and a line now and then during a long one.
func (a *app) progress() importer.Progress {
	last := time.Now()
	return func(stage string, done, total int) {
		if done != total && time.Since(last) < progressInterval {
			return
		}
		last = time.Now()
		if total < 0 {
			a.errOut.Line("%s: %s so far", stage, done)
		} else {
			a.errOut.Line("%s: %s of %s", stage, done, total)
		}
	}
}
