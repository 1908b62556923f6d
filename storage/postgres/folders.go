package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Folder is a place where a table keeps files.
type Folder struct {
	Key                 []byte
	TableID, Name, Path string
	// Claim says which of its files are the table's.
	Claim   string
	NotedAt time.Time
}

// PutFolders adds folders, and gives those that are known their present name.
func (db *DB) PutFolders(ctx context.Context, folders []Folder) error {
	return db.write(ctx, func(ctx context.Context) error {
		var batch pgx.Batch
		for _, f := range folders {
			batch.Queue(`INSERT INTO tarn_folders VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (key) DO UPDATE SET name = $3`,
				f.Key, f.TableID, f.Name, f.Path, f.Claim, f.NotedAt)
		}
		return failure(db.pool.SendBatch(ctx, &batch).Close())
	})
}

// Folders returns up to limit folders whose key follows after, in order.
func (db *DB) Folders(ctx context.Context, after []byte, limit int) ([]Folder, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[Folder], `SELECT * FROM tarn_folders WHERE key > $1 ORDER BY key LIMIT $2`, after, limit)
}

// HasFolders reports whether any folder of a table is known.
func (db *DB) HasFolders(ctx context.Context, tableID string) (bool, error) {
	return queryOne(ctx, db, pgx.RowTo[bool], `SELECT EXISTS (SELECT FROM tarn_folders WHERE table_id = $1)`, tableID)
}

// DeleteFolder forgets a folder.
func (db *DB) DeleteFolder(ctx context.Context, key []byte) error {
	return db.exec(ctx, `DELETE FROM tarn_folders WHERE key = $1`, key)
}

// Handover is a change of whose a table's files are.
type Handover struct {
	TableID string
	At      time.Time
	IsOwned bool
}

// PutHandover stores a handover, unless the table has a later one.
func (db *DB) PutHandover(ctx context.Context, h Handover) error {
	return db.exec(ctx, `
		INSERT INTO tarn_handovers VALUES ($1, $2, $3)
		ON CONFLICT (table_id) DO UPDATE SET at = $2, is_owned = $3 WHERE tarn_handovers.at < $2`, h.TableID, h.At, h.IsOwned)
}

// Handovers returns the last one of each table.
func (db *DB) Handovers(ctx context.Context) ([]Handover, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[Handover], `SELECT * FROM tarn_handovers`)
}

// DeleteHandover removes a handover, unless the table has had a later one.
func (db *DB) DeleteHandover(ctx context.Context, h Handover) error {
	return db.exec(ctx, `DELETE FROM tarn_handovers WHERE table_id = $1 AND at = $2`, h.TableID, h.At)
}

// CommitsContaining returns the ids of the commits, expired ones too, whose stored form has one of some texts.
func (db *DB) CommitsContaining(ctx context.Context, texts ...string) ([][]byte, error) {
	return queryAll(ctx, db, pgx.RowTo[[]byte], `
		SELECT id FROM tarn_commits
		WHERE EXISTS (SELECT FROM unnest($1::text[]) wanted WHERE position(convert_to(wanted, 'UTF8') IN data) > 0)`,
		texts)
}

// BorrowedFolder is a place in another table's folder where a table has files.
type BorrowedFolder struct {
	Key     []byte
	TableID string
	Path    []byte
}

// PutBorrowedFolders adds those that are new.
func (db *DB) PutBorrowedFolders(ctx context.Context, folders []BorrowedFolder) error {
	return db.write(ctx, func(ctx context.Context) error {
		var batch pgx.Batch
		for _, f := range folders {
			batch.Queue(`INSERT INTO tarn_borrowed_folders VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
				f.Key, f.TableID, f.Path)
		}
		return failure(db.pool.SendBatch(ctx, &batch).Close())
	})
}

// BorrowedFolders returns up to limit of them whose key follows after, in order.
func (db *DB) BorrowedFolders(ctx context.Context, after []byte, limit int) ([]BorrowedFolder, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[BorrowedFolder],
		`SELECT * FROM tarn_borrowed_folders WHERE key > $1 ORDER BY key LIMIT $2`, after, limit)
}

// DeleteBorrowedFolder forgets one.
func (db *DB) DeleteBorrowedFolder(ctx context.Context, key []byte) error {
	return db.exec(ctx, `DELETE FROM tarn_borrowed_folders WHERE key = $1`, key)
}
