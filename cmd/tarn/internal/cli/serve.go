package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarn-catalog/tarn/cmd/tarn/internal/config"
	"github.com/tarn-catalog/tarn/cmd/tarn/internal/demo"
	"github.com/tarn-catalog/tarn/cmd/tarn/internal/server"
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
		Args: cobra.MatchAll(checkArgs, refuseClientFlags),
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.Load(cmd.Flags())
			if err != nil {
				return err
			}
			a.started = true
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			return a.serve(ctx, settings, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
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

// refuseClientFlags keeps anyone from believing that serve --token protects the server.
func refuseClientFlags(cmd *cobra.Command, _ []string) (err error) {
	cmd.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("--%s is for client commands, not for serve", flag.Name)
		}
	})
	return err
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
			if demoErr = demo.Load(ctx, info.LocalURL, info.Warehouse); demoErr != nil && !errors.Is(demoErr, demo.ErrNotNew) {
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
	a.out.Line("\nThe demo is loaded: a shop on main, and changes to it on the branch dev. Both have added to shop.orders")
	a.out.Line("since they parted. In another terminal, review dev, merge it and undo the merge:\n")
	if url != defaultServer {
		a.out.Line("  export TARN_SERVER='%s'", url)
	}
	for _, command := range demo.Tour {
		a.out.Line("  %s", command)
	}
}
