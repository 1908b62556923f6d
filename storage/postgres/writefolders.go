package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// WriteFolderGeneration returns how often a table on a branch has been given a new folder to write in.
func (db *DB) WriteFolderGeneration(ctx context.Context, branch, tableID string) (int64, error) {
	return queryOne(ctx, db, pgx.RowTo[int64], `
		SELECT coalesce(max(generation), 0) FROM tarn_write_folders WHERE branch = $1 AND table_id = $2`, branch, tableID)
}

// RetireWriteFolder raises that count. Its row outlives the branch, since a later branch can have the name.
func (db *DB) RetireWriteFolder(ctx context.Context, branch, tableID string) error {
	return db.exec(ctx, `
		INSERT INTO tarn_write_folders AS f VALUES ($1, $2, 1)
		ON CONFLICT (branch, table_id) DO UPDATE SET generation = f.generation + 1`, branch, tableID)
}
