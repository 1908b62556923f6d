package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg/sqlmerge"
	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/private"
)

// resources are what a running server has to give back.
type resources struct {
	cluster *private.Cluster
	db      *postgres.DB
	backend *Backend
	// died is closed when the private database exits, and nil if there is none.
	died <-chan struct{}
}

// open starts the backend that the settings describe. It must be followed by close, even if it fails.
func (r *resources) open(ctx context.Context, settings config.Config, log *slog.Logger) error {
	storage, err := files.Open(ctx, files.Config{Warehouse: settings.Warehouse, Allowed: settings.AllowedLocations})
	if err != nil {
		return err
	}
	if err := r.openDatabase(ctx, settings, log); err != nil {
		return err
	}
	options := Options{
		LockTimeout: settings.HMSLockTimeout, MaxCopyBytes: settings.MaxCopyBytes,
		CompactEvery: settings.CompactEvery, GCEvery: settings.GCEvery, GCGrace: settings.GCGrace,
		IsGCEveryGiven: settings.IsGCEveryGiven,
		MaxRowBytes:    settings.MaxRowBytes, TrinoPrincipal: settings.TrinoPrincipal,
		Trino: sqlmerge.Trino{Server: settings.TrinoServer(), Catalog: settings.TrinoCatalog},
		Access: access.Config{Required: settings.Auth, OIDC: access.OIDC{
			Issuer: settings.OIDCIssuer, Audience: settings.OIDCAudience,
			NameClaim: settings.OIDCNameClaim, GroupsClaim: settings.OIDCGroupsClaim,
		}},
	}
	if settings.VendRole != "" {
		options.Vendor, err = files.NewVendor(ctx, settings.VendRole)
		if err != nil {
			return fmt.Errorf("vend-role: %w", err)
		}
	}
	r.backend, err = NewBackend(ctx, r.db, storage, log, options)
	if err != nil {
		return err
	}
	if settings.Auth {
		if err := makeAdmin(ctx, r.backend.Access, settings.Access, log); err != nil {
			return err
		}
	}
	r.backend.StartJobs()
	r.backend.startCleanup()
	return nil
}

func (r *resources) openDatabase(ctx context.Context, settings config.Config, log *slog.Logger) (err error) {
	url := settings.DatabaseURL
	if url == "" {
		cluster, err := private.Start(ctx, private.Config{Dir: privateDir(settings), Logger: log})
		if err != nil {
			return err
		}
		url, r.cluster, r.died = cluster.URL(), cluster, cluster.Done()
	}
	r.db, err = postgres.Open(ctx, url)
	if err != nil {
		return err
	}
	unsafe, err := r.db.UnsafeSettings(ctx)
	for _, name := range unsafe {
		log.Warn("a Postgres setting is off, so a crash of the database can lose acknowledged commits", "setting", name)
	}
	return err
}

func (r *resources) close() error {
	if r.backend != nil {
		r.backend.Jobs.Stop()
	}
	if r.db != nil {
		r.db.Close()
	}
	if r.cluster != nil {
		return r.cluster.Stop()
	}
	return nil
}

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
