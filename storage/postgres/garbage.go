package postgres

import (
	"context"
	"time"
)

// GarbageStore keeps the files that wait to be deleted, and those that were.
type GarbageStore struct{ *conn }

// Garbage is a file that nothing retained could reach, from Since on.
type Garbage struct {
	Key, Path []byte
	Name      string
	Size      int64
	Version   string
	Since     time.Time
}

const garbageColumns = `key, path, name, size, version, since`

// DropUnconfirmedGarbage forgets what collections found that never went on.
func (s GarbageStore) DropUnconfirmedGarbage(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM tarn_garbage WHERE found_by > (SELECT collection FROM tarn_garbage_confirmed)`)
}

// KnownGarbage returns the confirmed garbage among some keys.
func (s GarbageStore) KnownGarbage(ctx context.Context, keys [][]byte) ([]Garbage, error) {
	return queryAll[Garbage](ctx, s, `
		SELECT `+garbageColumns+` FROM unnest($1::bytea[]) wanted,
		LATERAL (SELECT * FROM tarn_garbage WHERE key = wanted LIMIT 1) g
		WHERE found_by <= (SELECT collection FROM tarn_garbage_confirmed)`, planEachTime, keys)
}

// PutGarbage stores what a collection has seen.
func (s GarbageStore) PutGarbage(ctx context.Context, collection int64, all []Garbage) error {
	var keys, paths [][]byte
	var names, versions []string
	var sizes []int64
	var times []time.Time
	for _, g := range all {
		keys, paths, names = append(keys, g.Key), append(paths, g.Path), append(names, g.Name)
		sizes, versions, times = append(sizes, g.Size), append(versions, g.Version), append(times, g.Since)
	}
	return s.exec(ctx, `
		INSERT INTO tarn_garbage
		SELECT g.*, $1, $1
		FROM unnest($2::bytea[], $3::bytea[], $4::text[], $5::bigint[], $6::text[], $7::timestamptz[]) g
		ON CONFLICT (key) DO UPDATE
		SET size = excluded.size, version = excluded.version, since = excluded.since, seen_by = $1`,
		collection, keys, paths, names, sizes, versions, times)
}

// ConfirmGarbage makes what a collection found count.
func (s GarbageStore) ConfirmGarbage(ctx context.Context, collection int64) error {
	return s.exec(ctx, `UPDATE tarn_garbage_confirmed SET collection = $1`, collection)
}

// SeenGarbage is Garbage with the last collection that saw it as such.
type SeenGarbage struct {
	Garbage
	SeenBy int64
}

// AllGarbage returns up to limit files whose key follows after, in order.
func (s GarbageStore) AllGarbage(ctx context.Context, after []byte, limit int) ([]SeenGarbage, error) {
	return queryAll[SeenGarbage](ctx, s, `
		SELECT `+garbageColumns+`, seen_by FROM tarn_garbage WHERE key > $1 ORDER BY key LIMIT $2`,
		planEachTime, after, limit)
}

// DeleteGarbage forgets files.
func (s GarbageStore) DeleteGarbage(ctx context.Context, keys [][]byte) error {
	return s.exec(ctx, `DELETE FROM tarn_garbage WHERE key = ANY ($1)`, planEachTime, keys)
}

// RememberDeleted notes that some garbage has been deleted.
func (s GarbageStore) RememberDeleted(ctx context.Context, keys [][]byte, at time.Time) error {
	return s.exec(ctx, `
		INSERT INTO tarn_deleted_files SELECT key, path, name, $2 FROM tarn_garbage WHERE key = ANY ($1)
		ON CONFLICT (key) DO UPDATE SET at = $2`, planEachTime, keys, at)
}

// DeletedFile is garbage that a collection has deleted.
type DeletedFile struct {
	Key, Path []byte
	Name      string
	At        time.Time
}

// DeletedFiles returns up to limit of them whose key follows after, in order.
func (s GarbageStore) DeletedFiles(ctx context.Context, after []byte, limit int) ([]DeletedFile, error) {
	return queryAll[DeletedFile](ctx, s,
		`SELECT * FROM tarn_deleted_files WHERE key > $1 ORDER BY key LIMIT $2`, planEachTime, after, limit)
}

// ForgetDeleted removes what RememberDeleted stored.
func (s GarbageStore) ForgetDeleted(ctx context.Context, keys [][]byte) error {
	return s.exec(ctx, `DELETE FROM tarn_deleted_files WHERE key = ANY ($1)`, planEachTime, keys)
}
