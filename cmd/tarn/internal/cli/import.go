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

const progressInterval = 2 * time.Second

func (a *app) importCommand() *cobra.Command {
	return group("import", "Adopt another catalog's tables without copying data",
		"  tarn import rest https://catalog.example.com --on main --dry-run", a.importRESTCommand())
}

func (a *app) importRESTCommand() *cobra.Command {
	var (
		request client.ImportRequest
		config  importer.RESTConfig
	)
	cmd := a.clientCommand(&cobra.Command{
		Use:   "rest URI",
		Short: "Adopt an Iceberg REST catalog's namespaces, tables and views in one commit",
		Long: `Adopt an Iceberg REST catalog's namespaces, tables and views in one commit.

No file is copied, so the server must be allowed to read the tables where they are. Running it
again picks up what changed in the source, and never overwrites a change made in Tarn. What
cannot be imported is listed with its reason, and the exit status is still 0.`,
		Example: `  tarn import rest https://catalog.example.com --on main --dry-run
  tarn import rest https://catalog.example.com --warehouse prod --namespace sales --namespace 'raw_*'`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, args []string) error {
		config.URI = args[0]
		if config.Token == "" && config.Credential == "" {
			config.Token, config.Credential = os.Getenv("TARN_SOURCE_TOKEN"), os.Getenv("TARN_SOURCE_CREDENTIAL")
		}
		config.Token, config.Credential = strings.TrimSpace(config.Token), strings.TrimSpace(config.Credential)
		config.OAuthURL = cmp.Or(config.OAuthURL, os.Getenv("TARN_SOURCE_OAUTH_URL"))
		source, err := importer.NewREST(ctx, config)
		if err != nil {
			return usageError{err}
		}
		if request.Branch, err = a.orCheckedOut(ctx, request.Branch); err != nil {
			return err
		}
		// A misspelt branch should not wait for the end of a long walk.
		if _, err := a.api.Resolve(ctx, request.Branch); err != nil {
			return err
		}
		request.Source = source.Name()
		if request.Entries, err = source.Walk(ctx, request.Namespaces, a.progress()); err != nil {
			return fmt.Errorf("nothing was imported from %s: %w", request.Source, err)
		}
		a.errOut.Line("Waiting for the server to read the metadata files")
		result, err := a.api.Import(ctx, request)
		if err == nil {
			defer a.errOut.Line("Warning: %s", result.Warning)
		}
		return show(a, result, err, func(result client.ImportResult) { a.out.Import(result, request.DryRun) })
	})
	a.addRevisionFlag(cmd, &request.Branch, "on", "import into `BRANCH`", client.Branch)
	a.addNoteFlags(cmd, &request.Note)
	flags := cmd.Flags()
	flags.StringArrayVar((*[]string)(&request.Namespaces), "namespace", nil, "import only namespaces that match `PATTERN`, with those nested in them; repeatable")
	flags.BoolVar(&request.DryRun, "dry-run", false, "report the outcome and change nothing")
	flags.StringVar(&config.Warehouse, "warehouse", "", "ask the source for its warehouse `NAME`")
	flags.StringVar(&config.Token, "source-token", "", "send the source `TOKEN` as a bearer token (TARN_SOURCE_TOKEN)")
	flags.StringVar(&config.Credential, "source-credential", "", "get a token for the source as the OAuth client `ID:SECRET` (TARN_SOURCE_CREDENTIAL)")
	flags.StringVar(&config.OAuthURL, "source-oauth-url", "", "get that token from `URL` (TARN_SOURCE_OAUTH_URL, default URI/v1/oauth/tokens)")
	flags.StringVar(&config.Scope, "source-scope", "catalog", "ask for that token with `SCOPE`")
	return cmd
}

// progress prints the end of each stage, and a line now and then during a long one.
func (a *app) progress() importer.Progress {
	last := time.Now()
	return func(stage string, done, total int) {
		if done == total || time.Since(last) >= progressInterval {
			last = time.Now()
			a.errOut.Line("%s: %s of %s", stage, done, total)
		}
	}
}
