package postgres

import (
	"context"
	"time"
)

// ObjectStore keeps commits and the nodes of their trees, and which have expired.
type ObjectStore struct{ *conn }

// Node is a stored tree node.
type Node struct {
	Hash, Data []byte
}

// Commit is a stored commit.
type Commit struct {
	ID, Parent, Data []byte
}

// Nodes returns those of the nodes that exist, in no order.
func (s ObjectStore) Nodes(ctx context.Context, hashes [][]byte) ([]Node, error) {
	return queryAll[Node](ctx, s, `
		SELECT node.* FROM unnest($1::bytea[]) wanted,
		LATERAL (SELECT hash, data FROM tarn_nodes WHERE hash = wanted LIMIT 1) node`, hashes)
}

// Commits returns the commit id and its first parents, newest first and limit at most. It returns
// none if there is no such commit.
func (s ObjectStore) Commits(ctx context.Context, id []byte, limit int) ([]Commit, error) {
	return queryAll[Commit](ctx, s, `
		WITH RECURSIVE history AS (
			SELECT id, parent, data, 1 AS depth FROM tarn_commits WHERE id = $1
			UNION ALL
			SELECT c.id, c.parent, c.data, h.depth + 1
			FROM history h, LATERAL (SELECT * FROM tarn_commits WHERE id = h.parent LIMIT 1) c
			WHERE h.depth < $2
		)
		SELECT id, parent, data FROM history ORDER BY depth`, id, limit)
}

// CommitIDs returns up to limit commit ids from low to high, both included.
func (s ObjectStore) CommitIDs(ctx context.Context, low, high []byte, limit int) ([][]byte, error) {
	return queryAll[[]byte](ctx, s, `
		SELECT id FROM tarn_commits WHERE id BETWEEN $1 AND $2 ORDER BY id LIMIT $3`, low, high, limit)
}

// PutObjects stores the commits and nodes of a move, and moves no ref.
func (s ObjectStore) PutObjects(ctx context.Context, move Move) error {
	ids, parents, commits, hashes, nodes := move.columns()
	return s.exec(ctx, `
		WITH commits AS (
			INSERT INTO tarn_commits (id, parent, data) SELECT * FROM unnest($1::bytea[], $2::bytea[], $3::bytea[]))
		INSERT INTO tarn_nodes (hash, data) SELECT * FROM unnest($4::bytea[], $5::bytea[]) ORDER BY 1 `+keepNode,
		ids, parents, commits, hashes, nodes)
}

// FirstCommit returns the id of the commit that created the catalog, which all copies of a database share.
func (s ObjectStore) FirstCommit(ctx context.Context) ([]byte, error) {
	return queryOne[[]byte](ctx, s, `SELECT id FROM tarn_commits WHERE parent IS NULL LIMIT 1`)
}

// CommitsContaining returns the ids of the commits, expired ones too, whose stored form has one of some texts.
func (s ObjectStore) CommitsContaining(ctx context.Context, texts ...string) ([][]byte, error) {
	return queryAll[[]byte](ctx, s, `
		SELECT id FROM tarn_commits
		WHERE EXISTS (SELECT FROM unnest($1::text[]) wanted WHERE position(convert_to(wanted, 'UTF8') IN data) > 0)`,
		texts)
}

// Expiry is a commit, and when it expired, if it has.
type Expiry struct {
	ID []byte
	At *time.Time
}

// Expiries returns up to limit commits whose id follows after, in order.
func (s ObjectStore) Expiries(ctx context.Context, after []byte, limit int) ([]Expiry, error) {
	return queryAll[Expiry](ctx, s, `
		SELECT id, expired_at FROM tarn_commits WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// ExpiryOf returns when a commit expired, or nil, and the epoch of a ref.
func (s ObjectStore) ExpiryOf(ctx context.Context, id []byte, key string) (at *time.Time, epoch int64, err error) {
	type found struct {
		At    *time.Time
		Epoch int64
	}
	row, err := queryOne[found](ctx, s, `
		SELECT (SELECT expired_at FROM tarn_commits WHERE id = $1), epoch FROM tarn_refs WHERE key = $2`, id, key)
	return row.At, row.Epoch, err
}

// SetExpiry makes commits expire or, given nil, takes that back. It waits for refs that are being created at them.
func (s ObjectStore) SetExpiry(ctx context.Context, ids [][]byte, at *time.Time) error {
	return s.exec(ctx, `
		UPDATE tarn_commits SET expired_at = $2
		WHERE id = ANY ($1) AND (expired_at IS NULL) = ($2::timestamptz IS NOT NULL)`,
		planEachTime, ids, at)
}

// RenewEpochs gives refs a new epoch, once the writes under way have ended.
func (s ObjectStore) RenewEpochs(ctx context.Context, keys []string) error {
	return s.exec(ctx, `
		UPDATE tarn_refs SET version = nextval('tarn_ref_versions'), epoch = nextval('tarn_ref_versions')
		WHERE key IN (SELECT key FROM tarn_refs WHERE key = ANY ($1) ORDER BY key FOR UPDATE)`, planEachTime, keys)
}

// NodeHashes returns up to limit hashes that follow after, in order.
func (s ObjectStore) NodeHashes(ctx context.Context, after []byte, limit int) ([][]byte, error) {
	return queryAll[[]byte](ctx, s, `SELECT hash FROM tarn_nodes WHERE hash > $1 ORDER BY hash LIMIT $2`, after, limit)
}

// MarkNodes marks nodes, until a commit stores them again. One that a commit is storing now ends up unmarked.
func (s ObjectStore) MarkNodes(ctx context.Context, hashes [][]byte) error {
	return s.exec(ctx, `
		UPDATE tarn_nodes SET doomed = true
		WHERE hash IN (SELECT hash FROM tarn_nodes WHERE hash = ANY ($1) FOR UPDATE SKIP LOCKED)`,
		planEachTime, hashes)
}

// DeleteMarkedNodes deletes those of the nodes that are still marked.
func (s ObjectStore) DeleteMarkedNodes(ctx context.Context, hashes [][]byte) error {
	return s.exec(ctx, `
		DELETE FROM tarn_nodes
		WHERE hash IN (SELECT hash FROM tarn_nodes WHERE hash = ANY ($1) AND doomed FOR UPDATE SKIP LOCKED)`,
		planEachTime, hashes)
}
