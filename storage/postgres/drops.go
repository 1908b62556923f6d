package postgres

import (
	"context"
	"time"
)

// DropStore keeps the recent drops of Iceberg tables.
type DropStore struct{ *conn }

// Drop is the recent drop of a table, whose engine may go on to delete files.
type Drop struct {
	ID, TableID string
	// Metadata is the table's last metadata file.
	Metadata  string
	DroppedAt time.Time
}

// PutDrop stores a drop with the files, besides Metadata, that are at risk.
func (s DropStore) PutDrop(ctx context.Context, drop Drop, files []string) error {
	return s.exec(ctx, `INSERT INTO tarn_drops VALUES ($1, $2, $3, coalesce($4::text[], '{}'), $5)`,
		drop.ID, drop.TableID, drop.Metadata, files, drop.DroppedAt)
}

// Drops returns all of them.
func (s DropStore) Drops(ctx context.Context) ([]Drop, error) {
	return queryAll[Drop](ctx, s, `SELECT id, table_id, metadata, dropped_at FROM tarn_drops`)
}

// FilesOfDrop returns ErrNotFound once the drop is forgotten.
func (s DropStore) FilesOfDrop(ctx context.Context, id string) ([]string, error) {
	return queryOne[[]string](ctx, s, `SELECT files FROM tarn_drops WHERE id = $1`, id)
}

// ForgetDrop is no error for one that is forgotten already.
func (s DropStore) ForgetDrop(ctx context.Context, id string) error {
	return s.exec(ctx, `DELETE FROM tarn_drops WHERE id = $1`, id)
}
