package postgres

import (
	"context"
	"errors"
)

// WriteFolderStore keeps where engines are told to write Iceberg tables.
type WriteFolderStore struct{ *conn }

// WriteFolder returns the folder in which engines write a table on a branch. If it has none, that becomes fresh.
func (s WriteFolderStore) WriteFolder(ctx context.Context, tableID, branch, fresh string) (string, error) {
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
func (s WriteFolderStore) RetireWriteFolder(ctx context.Context, tableID, branch string) error {
	return s.exec(ctx, `DELETE FROM tarn_write_folders WHERE table_id = $1 AND $2 IN ('', branch)`, tableID, branch)
}

// PruneWriteFolders forgets the folders of branches that are gone.
func (s WriteFolderStore) PruneWriteFolders(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM tarn_write_folders WHERE NOT EXISTS (SELECT FROM tarn_refs WHERE name = branch)`)
}

// PutFilledLocation notes that a location which was served as empty has committed files. It may be noted twice.
func (s WriteFolderStore) PutFilledLocation(ctx context.Context, location string) error {
	return s.exec(ctx, `INSERT INTO tarn_filled_locations VALUES ($1)`, location)
}

// FilledLocations returns all of them, or none unless there are more than known.
func (s WriteFolderStore) FilledLocations(ctx context.Context, known int) ([]string, error) {
	return queryAll[string](ctx, s, `
		SELECT location FROM tarn_filled_locations WHERE (SELECT count(*) FROM tarn_filled_locations) > $1`, known)
}
