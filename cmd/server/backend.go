package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tarn-catalog/tarn/catalog"
	"github.com/tarn-catalog/tarn/catalog/access"
	"github.com/tarn-catalog/tarn/catalog/api"
	"github.com/tarn-catalog/tarn/catalog/check"
	"github.com/tarn-catalog/tarn/catalog/events"
	"github.com/tarn-catalog/tarn/catalog/export"
	"github.com/tarn-catalog/tarn/catalog/fileaccess"
	"github.com/tarn-catalog/tarn/catalog/format"
	"github.com/tarn-catalog/tarn/catalog/format/delta"
	"github.com/tarn-catalog/tarn/catalog/format/hive"
	"github.com/tarn-catalog/tarn/catalog/format/iceberg"
	"github.com/tarn-catalog/tarn/catalog/gc"
	"github.com/tarn-catalog/tarn/catalog/importing"
	"github.com/tarn-catalog/tarn/catalog/merge"
	"github.com/tarn-catalog/tarn/catalog/operations"
	"github.com/tarn-catalog/tarn/catalog/review"
	"github.com/tarn-catalog/tarn/cmd/config"
	"github.com/tarn-catalog/tarn/storage/files"
	"github.com/tarn-catalog/tarn/storage/postgres"
	"github.com/tarn-catalog/tarn/storage/postgres/private"
	"github.com/tarn-catalog/tarn/versioning"
)

const (
	expiryInterval = time.Minute
	sweepInterval  = 5 * time.Minute
)

// backend is the catalog and its storage.
type backend struct {
	db    *postgres.DB
	store *versioning.Store
	files *files.Store

	catalog    *catalog.Catalog
	access     *access.Service
	iceberg    *iceberg.Service
	hive       *hive.Service
	exports    *export.Service
	events     *events.Service
	checks     *check.Service
	reviews    *review.Service
	gc         *gc.Service
	operations *operations.Operations
	state      *api.StateTables
	// died is closed when the private database exits, and nil if there is none.
	died    <-chan struct{}
	closers []func() error
}

