package cli

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tarn-catalog/tarn/catalog/words"
	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/cmd/server"
	"github.com/tarn-catalog/tarn/storage/postgres"
)

func (a *app) backupCommand() *cobra.Command {
	create := a.databaseCommand(&cobra.Command{
		Use:   "create FILE",
		Short: "Copy the catalog's database into a new file",
		Long: `Copy all history and rules into a new file, as they are at one instant. Servers may keep
running. The warehouse is not included. Name the database as 'tarn serve' does.`,
		Example: "  tarn backup create tarn-monday.zip",
	}, "Backed up", createBackup)
	load := a.databaseCommand(&cobra.Command{
		Use:   "load FILE",
		Short: "Fill a new database from a backup",
		Long: `Fill a database that holds no catalog from a backup, before any server starts on it.
Name the database as 'tarn serve' does.`,
		Example: `  tarn backup load tarn-monday.zip --data-dir ./lake
  TARN_DATABASE_URL=postgres://tarn@db/tarn tarn backup load tarn-monday.zip`,
	}, "Loaded", loadBackup)
	return group("backup", "Back up the catalog's database, restore it, or move it",
		"  tarn backup create tarn-monday.zip", create, load)
}

const directoriesWarning = "A Hive or Delta table whose directory differs from the backup is refused until you run " +
	"'tarn sync --discard' or 'tarn commit --force' on its branch. 'tarn status' lists those."

// withDatabase is server.WithDatabase for the command's settings.
type withDatabase func(mayCreate bool, use func(url string) error) error

// databaseCommand makes cmd work on the database itself, with no server.
func (a *app) databaseCommand(
	cmd *cobra.Command, verb string, run func(context.Context, string, withDatabase) (postgres.Backup, error),
) *cobra.Command {
	cmd.Args = cobra.MatchAll(checkArgs, refuseFlags("server", "token"))
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	config.AddFlags(cmd.Flags(), "data-dir", "database-url")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := config.LoadDatabase(cmd.Flags())
		if err != nil {
			return err
		}
		a.started = true
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		where := "the private database in " + settings.DataDir
		if settings.DatabaseURL != "" {
			where = "the database at the given URL"
		}
		backup, err := run(ctx, args[0], func(mayCreate bool, use func(url string) error) error {
			return server.WithDatabase(ctx, settings, settings.Logger(cmd.ErrOrStderr()), mayCreate, use)
		})
		return show(a, backup, err, func(b postgres.Backup) {
			a.out.Line("%s %s: %s and %s, as of %s.", verb, where,
				words.Count(b.Rows["tarn_refs"], "ref"), words.Count(b.Rows["tarn_commits"], "commit"),
				words.Timestamp(b.TakenAt))
			if cmd.Name() == "load" && b.Rows["tarn_directories"] > 0 {
				a.out.Line("%s", directoriesWarning)
			}
		})
	}
	return cmd
}

// createBackup gives the file its name only once it is whole and on disk.
func createBackup(ctx context.Context, path string, with withDatabase) (backup postgres.Backup, err error) {
	if path == "-" {
		return backup, usageError{errors.New("a backup goes to a file, not to standard output")}
	}
	if _, err := os.Lstat(path); err == nil {
		return backup, fmt.Errorf("%s exists, and a backup never replaces a file", path)
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return backup, fmt.Errorf("cannot write %s: %w", path, err)
	}
	defer folder.Close()
	draft, err := os.CreateTemp(folder.Name(), filepath.Base(path)+".partial-*")
	if err != nil {
		return backup, err
	}
	defer os.Remove(draft.Name())
	err = with(false, func(url string) (err error) {
		backup, err = postgres.Dump(ctx, url, draft)
		return err
	})
	err = errors.Join(err, draft.Sync(), draft.Close())
	if err != nil {
		return backup, err
	}
	// A link fails if another run has taken the name meanwhile, but not every file system has links.
	err = os.Link(draft.Name(), path)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = os.Rename(draft.Name(), path)
	}
	return backup, errors.Join(err, folder.Sync())
}

func loadBackup(ctx context.Context, path string, with withDatabase) (backup postgres.Backup, err error) {
	archive, err := zip.OpenReader(path)
	if _, isUnreadable := errors.AsType[*fs.PathError](err); isUnreadable {
		return backup, err
	}
	if err != nil {
		return backup, fmt.Errorf("%s is not a whole Tarn backup: %w", path, err)
	}
	defer archive.Close()
	err = with(true, func(url string) (err error) {
		backup, err = postgres.Load(ctx, url, archive)
		return err
	})
	return backup, err
}
