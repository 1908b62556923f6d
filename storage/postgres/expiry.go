package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Expiry is a commit, and when it expired, if it has.
type Expiry struct {
	ID []byte
	At *time.Time
}

// Expiries returns up to limit commits whose id follows after, in order.
func (db *DB) Expiries(ctx context.Context, after []byte, limit int) ([]Expiry, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[Expiry], `SELECT id, expired_at FROM tarn_commits WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// ExpiryOf returns when a commit expired, or nil, and the epoch of a ref.
func (db *DB) ExpiryOf(ctx context.Context, id []byte, key string) (at *time.Time, epoch int64, err error) {
	_, err = queryOne(ctx, db, func(row pgx.CollectableRow) (bool, error) { return true, row.Scan(&at, &epoch) },
		`SELECT (SELECT expired_at FROM tarn_commits WHERE id = $1), epoch FROM tarn_refs WHERE key = $2`, id, key)
	return at, epoch, err
}

// SetExpiry makes commits expire or, given nil, takes that back. It waits for refs that are being created at them.
func (db *DB) SetExpiry(ctx context.Context, ids [][]byte, at *time.Time) error {
	return db.exec(ctx, `UPDATE tarn_commits SET expired_at = $2 WHERE id = ANY ($1) AND (expired_at IS NULL) = ($2::timestamptz IS NOT NULL)`,
		planEachTime, ids, at)
}

// RenewEpochs gives refs a new epoch, once the writes under way have ended.
func (db *DB) RenewEpochs(ctx context.Context, keys []string) error {
	return db.exec(ctx, `
		UPDATE tarn_refs SET version = nextval('tarn_ref_versions'), epoch = nextval('tarn_ref_versions')
		WHERE key IN (SELECT key FROM tarn_refs WHERE key = ANY ($1) ORDER BY key FOR UPDATE)`, planEachTime, keys)
}

// LoggedRefs returns up to limit keys that follow after, of all refs that there have ever been.
func (db *DB) LoggedRefs(ctx context.Context, after string, limit int) ([]string, error) {
	return queryAll(ctx, db, pgx.RowTo[string], `
		WITH RECURSIVE keys AS (
			SELECT min(key) AS key FROM tarn_ref_log WHERE key > $1
			UNION ALL SELECT (SELECT min(key) FROM tarn_ref_log WHERE key > keys.key) FROM keys WHERE key IS NOT NULL)
		SELECT key FROM keys WHERE key IS NOT NULL LIMIT $2`, after, limit)
}

// PruneRefLog deletes up to limit plain commits from a ref's log, among those after a time, and returns the time
// to go on from, or nil. Only a move between two expired commits goes, so that REF@{TIME} still finds an expired one.
func (db *DB) PruneRefLog(ctx context.Context, key string, after, before time.Time, limit int) (*time.Time, error) {
	return queryOne(ctx, db, pgx.RowTo[*time.Time], `
		WITH page AS (SELECT * FROM tarn_ref_log WHERE key = $1 AND at > $2 AND at < $3 ORDER BY at LIMIT $4),
		deleted AS (
			DELETE FROM tarn_ref_log l USING page p
			WHERE (l.key, l.at, l.version) = (p.key, p.at, p.version) AND p.action = 'commit'
			AND (SELECT count(expired_at) FROM tarn_commits WHERE id IN (p.old_head, p.new_head)) = 2)
		SELECT max(at) FROM page`, key, after, before, limit)
}

// NodeHashes returns up to limit hashes that follow after, in order.
func (db *DB) NodeHashes(ctx context.Context, after []byte, limit int) ([][]byte, error) {
	return queryAll(ctx, db, pgx.RowTo[[]byte], `SELECT hash FROM tarn_nodes WHERE hash > $1 ORDER BY hash LIMIT $2`, after, limit)
}

// DoomNodes marks nodes, until a commit stores them again. One that a commit is storing now ends up unmarked.
func (db *DB) DoomNodes(ctx context.Context, hashes [][]byte) error {
	return db.exec(ctx, `UPDATE tarn_nodes SET doomed = true WHERE hash IN (SELECT hash FROM tarn_nodes WHERE hash = ANY ($1) FOR UPDATE SKIP LOCKED)`,
		planEachTime, hashes)
}

// DeleteDoomedNodes deletes those of the nodes that are still marked.
func (db *DB) DeleteDoomedNodes(ctx context.Context, hashes [][]byte) error {
	return db.exec(ctx, `DELETE FROM tarn_nodes WHERE hash IN (SELECT hash FROM tarn_nodes WHERE hash = ANY ($1) AND doomed FOR UPDATE SKIP LOCKED)`,
		planEachTime, hashes)
}
