package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Node is a stored tree node.
type Node struct {
	Hash, Data []byte
}

// Commit is a stored commit.
type Commit struct {
	ID, Parent, Data []byte
}

// Nodes returns those of the nodes that exist, in no order.
func (db *DB) Nodes(ctx context.Context, hashes [][]byte) ([]Node, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[Node], `
		SELECT node.* FROM unnest($1::bytea[]) wanted, LATERAL (SELECT hash, data FROM tarn_nodes WHERE hash = wanted LIMIT 1) node`, hashes)
}

// Commits returns the commit id and its first parents, newest first and limit at most. It returns
// none if there is no such commit.
func (db *DB) Commits(ctx context.Context, id []byte, limit int) ([]Commit, error) {
	return queryAll(ctx, db, pgx.RowToStructByPos[Commit], `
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
func (db *DB) CommitIDs(ctx context.Context, low, high []byte, limit int) ([][]byte, error) {
	return queryAll(ctx, db, pgx.RowTo[[]byte], `
		SELECT id FROM tarn_commits WHERE id BETWEEN $1 AND $2 ORDER BY id LIMIT $3`, low, high, limit)
}
