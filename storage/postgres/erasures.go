package postgres

import (
	"context"
	"time"
)

// ErasureStore keeps which versions of tables are erased.
type ErasureStore struct{ *conn }

// PutErased notes that versions of a table are erased.
func (s ErasureStore) PutErased(ctx context.Context, tableID string, keys [][]byte, at time.Time) error {
	return s.exec(ctx, `
		WITH tables AS (INSERT INTO tarn_erased_tables VALUES ($1) ON CONFLICT DO NOTHING)
		INSERT INTO tarn_erased SELECT key, $1, $3 FROM unnest($2::bytea[]) key ON CONFLICT DO NOTHING`,
		tableID, keys, at)
}

// ErasedTables returns the ids of the tables that have erased versions.
func (s ErasureStore) ErasedTables(ctx context.Context) ([]string, error) {
	return queryAll[string](ctx, s, `SELECT table_id FROM tarn_erased_tables`)
}

// ErasedAt returns when a version was erased, or ErrNotFound.
func (s ErasureStore) ErasedAt(ctx context.Context, key []byte) (time.Time, error) {
	return queryOne[time.Time](ctx, s, `SELECT at FROM tarn_erased WHERE key = $1`, key)
}
