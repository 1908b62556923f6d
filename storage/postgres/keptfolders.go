package postgres

import (
	"context"
	"time"
)

// KeptFolder is a folder in which a table's files can outlast the table, or its partition.
type KeptFolder struct {
	// Folder ends in a slash.
	Folder string
	// File is one that was there at the drop. Empty, it stands for any.
	File string
}

// KeepFolder adds or replaces a kept folder.
func (s DirectoryStore) KeepFolder(ctx context.Context, kept KeptFolder) error {
	return s.exec(ctx, `
		INSERT INTO tarn_kept_folders VALUES ($1, $2) ON CONFLICT (folder) DO UPDATE SET file = excluded.file`,
		kept.Folder, kept.File)
}

// KeptFolders returns those that are, or lie in, one of some folders.
func (s DirectoryStore) KeptFolders(ctx context.Context, folders []string) ([]KeptFolder, error) {
	return queryAll[KeptFolder](ctx, s, `
		SELECT kept.* FROM unnest($1::text[]) prefix, LATERAL (
			SELECT folder, file FROM tarn_kept_folders
			WHERE folder >= prefix AND folder < prefix || chr(1114111) OFFSET 0) kept`, planEachTime, folders)
}

// ForgetKeptFolder removes a kept folder.
func (s DirectoryStore) ForgetKeptFolder(ctx context.Context, folder string) error {
	return s.exec(ctx, `DELETE FROM tarn_kept_folders WHERE folder = $1`, folder)
}

// NoteEmptyFolder notes that a folder is empty now, and forgets the notes that are older than keep.
func (s DirectoryStore) NoteEmptyFolder(ctx context.Context, folder string, keep time.Duration) error {
	return s.exec(ctx, `
		WITH forgotten AS (DELETE FROM tarn_empty_folders WHERE seen_at < now() - $2::interval AND folder <> $1)
		INSERT INTO tarn_empty_folders VALUES ($1, now())
		ON CONFLICT (folder) DO UPDATE SET seen_at = now()`, folder, keep)
}

// WasEmptyFolder reports whether a folder was noted as empty within some time.
func (s DirectoryStore) WasEmptyFolder(ctx context.Context, folder string, within time.Duration) (bool, error) {
	return queryOne[bool](ctx, s,
		`SELECT EXISTS (SELECT FROM tarn_empty_folders WHERE folder = $1 AND seen_at > now() - $2::interval)`,
		folder, within)
}
