package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/storage/postgres/private"
)

func privateDir(settings config.Config) string { return filepath.Join(settings.DataDir, "postgres") }

// WithDatabase calls use with the URL of the database that a server with these settings has. It starts a private one
// that is not running, and makes one that does not exist only if mayCreate.
func WithDatabase(
	ctx context.Context, settings config.Config, log *slog.Logger, mayCreate bool, use func(url string) error,
) error {
	if settings.DatabaseURL != "" {
		return use(settings.DatabaseURL)
	}
	if !mayCreate && !private.Exists(privateDir(settings)) {
		return fmt.Errorf("%s holds no database: give --data-dir or --database-url as the server has them",
			settings.DataDir)
	}
	lock, err := lockDataDir(settings.DataDir)
	if errors.Is(err, errInUse) {
		return private.Visit(privateDir(settings), use)
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	cluster, err := private.Start(ctx, private.Config{Dir: privateDir(settings), Logger: log})
	if err != nil {
		return err
	}
	return errors.Join(use(cluster.URL()), cluster.Stop())
}

var errInUse = errors.New("is in use by another Tarn server")

// lockDataDir claims dir until the lock is closed or the process ends.
func lockDataDir(dir string) (*flock.Flock, error) {
	// Others may enter, because Postgres and the engines can run under other accounts.
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "server.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock the data directory: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data directory %s %w: stop that one, or choose another --data-dir", dir, errInUse)
	}
	return lock, nil
}