// open must be followed by close, even if it fails.
func (b *backend) open(ctx context.Context, settings config.Config, log *slog.Logger) (err error) {
	if b.files, err = files.Open(ctx, files.Config{Warehouse: settings.Warehouse, Allowed: settings.AllowedLocations}); err != nil {
		return err
	}

	url := settings.DatabaseURL
	if url == "" {
		cluster, err := private.Start(ctx, private.Config{Dir: privateDir(settings), Logger: log})
		if err != nil {
			return err
		}
		url, b.died, b.closers = cluster.URL(), cluster.Done(), append(b.closers, cluster.Stop)
	}
	if b.db, err = postgres.Open(ctx, url); err != nil {
		return err
	}
	b.closers = append(b.closers, func() error { b.db.Close(); return nil })

	unsafe, err := b.db.UnsafeSettings(ctx)
	if err != nil {
		return err
	}
	for _, name := range unsafe {
		log.Warn("a Postgres setting is off, so a crash of the database can lose acknowledged commits", "setting", name)
	}
	if b.store, err = versioning.Open(ctx, b.db, versioning.Options{}); err != nil {
		return err
	}
	b.catalog = catalog.New(b.store)
	b.access = access.New(access.Config{Catalog: b.catalog, DB: b.db, Required: settings.Auth, OIDC: access.OIDC{
		Issuer: settings.OIDCIssuer, Audience: settings.OIDCAudience, NameClaim: settings.OIDCNameClaim, GroupsClaim: settings.OIDCGroupsClaim,
	}})
	b.iceberg = iceberg.New(b.catalog, b.files, b.db, log)
	b.closers = append(b.closers, func() error { b.iceberg.Close(); return nil })
	if settings.Auth {
		if err := makeAdmin(ctx, b.access, settings.Access, log); err != nil {
			return err
		}
	}
	if settings.VendRole != "" {
		vendor, err := files.NewVendor(ctx, settings.VendRole)
		if err != nil {
			return fmt.Errorf("vend-role: %w", err)
		}
		b.iceberg.VendBy(vendor)
	}
	b.hive = hive.New(hive.Config{Catalog: b.catalog, Iceberg: b.iceberg, Files: b.files, DB: b.db, LockTimeout: settings.HMSLockTimeout, MaxCopyBytes: settings.MaxCopyBytes, Logger: log})
	hiveFormat := hive.NewFormat(b.hive)
	formats := format.List{delta.NewFormat(hiveFormat, b.files), hiveFormat, iceberg.NewFormat(b.iceberg)}
	core := &operations.Core{Catalog: b.catalog, Formats: formats, Pending: b.hive.Pending()}
	core.FileAccess = fileaccess.Policy{Catalog: b.catalog, Storage: b.files, Owners: formats}
	b.catalog.CompareViewsBy(formats.SameQuery)
	core.Merger = merge.New(b.catalog, formats, core.FileAccess)
	b.checks = check.New(check.Config{Formats: formats, FileAccess: core.FileAccess, Catalog: b.catalog, Access: b.access, Iceberg: b.iceberg, DB: b.db, Logger: log})
	b.gc = gc.New(gc.Config{Catalog: b.catalog, Store: b.store, Iceberg: b.iceberg, Hive: b.hive, Checks: b.checks, DB: b.db, Logger: log, Every: settings.GCEvery, Grace: settings.GCGrace})
	b.closers = append(b.closers, func() error { b.gc.Close(); return nil })
	b.exports = export.New(export.Config{Formats: formats, FileAccess: core.FileAccess, Pending: core.Pending, Catalog: b.catalog, Iceberg: b.iceberg, Hive: b.hive, Files: b.files, DB: b.db, Logger: log})
	b.closers = append(b.closers, func() error { b.exports.Close(); return nil })
	b.events = events.New(events.Config{Catalog: b.catalog, DB: b.db, Logger: log})
	b.closers = append(b.closers, func() error { b.events.Close(); return nil })
	b.reviews = review.New(review.Config{Catalog: b.catalog, Access: b.access, Checks: b.checks, Pending: core.Pending, Merger: operations.NewMerges(core), DB: b.db, Logger: log})
	b.closers = append(b.closers, func() error { b.reviews.Stop(); return nil })
	b.operations = operations.New(core, operations.Services{
		Access: b.access, Checks: b.checks, MergeRequests: b.reviews, Exports: b.exports, Collections: b.gc, Webhooks: b.events,
		Imports: importing.Importer{Catalog: b.catalog, Iceberg: b.iceberg, Hive: b.hive},
	})
	b.state = api.NewStateTables(b.operations, b.files)

	ctx, cancel := context.WithCancel(ctx)
	var chores sync.WaitGroup
	chores.Go(func() { repeat(ctx, expiryInterval, log, "cannot delete expired branches", b.expireBranches(log)) })
	chores.Go(func() { repeat(ctx, sweepInterval, log, "cannot remove old files of the state tables", b.state.Sweep) })
	b.closers = append(b.closers, func() error { cancel(); chores.Wait(); return nil })
	return nil
}

func (b *backend) close() (err error) {
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (b *backend) expireBranches(log *slog.Logger) func(context.Context) error {
	return func(ctx context.Context) error {
		deleted, err := b.operations.Refs.DeleteExpired(ctx)
		for _, ref := range deleted {
			log.Info("deleted an expired branch", "name", ref.Name, "head", ref.Head.String())
		}
		return err
	}
}

// repeat does a chore now and at each interval, until ctx ends.
func repeat(ctx context.Context, interval time.Duration, log *slog.Logger, complaint string, chore func(context.Context) error) {
	for ticks := time.Tick(interval); ; {
		if err := chore(ctx); err != nil && ctx.Err() == nil {
			log.Warn(complaint, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}
