package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// WriteFolder returns the folder in which engines write a table on a branch. If it has none, that becomes fresh.
func (db *DB) WriteFolder(ctx context.Context, tableID, branch, fresh string) (string, error) {
	folder, err := queryOne(ctx, db, pgx.RowTo[string], `
		SELECT folder FROM tarn_write_folders WHERE table_id = $1 AND branch = $2`, tableID, branch)
	if !errors.Is(err, ErrNotFound) {
		return folder, err
	}
	return queryOne(ctx, db, pgx.RowTo[string], `
		INSERT INTO tarn_write_folders AS f VALUES ($1, $2, $3)
		ON CONFLICT (table_id, branch) DO UPDATE SET folder = f.folder RETURNING folder`, tableID, branch, fresh)
}

// RetireWriteFolder forgets a table's folder on a branch or, for "", on all of them.
func (db *DB) RetireWriteFolder(ctx context.Context, tableID, branch string) error {
	return db.exec(ctx, `DELETE FROM tarn_write_folders WHERE table_id = $1 AND $2 IN ('', branch)`, tableID, branch)
}

// PruneWriteFolders forgets the folders of branches that are gone.
func (db *DB) PruneWriteFolders(ctx context.Context) error {
	return db.exec(ctx, `DELETE FROM tarn_write_folders WHERE NOT EXISTS (SELECT FROM tarn_refs WHERE name = branch)`)
}

// PutFilledLocation notes that a location which was served as empty has committed files. It may be noted twice.
func (db *DB) PutFilledLocation(ctx context.Context, location string) error {
	return db.exec(ctx, `INSERT INTO tarn_filled_locations VALUES ($1)`, location)
}

// FilledLocations returns all of them, or none unless there are more than known.
func (db *DB) FilledLocations(ctx context.Context, known int) ([]string, error) {
	return queryAll(ctx, db, pgx.RowTo[string], `
		SELECT location FROM tarn_filled_locations WHERE (SELECT count(*) FROM tarn_filled_locations) > $1`, known)
}
