package postgres

import (
	"context"
	"time"
)

// ExpiryStore keeps which commits have expired, and prunes nodes.
type ExpiryStore struct{ *conn }

// Expiry is a commit, and when it expired, if it has.
type Expiry struct {
	ID []byte
	At *time.Time
}

// Expiries returns up to limit commits whose id follows after, in order.
func (s ExpiryStore) Expiries(ctx context.Context, after []byte, limit int) ([]Expiry, error) {
	return queryAll[Expiry](ctx, s, `
		SELECT id, expired_at FROM tarn_commits WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// ExpiryOf returns when a commit expired, or nil, and the epoch of a ref.
func (s ExpiryStore) ExpiryOf(ctx context.Context, id []byte, key string) (at *time.Time, epoch int64, err error) {
	type found struct {
		At    *time.Time
		Epoch int64
	}
	row, err := queryOne[found](ctx, s, `
		SELECT (SELECT expired_at FROM tarn_commits WHERE id = $1), epoch FROM tarn_refs WHERE key = $2`, id, key)
	return row.At, row.Epoch, err
}

// SetExpiry makes commits expire or, given nil, takes that back. It waits for refs that are being created at them.
func (s ExpiryStore) SetExpiry(ctx context.Context, ids [][]byte, at *time.Time) error {
	return s.exec(ctx, `
		UPDATE tarn_commits SET expired_at = $2
		WHERE id = ANY ($1) AND (expired_at IS NULL) = ($2::timestamptz IS NOT NULL)`,
		planEachTime, ids, at)
}

// RenewEpochs gives refs a new epoch, once the writes under way have ended.
func (s ExpiryStore) RenewEpochs(ctx context.Context, keys []string) error {
	return s.exec(ctx, `
		UPDATE tarn_refs SET version = nextval('tarn_ref_versions'), epoch = nextval('tarn_ref_versions')
		WHERE key IN (SELECT key FROM tarn_refs WHERE key = ANY ($1) ORDER BY key FOR UPDATE)`, planEachTime, keys)
}

// NodeHashes returns up to limit hashes that follow after, in order.
func (s ExpiryStore) NodeHashes(ctx context.Context, after []byte, limit int) ([][]byte, error) {
	return queryAll[[]byte](ctx, s, `SELECT hash FROM tarn_nodes WHERE hash > $1 ORDER BY hash LIMIT $2`, after, limit)
}

// MarkNodes marks nodes, until a commit stores them again. One that a commit is storing now ends up unmarked.
func (s ExpiryStore) MarkNodes(ctx context.Context, hashes [][]byte) error {
	return s.exec(ctx, `
		UPDATE tarn_nodes SET doomed = true
		WHERE hash IN (SELECT hash FROM tarn_nodes WHERE hash = ANY ($1) FOR UPDATE SKIP LOCKED)`,
		planEachTime, hashes)
}

// DeleteMarkedNodes deletes those of the nodes that are still marked.
func (s ExpiryStore) DeleteMarkedNodes(ctx context.Context, hashes [][]byte) error {
	return s.exec(ctx, `
		DELETE FROM tarn_nodes
		WHERE hash IN (SELECT hash FROM tarn_nodes WHERE hash = ANY ($1) AND doomed FOR UPDATE SKIP LOCKED)`,
		planEachTime, hashes)
}
