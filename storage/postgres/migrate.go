package postgres

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

const migrationLock = 0x7461726e // "tarn"

func (db *DB) migrate(ctx context.Context) error {
	return db.migrating(ctx, func(_ pgx.Tx, provider *goose.Provider, _, _ int64) error {
		if _, err := provider.Up(ctx); err != nil {
			return fmt.Errorf("cannot set up Tarn's tables: %w", err)
		}
		return nil
	})
}

// migrating runs fn under a lock that a transaction of its own holds. Goose's session lock would not
// survive a pooler in transaction mode.
func (db *DB) migrating(
	ctx context.Context, fn func(tx pgx.Tx, provider *goose.Provider, stored, known int64) error,
) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	conn := stdlib.OpenDBFromPool(db.pool)
	defer conn.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, files,
		goose.WithTableName("tarn_migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, migrationLock); err != nil {
			return failure(err)
		}
		stored, known, err := provider.GetVersions(ctx)
		if err != nil {
			return fmt.Errorf("cannot set up Tarn's tables: %w", err)
		}
		if stored > known {
			return fmt.Errorf("the database was upgraded by a newer release of Tarn: it is at migration %d, "+
				"and this release knows %d", stored, known)
		}
		return fn(tx, provider, stored, known)
	})
}
