package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// FolderStore keeps where tables have files, and whether Tarn owns them.
type FolderStore struct{ *conn }

// Folder is a place where a table keeps files.
type Folder struct {
	Key                 []byte
	TableID, Name, Path string
	// Claim says which of its files are the table's.
	Claim   string
	NotedAt time.Time
}

// PutFolders adds folders, and gives those that are known their present name.
func (s FolderStore) PutFolders(ctx context.Context, folders []Folder) error {
	var batch pgx.Batch
	for _, f := range folders {
		batch.Queue(`
			INSERT INTO tarn_folders VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (key) DO UPDATE SET name = $3`,
			f.Key, f.TableID, f.Name, f.Path, f.Claim, f.NotedAt)
	}
	return s.execBatch(ctx, &batch)
}

// Folders returns up to limit folders whose key follows after, in order.
func (s FolderStore) Folders(ctx context.Context, after []byte, limit int) ([]Folder, error) {
	return queryAll[Folder](ctx, s, `SELECT * FROM tarn_folders WHERE key > $1 ORDER BY key LIMIT $2`, after, limit)
}

// HasFolders reports whether any folder of a table is known.
func (s FolderStore) HasFolders(ctx context.Context, tableID string) (bool, error) {
	return queryOne[bool](ctx, s, `SELECT EXISTS (SELECT FROM tarn_folders WHERE table_id = $1)`, tableID)
}

// DeleteFolder forgets a folder.
func (s FolderStore) DeleteFolder(ctx context.Context, key []byte) error {
	return s.exec(ctx, `DELETE FROM tarn_folders WHERE key = $1`, key)
}

// Ownership says whether Tarn has owned a table's files since some time.
type Ownership struct {
	TableID string
	At      time.Time
	IsOwned bool
}

// PutOwnership stores a change of ownership, unless the table has had a later one.
func (s FolderStore) PutOwnership(ctx context.Context, o Ownership) error {
	return s.exec(ctx, `
		INSERT INTO tarn_handovers VALUES ($1, $2, $3)
		ON CONFLICT (table_id) DO UPDATE SET at = $2, is_owned = $3 WHERE tarn_handovers.at < $2`,
		o.TableID, o.At, o.IsOwned)
}

// Ownerships returns the last one of each table.
func (s FolderStore) Ownerships(ctx context.Context) ([]Ownership, error) {
	return queryAll[Ownership](ctx, s, `SELECT * FROM tarn_handovers`)
}

// DeleteOwnership removes one, unless the table has had a later one.
func (s FolderStore) DeleteOwnership(ctx context.Context, o Ownership) error {
	return s.exec(ctx, `DELETE FROM tarn_handovers WHERE table_id = $1 AND at = $2`, o.TableID, o.At)
}

// ReferencedFolder is a place in another table's folder where a table has files.
type ReferencedFolder struct {
	Key     []byte
	TableID string
	Path    []byte
}

// PutReferencedFolders adds those that are new.
func (s FolderStore) PutReferencedFolders(ctx context.Context, folders []ReferencedFolder) error {
	var batch pgx.Batch
	for _, f := range folders {
		batch.Queue(`INSERT INTO tarn_borrowed_folders VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
			f.Key, f.TableID, f.Path)
	}
	return s.execBatch(ctx, &batch)
}

// ReferencedFolders returns up to limit of them whose key follows after, in order.
func (s FolderStore) ReferencedFolders(ctx context.Context, after []byte, limit int) ([]ReferencedFolder, error) {
	return queryAll[ReferencedFolder](ctx, s,
		`SELECT * FROM tarn_borrowed_folders WHERE key > $1 ORDER BY key LIMIT $2`, after, limit)
}

// DeleteReferencedFolder forgets one.
func (s FolderStore) DeleteReferencedFolder(ctx context.Context, key []byte) error {
	return s.exec(ctx, `DELETE FROM tarn_borrowed_folders WHERE key = $1`, key)
}
