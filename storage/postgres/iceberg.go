package postgres

import (
	"context"
	"errors"
	"time"
)

// IcebergStore keeps where engines are told to write Iceberg tables, and the recent drops of those.
type IcebergStore struct{ *conn }

// WriteFolder returns the folder in which engines write a table on a branch. If it has none, that becomes fresh.
func (s IcebergStore) WriteFolder(ctx context.Context, tableID, branch, fresh string) (string, error) {
	folder, err := queryOne[string](ctx, s, `
		SELECT folder FROM tarn_write_folders WHERE table_id = $1 AND branch = $2`, tableID, branch)
	if !errors.Is(err, ErrNotFound) {
		return folder, err
	}
	return queryOne[string](ctx, s, `
		INSERT INTO tarn_write_folders AS f VALUES ($1, $2, $3)
		ON CONFLICT (table_id, branch) DO UPDATE SET folder = f.folder RETURNING folder`, tableID, branch, fresh)
}

// RetireWriteFolder forgets a table's folder on a branch or, for "", on all of them.
func (s IcebergStore) RetireWriteFolder(ctx context.Context, tableID, branch string) error {
	return s.exec(ctx, `DELETE FROM tarn_write_folders WHERE table_id = $1 AND $2 IN ('', branch)`, tableID, branch)
}

// PruneWriteFolders forgets the folders of branches that are gone.
func (s IcebergStore) PruneWriteFolders(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM tarn_write_folders WHERE NOT EXISTS (SELECT FROM tarn_refs WHERE name = branch)`)
}

// PutFilledLocation notes that a location which was served as empty has committed files. It may be noted twice.
func (s IcebergStore) PutFilledLocation(ctx context.Context, location string) error {
	return s.exec(ctx, `INSERT INTO tarn_filled_locations VALUES ($1)`, location)
}

// FilledLocations returns all of them, or none unless there are more than known.
func (s IcebergStore) FilledLocations(ctx context.Context, known int) ([]string, error) {
	return queryAll[string](ctx, s, `
		SELECT location FROM tarn_filled_locations WHERE (SELECT count(*) FROM tarn_filled_locations) > $1`, known)
}

// Drop is the recent drop of a table, whose engine may go on to delete files.
type Drop struct {
	ID, TableID string
	// Metadata is the table's last metadata file.
	Metadata  string
	DroppedAt time.Time
}

// PutDrop stores a drop with the files, besides Metadata, that are at risk.
func (s IcebergStore) PutDrop(ctx context.Context, drop Drop, files []string) error {
	return s.exec(ctx, `INSERT INTO tarn_drops VALUES ($1, $2, $3, coalesce($4::text[], '{}'), $5)`,
		drop.ID, drop.TableID, drop.Metadata, files, drop.DroppedAt)
}

// Drops returns all of them.
func (s IcebergStore) Drops(ctx context.Context) ([]Drop, error) {
	return queryAll[Drop](ctx, s, `SELECT id, table_id, metadata, dropped_at FROM tarn_drops`)
}

// FilesOfDrop returns ErrNotFound once the drop is forgotten.
func (s IcebergStore) FilesOfDrop(ctx context.Context, id string) ([]string, error) {
	return queryOne[[]string](ctx, s, `SELECT files FROM tarn_drops WHERE id = $1`, id)
}

// ForgetDrop is no error for one that is forgotten already.
func (s IcebergStore) ForgetDrop(ctx context.Context, id string) error {
	return s.exec(ctx, `DELETE FROM tarn_drops WHERE id = $1`, id)
}
