package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// PutErased notes that versions of a table are erased.
func (db *DB) PutErased(ctx context.Context, tableID string, keys [][]byte, at time.Time) error {
	return db.exec(ctx, `
		WITH tables AS (INSERT INTO tarn_erased_tables VALUES ($1) ON CONFLICT DO NOTHING)
		INSERT INTO tarn_erased SELECT key, $1, $3 FROM unnest($2::bytea[]) key ON CONFLICT DO NOTHING`, tableID, keys, at)
}

// ErasedTables returns the ids of the tables that have erased versions.
func (db *DB) ErasedTables(ctx context.Context) ([]string, error) {
	return queryAll(ctx, db, pgx.RowTo[string], `SELECT table_id FROM tarn_erased_tables`)
}

// ErasedAt returns when a version was erased, or ErrNotFound.
func (db *DB) ErasedAt(ctx context.Context, key []byte) (time.Time, error) {
	return queryOne(ctx, db, pgx.RowTo[time.Time], `SELECT at FROM tarn_erased WHERE key = $1`, key)
}
