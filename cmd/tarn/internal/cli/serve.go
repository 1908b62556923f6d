package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/cmd/build"
	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/cmd/server"
	"github.com/tarn-catalog/tarn/cmd/tarn/internal/demo"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the catalog server",
		Long: `Run the catalog server. With no flags it keeps a private Postgres and a local warehouse
in its data directory.

Each flag is also a variable (--database-url is TARN_DATABASE_URL) and a key of the
config file. A flag beats a variable, and a variable beats the file.`,
		Example: `  tarn serve --demo
  tarn serve --data-dir ./lake --listen 127.0.0.1:9000
  tarn serve --hms-listen 127.0.0.1:9083 --hms-listen dev=127.0.0.1:9084
  TARN_DATABASE_URL=postgres://tarn@db/tarn tarn serve --warehouse /mnt/lake`,
		Args: cobra.MatchAll(checkArgs, refuseFlags("server", "token", "json")),
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load(cmd.Flags())
			if err != nil {
				return err
			}
			a.started = true
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return a.serve(ctx, settings, settings.Logger(cmd.ErrOrStderr()))
		},
	}
	config.AddFlags(cmd.Flags())
	for _, name := range []string{"config", "data-dir", "warehouse", "allow-location"} {
		completeFlag(cmd, name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	}
	help := cmd.HelpFunc()
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
		help(cmd, args)
	})
	return cmd
}

// refuseFlags keeps anyone from believing that serve --token protects the server, or that backup --server copies it.
func refuseFlags(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, _ []string) error {
		if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
			return fmt.Errorf("--%s is for client commands, not for %s", names[i],
				strings.TrimPrefix(cmd.CommandPath(), "tarn "))
		}
		return nil
	}
}

// untilSignal ends the context at the first request to stop, and lets a second one kill the process.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func (a *app) serve(ctx context.Context, settings config.Config, log *slog.Logger) error {
	var demoErr error
	return server.Run(ctx, settings, log, server.Hooks{
		Prepare: func(ctx context.Context, info server.Info) error {
			if !settings.Demo {
				return nil
			}
			demoErr = demo.Load(ctx, info.LocalURL, info.Warehouse)
			if demoErr != nil && !errors.Is(demoErr, demo.ErrNotNew) {
				return fmt.Errorf("load the demo: %w", demoErr)
			}
			return nil
		},
		Ready: func(info server.Info) {
			a.printBanner(info, settings.DataDir)
			if demoErr != nil {
				a.out.Line("\nThe demo was not loaded: %s.", demoErr)
			} else if settings.Demo {
				a.printTour(info.LocalURL)
			}
		},
	})
}

func (a *app) printBanner(info server.Info, dataDir string) {
	a.out.Line("Tarn is listening on %s", info.URL)
	a.out.Line("  Web UI            %s/", info.LocalURL)
	a.out.Line("  Iceberg REST URI  %s/iceberg", info.LocalURL)
	for _, thrift := range info.Thrift {
		a.out.Line("  Hive Metastore    %s (%s)", thrift.URI, thrift.Revision)
	}
	a.out.Line("  Warehouse         %s", info.Warehouse)
	if dataDir != "" {
		a.out.Line("  Data directory    %s", dataDir)
	}
}

func (a *app) printTour(url string) {
	a.out.Line(
		"\nThe demo is loaded: a shop on main, and changes to it on the branch dev. Both have added to shop.orders")
	a.out.Line("since they parted. Review dev, merge it and undo the merge, at %s/ui/compare?source=dev", url)
	a.out.Line("or in another terminal:\n")
	if url != defaultServer {
		a.out.Line("  export TARN_SERVER='%s'", url)
	}
	for _, command := range demo.Tour {
		a.out.Line("  %s", command)
	}
	a.out.Line("\nThe branches names, prices and sale each updated shop.products. The first two merge cell by cell.")
	a.out.Line("The merge of sale stops at one price, until you say which side's to keep:\n")
	for _, command := range demo.RowTour {
		a.out.Line("  %s", command)
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Show this program's version",
		Example: "  tarn version --json",
		Args:    checkArgs,
		RunE: func(*cobra.Command, []string) error {
			return show(a, build.Describe(), nil, func(info build.Info) {
				if info.Commit != "" {
					info.Version += ", commit " + words.ShortID(info.Commit)
				}
				a.out.Line("tarn %s, %s, %s", info.Version, info.Go, info.Platform)
			})
		},
	}
}
