package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// SharedFolderStore keeps what is known of the folders of shared tables.
type SharedFolderStore struct{ *conn }

// SharedFolder is one of those. An empty Path stands for all of a table's, and a zero time for never.
type SharedFolder struct {
	TableID, Path string
	PartitionKey  []byte
	// IsDue means that it may have changed since it was listed. After an announcement that holds for a day.
	IsDue bool
	// AnnouncedAt is when an engine last asked to write it.
	AnnouncedAt, ListedAt time.Time
	// Files counts the data files that were listed, and Newest is when the last of them was written.
	Files  int
	Newest time.Time
	// LostAt is when files were last found to have been deleted.
	LostAt time.Time
}

// PutSharedFolders adds to what is known. A loss that two callers find keeps its first date. The folders must be
// sorted, so that two calls cannot deadlock.
func (s SharedFolderStore) PutSharedFolders(ctx context.Context, folders []SharedFolder) error {
	batch := &pgx.Batch{}
	for _, f := range folders {
		batch.Queue(`
			INSERT INTO tarn_shared_folders AS old VALUES ($1, $2, coalesce($3::bytea, ''), $4, $5, $6, $7, $8, $9)
			ON CONFLICT (table_id, hashtextextended(path, 0)) DO UPDATE SET
				partition_key = CASE WHEN $4 THEN excluded.partition_key ELSE old.partition_key END,
				is_due = $4 OR old.is_due AND old.announced_at > now() - interval '1 day',
				announced_at = greatest(old.announced_at, $5),
				listed_at = greatest(old.listed_at, $6),
				files = CASE WHEN $6 > old.listed_at THEN $7 ELSE old.files END,
				newest = CASE WHEN $6 > old.listed_at THEN $8 ELSE old.newest END,
				lost_at = CASE WHEN (old.files, old.newest) = ($7, $8) THEN old.lost_at
					ELSE greatest(old.lost_at, $9) END`,
			f.TableID, f.Path, f.PartitionKey, f.IsDue, f.AnnouncedAt, f.ListedAt, f.Files, f.Newest, f.LostAt)
	}
	return s.execBatch(ctx, batch)
}

// SharedFolders returns those of some folders of a table that are known.
func (s SharedFolderStore) SharedFolders(ctx context.Context, tableID string, paths []string) ([]SharedFolder, error) {
	return queryAll[SharedFolder](ctx, s, `
		SELECT * FROM tarn_shared_folders
		WHERE table_id = $1 AND hashtextextended(path, 0) IN (SELECT hashtextextended(unnest($2::text[]), 0))`,
		planEachTime, tableID, paths)
}

// DueSharedFolders returns those that were announced last first.
func (s SharedFolderStore) DueSharedFolders(ctx context.Context, limit int) ([]SharedFolder, error) {
	return queryAll[SharedFolder](ctx, s,
		`SELECT * FROM tarn_shared_folders WHERE is_due ORDER BY announced_at DESC LIMIT $1`, limit)
}

// AnnouncedSharedFolders returns, for each table, the last folders that were announced after some time.
func (s SharedFolderStore) AnnouncedSharedFolders(
	ctx context.Context, after time.Time, limit int,
) ([]SharedFolder, error) {
	return queryAll[SharedFolder](ctx, s, `
		SELECT (folder).* FROM (
			SELECT folder, row_number() OVER (PARTITION BY table_id ORDER BY announced_at DESC, path) AS place
			FROM tarn_shared_folders folder WHERE announced_at > $1) placed
		WHERE place <= $2`, after, limit)
}
