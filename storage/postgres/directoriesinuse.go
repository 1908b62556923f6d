package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// isInUse leaves out the directories that are only kept free for a shared table.
const isInUse = `NOT was_shared AND (settled IS NOT NULL OR NOT pinned)`

// HasDirectoriesInUse reports whether any isolated table has a working directory.
func (db *DB) HasDirectoriesInUse(ctx context.Context) (bool, error) {
	return queryOne(ctx, db, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM tarn_directories WHERE `+isInUse+`)`)
}

// DirectoriesInUse returns the paths of the working directories that have one of some paths, and of those in a place
// that do not start with a prefix.
func (db *DB) DirectoriesInUse(ctx context.Context, paths []string, place, prefix string) ([]string, error) {
	return queryAll(ctx, db, pgx.RowTo[string], `
		SELECT path FROM tarn_directories
		WHERE (path = ANY ($1) OR place = $2 AND NOT starts_with(path, $3)) AND `+isInUse, paths, place, prefix)
}
